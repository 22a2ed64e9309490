//! Pulumi's exported deployments and checkpoint files.

use serde_json::Value;

use super::state::{Resource, Standing, State, Tool, is_pulumi_secret, required, take, take_list, texts};

pub fn read(mut document: Value) -> Result<State, String> {
    if let Some(version) = document["version"].as_u64().filter(|version| *version > 4) {
        return Err(format!("is a version {version} deployment, and only those up to version 4 are known"));
    }
    let mut entries = take_list(&mut document, "/deployment/resources")?;
    entries.extend(take_list(&mut document, "/checkpoint/latest/resources")?);
    Ok(State { tool: Tool::Pulumi, resources: entries.into_iter().map(resource).collect::<Result<_, _>>()? })
}

fn resource(mut entry: Value) -> Result<Resource, String> {
    let urn = required(&entry, "urn")?.to_owned();
    let is = |flag| entry[flag] == true;
    let standing = if is("delete") || is("pendingReplacement") {
        Standing::Leftover
    } else if is("external") || entry["viewOf"].is_string() {
        Standing::LookedUp
    } else if is("custom") {
        Standing::Owned
    } else {
        Standing::Component
    };
    let properties = ["inputs", "outputs"].into_iter().filter_map(|side| entry[side].as_object()).flatten();
    Ok(Resource {
        label: urn.splitn(4, "::").last().unwrap_or_default().into(),
        token: required(&entry, "type")?.to_ascii_lowercase(),
        standing,
        protected: is("protect"),
        tainted: is("taint") || texts(&entry["initErrors"]).next().is_some(),
        secrets: properties.filter(|(_, value)| is_pulumi_secret(value)).map(|(key, _)| key.clone()).collect(),
        dependencies: dependencies(&entry),
        parent: entry["parent"].as_str().map(String::from),
        attributes: attributes(&mut entry),
        block: urn.clone(),
        address: urn,
    })
}

/// Every relation that makes `pulumi state delete` refuse.
fn dependencies(entry: &Value) -> Vec<String> {
    let by_property = entry["propertyDependencies"].as_object().into_iter().flat_map(|lists| lists.values());
    let lists = [&entry["dependencies"], &entry["replaceWith"]].into_iter().chain(by_property);
    let provider = entry["provider"].as_str().and_then(|reference| Some(reference.rsplit_once("::")?.0));
    let single = [entry["parent"].as_str(), entry["deletedWith"].as_str(), provider];
    lists.flat_map(texts).chain(single.into_iter().flatten().map(String::from)).collect()
}

/// The outputs and the id, over the inputs: a create that failed half way may have left few outputs.
fn attributes(entry: &mut Value) -> Value {
    let mut attributes = serde_json::Map::new();
    for side in ["/inputs", "/outputs"] {
        if let Value::Object(properties) = take(entry, side) {
            attributes.extend(properties);
        }
    }
    attributes.insert("id".into(), take(entry, "/id"));
    attributes.into()
}
