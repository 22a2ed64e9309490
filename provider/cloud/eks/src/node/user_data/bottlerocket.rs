//! Bottlerocket: the user's TOML, with our keys under `settings.kubernetes`.

use nodegroup_group::Json;
use serde_json::json;
use toml::{Table, Value};

use super::{Content, Join};
use crate::node::kubelet::{EksKubelet, NAMES, TAINTS};

/// Starts the first line, which lists our keys so that a read can tell them from the user's.
pub const HEADING: &str = "# pulumi-nodegroup sets:";

fn parse(text: &str) -> Result<Table, String> {
    // The library's message quotes the text.
    text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
        let line = before.matches('\n').count() + 1;
        format!("is not valid TOML at line {line}. Bottlerocket takes settings, and runs no script")
    })
}

fn table_at<'a>(parent: &'a mut Table, key: &str) -> Option<&'a mut Table> {
    parent.entry(key).or_insert_with(|| Table::new().into()).as_table_mut()
}

/// Bottlerocket lists the `value:Effect` of each key.
fn taints_by_key(taints: &Json) -> Json {
    let mut table = json!({});
    for taint in taints.as_array().into_iter().flatten().filter_map(Json::as_str) {
        let (name, effect) = taint.rsplit_once(':').unwrap_or_default();
        let (key, value) = name.split_once('=').unwrap_or((name, ""));
        let mut items = table[key].as_array().cloned().unwrap_or_default();
        items.push(format!("{value}:{effect}").into());
        table[key] = items.into();
    }
    table
}

fn taints_as_list(table: &Json) -> Option<Json> {
    let mut taints = Vec::new();
    for (key, items) in table.as_object()? {
        for item in items.as_array()? {
            taints.push(format!("{key}={}", item.as_str()?).replace("=:", ":"));
        }
    }
    taints.sort();
    Some(taints.into())
}

pub fn render(text: &str, kubelet: &EksKubelet, join: Option<&Join>) -> Result<String, String> {
    let mut document = parse(text)?;
    let mut ours = Vec::new();
    if let Some(Join { name, endpoint, authority, .. }) = join {
        let cluster = [("cluster-name", name), ("api-server", endpoint), ("cluster-certificate", authority)];
        ours.extend(cluster.map(|(key, value)| (key, json!(value), "eks.imageFamily".to_owned())));
    }
    for (names, value) in kubelet.entries() {
        let value = if names.input == TAINTS.input { taints_by_key(&value) } else { value };
        ours.push((names.bottlerocket, value, format!("eks.kubelet.{}", names.input)));
    }
    if ours.is_empty() {
        return Ok(document.to_string());
    }
    let kubernetes = table_at(&mut document, "settings").and_then(|settings| table_at(settings, "kubernetes"));
    let kubernetes = kubernetes.ok_or("must have settings.kubernetes as a table")?;
    let mut heading = HEADING.to_owned();
    for (key, value, input) in ours {
        let value = Value::try_from(value).map_err(|_| format!("cannot be merged with {input}"))?;
        if kubernetes.insert(key.into(), value).is_some() {
            return Err(format!("sets settings.kubernetes.{key}, which {input} sets too; keep one"));
        }
        heading += &format!(" {key}");
    }
    Ok(format!("{heading}\n{document}"))
}

pub fn read(text: &str) -> Option<Content> {
    let mut document = parse(text).ok()?;
    let mut entries = Vec::new();
    if let Some(keys) = text.lines().next().and_then(|line| line.strip_prefix(HEADING)) {
        let settings = table_at(&mut document, "settings")?;
        let kubernetes = table_at(settings, "kubernetes")?;
        for key in keys.split_whitespace() {
            let found = kubernetes.remove(key).zip(NAMES.iter().find(|names| names.bottlerocket == key));
            let Some((value, names)) = found else { continue };
            let value = serde_json::to_value(value).ok()?;
            entries.push((names, if names.input == TAINTS.input { taints_as_list(&value)? } else { value }));
        }
    }
    drop_empty_tables(&mut document);
    Some(Content { kubelet: EksKubelet::from_entries(entries)?, own: Some(document.to_string()) })
}

/// Those that may have held nothing but our keys.
fn drop_empty_tables(document: &mut Table) {
    let is_empty = |value: &Value| value.as_table().is_some_and(Table::is_empty);
    if let Some(settings) = document.get_mut("settings").and_then(Value::as_table_mut) {
        settings.retain(|key, value| key != "kubernetes" || !is_empty(value));
    }
    document.retain(|key, value| key != "settings" || !is_empty(value));
}

/// Whether the document uses TOML that EKS's user guide says it cannot merge.
pub fn may_be_refused(document: &str) -> bool {
    document.lines().any(|line| line.starts_with('[') && line.contains(['"', '\'']) || line.contains("\\\""))
}
