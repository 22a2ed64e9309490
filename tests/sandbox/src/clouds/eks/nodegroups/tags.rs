//! The rules for tags, and the three tag calls, which are synchronous and have error codes of their own.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    cloud::StringMap,
    clouds::eks::{cluster::Cluster, error::Error},
    wire::Request,
};

pub fn check(tags: &StringMap) -> Result<(), String> {
    if tags.len() > 50 {
        return Err("A resource can have at most 50 tags".to_owned());
    }
    for (key, value) in tags {
        if !(1..=128).contains(&key.chars().count()) || value.chars().count() > 256 {
            return Err(format!("Tag {key} is invalid: a key has 1 to 128 characters, and a value at most 256"));
        }
        if key.to_lowercase().starts_with("aws:") {
            return Err(format!("Tag {key} is invalid: the prefix aws: is reserved"));
        }
    }
    Ok(())
}

/// EKS also refuses an empty map.
pub fn check_sent(tags: &StringMap) -> Result<(), String> {
    if tags.is_empty() { Err("tags must have at least 1 entry".to_owned()) } else { check(tags) }
}

pub fn handle<'a>(
    operation: &str,
    request: &Request,
    body: &Value,
    clusters: impl Iterator<Item = &'a mut Cluster>,
) -> Result<Value, Error> {
    let bad_request = |message: String| Error::new(400, "BadRequestException", message);
    let arn = &request.segments()[1];
    if !arn.starts_with("arn:") {
        return Err(bad_request(format!("Invalid ARN: {arn}")));
    }
    let group = clusters.flat_map(|cluster| &mut cluster.nodegroups).find(|group| group.arn == *arn);
    let tags =
        &mut group.ok_or_else(|| Error::new(404, "NotFoundException", format!("Resource {arn} not found")))?.tags;

    match operation {
        "TagResource" => {
            let added = StringMap::deserialize(&body["tags"]).map_err(|error| bad_request(format!("tags: {error}")))?;
            check_sent(&added).map_err(bad_request)?;
            let merged = tags.clone().into_iter().chain(added).collect();
            check(&merged).map_err(bad_request)?;
            *tags = merged;
        }
        "UntagResource" => {
            let keys: Vec<_> =
                request.query_pairs().filter(|(name, _)| name == "tagKeys").map(|(_, key)| key).collect();
            if !(1..=50).contains(&keys.len()) {
                return Err(bad_request("tagKeys must have 1 to 50 entries".to_owned()));
            }
            tags.retain(|key, _| !keys.contains(key));
        }
        _ => return Ok(json!({"tags": tags})),
    }
    Ok(json!({}))
}
