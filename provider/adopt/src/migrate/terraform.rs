//! Terraform's and OpenTofu's state files, and what `show -json` makes of them.

use super::{
    json::Node,
    state::{Properties, Resource, Standing, Tool, Visit, required, texts},
};

/// Visits each instance of each block.
pub fn read<'a>(blocks: Node<'a>, visit: Visit<'_, 'a>) -> Result<Tool, String> {
    let mut is_tofu = false;
    for block in blocks.list("resources")? {
        let [module, mode, kind, name, provider, instances] =
            block.pick(["module", "mode", "type", "name", "provider", "instances"]);
        is_tofu |= is_from_tofu(provider);
        let module = module.text().map(|module| format!("{module}.")).unwrap_or_default();
        let (kind, name) = (required(kind, "type")?, required(name, "name")?);
        let prefix = if mode.text().is_some_and(|mode| mode == "data") { "data." } else { "" };
        for instance in instances.list("instances")? {
            let [key, deposed, status, sensitive, dependencies, attributes] =
                instance.pick(["index_key", "deposed", "status", "sensitive_attributes", "dependencies", "attributes"]);
            let first_steps = sensitive.items().filter_map(|path| path.items().next()?.get("value").text());
            let resource = Resource {
                standing: standing(mode, deposed)?,
                tainted: status.text().is_some_and(|status| status == "tainted"),
                secrets: first_steps.map(String::from).collect(),
                dependencies: texts(dependencies).collect(),
                ..named(format!("{module}{prefix}{kind}.{name}{}", instance_key(key)), &kind)
            };
            visit(resource, Properties { outputs: attributes, ..Properties::default() });
        }
    }
    Ok(tool(is_tofu))
}

/// Visits each resource of a module, and then those of its modules.
pub fn read_shown<'a>(root_module: Node<'a>, visit: Visit<'_, 'a>) -> Result<Tool, String> {
    let mut is_tofu = false;
    read_module(root_module, visit, &mut is_tofu)?;
    Ok(tool(is_tofu))
}

fn read_module<'a>(module: Node<'a>, visit: Visit<'_, 'a>, is_tofu: &mut bool) -> Result<(), String> {
    let [entries, children] = module.pick(["resources", "child_modules"]);
    for entry in entries.list("resources")? {
        let [address, kind, mode, provider, values] =
            entry.pick(["address", "type", "mode", "provider_name", "values"]);
        let [deposed, tainted, sensitive, dependencies] =
            entry.pick(["deposed_key", "tainted", "sensitive_values", "depends_on"]);
        *is_tofu |= is_from_tofu(provider);
        let resource = Resource {
            standing: standing(mode, deposed)?,
            tainted: tainted.is_true(),
            secrets: sensitive.members().filter(|(_, mark)| mark.is_true()).map(|(key, _)| key.into()).collect(),
            dependencies: texts(dependencies).collect(),
            ..named(required(address, "address")?, &required(kind, "type")?)
        };
        visit(resource, Properties { outputs: values, ..Properties::default() });
    }
    children.list("child_modules")?.try_for_each(|child| read_module(child, visit, is_tofu))
}

fn is_from_tofu(provider: Node<'_>) -> bool {
    provider.text().is_some_and(|source| source.contains("registry.opentofu.org/"))
}

fn tool(is_tofu: bool) -> Tool {
    Tool::Terraform { program: if is_tofu { "tofu" } else { "terraform" }.into() }
}

fn standing(mode: Node<'_>, deposed_key: Node<'_>) -> Result<Standing, String> {
    match mode.text().as_deref() {
        Some("managed") if deposed_key.text().is_some_and(|key| !key.is_empty()) => Ok(Standing::Leftover),
        Some("managed") => Ok(Standing::Owned),
        Some("data" | "ephemeral") => Ok(Standing::LookedUp),
        _ => Err("is damaged: a resource is neither managed nor a data source".into()),
    }
}

fn named(address: String, kind: &str) -> Resource {
    // `this` is what modules call their only resource of a type.
    let words = address.split(['.', '[', ']']).filter(|word| !["", "module", "this", kind].contains(word));
    let label = words.collect::<Vec<_>>().join("-");
    let token = kind.to_ascii_lowercase();
    Resource { block: without_keys(&address), label, token, address, ..Resource::default() }
}

/// The key of `count` or `for_each`, as HCL writes it.
fn instance_key(key: Node<'_>) -> String {
    let escape = |c: char| match c {
        '"' | '\\' | '\n' | '\r' | '\t' => c.escape_default().to_string(),
        _ if c.is_control() => format!("\\u{:04x}", u32::from(c)),
        _ => c.to_string(),
    };
    match (key.number(), key.text()) {
        (Some(index), _) => format!("[{index}]"),
        (_, Some(key)) => {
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
