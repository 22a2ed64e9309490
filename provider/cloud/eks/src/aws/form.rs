//! Nested values as the fields of a form, the way that EC2, IAM and Auto Scaling take them.

use nodegroup_group::Json;

/// Each value that is not null, under its dotted path. Lists count from 1.
pub fn flatten(fields: &Json) -> Vec<(String, String)> {
    let mut form = Vec::new();
    add(&mut form, "", fields);
    form
}

fn add(form: &mut Vec<(String, String)>, path: &str, value: &Json) {
    let name = || path.trim_start_matches('.').to_owned();
    match value {
        Json::Null => {}
        Json::Object(fields) => fields.iter().for_each(|(key, field)| add(form, &format!("{path}.{key}"), field)),
        Json::Array(items) => {
            items.iter().zip(1..).for_each(|(item, number)| add(form, &format!("{path}.{number}"), item))
        }
        Json::String(text) => form.push((name(), text.clone())),
        other => form.push((name(), other.to_string())),
    }
}
