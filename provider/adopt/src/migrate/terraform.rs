//! Terraform's and OpenTofu's state files, and what `show -json` makes of them.

use serde_json::Value;

use super::state::{Resource, Standing, State, Tool, required, take, take_list, texts};

pub fn read(mut document: Value) -> Result<State, String> {
    let blocks = take_list(&mut document, "/resources")?;
    let tool = tool(blocks.iter().map(|block| &block["provider"]));
    let mut resources = Vec::new();
    for mut block in blocks {
        let instances = take_list(&mut block, "/instances")?;
        let module = block["module"].as_str().map(|module| format!("{module}.")).unwrap_or_default();
        let (kind, name) = (required(&block, "type")?, required(&block, "name")?);
        let mode = if block["mode"] == "data" { "data." } else { "" };
        for mut instance in instances {
            let address = format!("{module}{mode}{kind}.{name}{}", instance_key(&instance["index_key"]));
            let paths = instance["sensitive_attributes"].as_array().into_iter().flatten();
            resources.push(Resource {
                standing: standing(&block["mode"], &instance["deposed"])?,
                tainted: instance["status"] == "tainted",
                secrets: paths.filter_map(|path| path[0]["value"].as_str()).map(String::from).collect(),
                dependencies: texts(&instance["dependencies"]).collect(),
                attributes: take(&mut instance, "/attributes"),
                ..named(address, kind)
            });
        }
    }
    Ok(State { tool, resources })
}

pub fn read_shown(mut document: Value) -> Result<State, String> {
    let (mut modules, mut entries) = (vec![take(&mut document, "/values/root_module")], Vec::new());
    while let Some(mut module) = modules.pop() {
        entries.extend(take_list(&mut module, "/resources")?);
        modules.extend(take_list(&mut module, "/child_modules")?.into_iter().rev());
    }
    let tool = tool(entries.iter().map(|entry| &entry["provider_name"]));
    let resource = |mut entry: Value| {
        let marks = entry["sensitive_values"].as_object().into_iter().flatten();
        Ok(Resource {
            standing: standing(&entry["mode"], &entry["deposed_key"])?,
            tainted: entry["tainted"] == true,
            secrets: marks.filter(|(_, mark)| **mark == true).map(|(key, _)| key.clone()).collect(),
            dependencies: texts(&entry["depends_on"]).collect(),
            attributes: take(&mut entry, "/values"),
            ..named(required(&entry, "address")?.into(), required(&entry, "type")?)
        })
    };
    Ok(State { tool, resources: entries.into_iter().map(resource).collect::<Result<_, String>>()? })
}

fn tool<'a>(providers: impl Iterator<Item = &'a Value>) -> Tool {
    let is_tofu = providers.filter_map(Value::as_str).any(|source| source.contains("registry.opentofu.org/"));
    Tool::Terraform { program: if is_tofu { "tofu" } else { "terraform" }.into() }
}

fn standing(mode: &Value, deposed_key: &Value) -> Result<Standing, String> {
    match mode.as_str() {
        Some("managed") if deposed_key.as_str().is_some_and(|key| !key.is_empty()) => Ok(Standing::Leftover),
        Some("managed") => Ok(Standing::Owned),
        Some("data" | "ephemeral") => Ok(Standing::LookedUp),
        _ => Err("is damaged: a resource is neither managed nor a data source".into()),
    }
}

fn named(address: String, kind: &str) -> Resource {
    // `this` is what modules call their only resource of a type.
    let words = address.split(['.', '[', ']']).filter(|word| !["", "module", "this", kind].contains(word));
    let label = words.collect::<Vec<_>>().join("-");
    Resource { block: without_keys(&address), label, token: kind.to_ascii_lowercase(), address, ..Resource::default() }
}

/// The key of `count` or `for_each`, as HCL writes it.
fn instance_key(key: &Value) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    match key {
        Value::Number(index) => format!("[{index}]"),
        Value::String(key) => {
            format!("[\"{}\"]", key.chars().map(escape).collect::<String>().replace("${", "$${").replace("%{", "%%{"))
        }
        _ => String::new(),
    }
}

fn without_keys(address: &str) -> String {
    let (mut block, mut in_key, mut in_quotes) = (String::new(), false, false);
    let mut characters = address.chars();
    while let Some(c) = characters.next() {
        match c {
            '\\' => _ = characters.next(),
            '"' => in_quotes = !in_quotes,
            '[' | ']' if !in_quotes => in_key = c == '[',
            _ if !in_key => block.push(c),
            _ => {}
        }
    }
    block
}
