//! Pulumi's exported deployments and checkpoint files.

use super::{
    json::Node,
    state::{Properties, Resource, Standing, Tool, Visit, is_pulumi_secret, required, texts},
};

/// Visits each entry of a deployment's `resources`.
pub fn read<'a>(entries: Node<'a>, visit: Visit<'_, 'a>) -> Result<Tool, String> {
    for entry in entries.list("resources")? {
        let (resource, properties) = resource(entry)?;
        visit(resource, properties);
    }
    Ok(Tool::Pulumi)
}

fn resource(entry: Node<'_>) -> Result<(Resource, Properties<'_>), String> {
    let [urn, token, id, inputs, outputs, parent] = entry.pick(["urn", "type", "id", "inputs", "outputs", "parent"]);
    let urn = required(urn, "urn")?;
    let token = required(token, "type")?.to_ascii_lowercase();
    let mut resource = Resource {
        label: urn.splitn(4, "::").last().unwrap_or_default().into(),
        token,
        parent: parent.text().map(String::from),
        block: urn.clone(),
        address: urn,
        ..Resource::default()
    };
    let (mut is_leftover, mut is_looked_up, mut is_custom) = (false, false, false);
    // The dependencies are every relation that makes `pulumi state delete` refuse.
    let dependencies = &mut resource.dependencies;
    for (key, value) in entry.members() {
        match &*key {
            "delete" | "pendingReplacement" => is_leftover |= value.is_true(),
            "external" | "viewOf" => is_looked_up |= value.is_true() || value.text().is_some(),
            "custom" => is_custom = value.is_true(),
            "protect" => resource.protected = value.is_true(),
            "taint" | "initErrors" => resource.tainted |= value.is_true() || texts(value).next().is_some(),
            "dependencies" | "replaceWith" => dependencies.extend(texts(value)),
            "propertyDependencies" => dependencies.extend(value.members().flat_map(|(_, list)| texts(list))),
            "parent" | "deletedWith" => dependencies.extend(value.text().map(String::from)),
            "provider" => dependencies.extend(value.text().and_then(|text| Some(text.rsplit_once("::")?.0.into()))),
            _ => {}
        }
    }
    resource.standing = if is_leftover {
        Standing::Leftover
    } else if is_looked_up {
        Standing::LookedUp
    } else if is_custom {
        Standing::Owned
    } else {
        Standing::Component
    };
    let secrets = inputs.members().chain(outputs.members()).filter(|(_, value)| is_pulumi_secret(*value));
    resource.secrets = secrets.map(|(key, _)| key.into()).collect();
    Ok((resource, Properties { id: Some(id), outputs, inputs }))
}
