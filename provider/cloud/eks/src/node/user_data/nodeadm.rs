//! Amazon Linux: a MIME document with the user's parts, and then a NodeConfig, whose values win by coming last.

use nodegroup_group::{Json, lean};
use serde_json::json;

use super::{
    Content, Join,
    mime::{self, Part},
};
use crate::node::kubelet::{self, EksKubelet, NAMES};

/// What tells our NodeConfig from the user's.
pub const FILE_NAME: &str = "pulumi-nodegroup.json";
const NODE_CONFIG: &str = "application/node.eks.aws";
const SCRIPT: &str = "text/x-shellscript";

/// The type of a text that says what it is.
fn kind_of(text: &str) -> Option<&'static str> {
    let starts = [
        ("#!", SCRIPT),
        ("#cloud-config", "text/cloud-config"),
        ("#cloud-boothook", "text/cloud-boothook"),
        ("#include", "text/x-include-url"),
    ];
    let by_start = starts.into_iter().find(|(start, _)| text.starts_with(start)).map(|(_, kind)| kind);
    let mut content = text.lines().map(str::trim).filter(|line| !(line.is_empty() || line.starts_with('#')));
    let is_data =
        content.next().is_some_and(|line| ["---", "{", "apiVersion:", "kind:"].iter().any(|it| line.starts_with(it)));
    by_start.or((is_data && text.contains("node.eks.aws/")).then_some(NODE_CONFIG))
}

fn is_ours(header: &(String, String)) -> bool {
    header.1.contains(FILE_NAME)
}

fn own_parts(text: &str) -> Result<Vec<Part>, String> {
    // A literal in a program often starts with a line break, and a NodeConfig may be indented as a whole.
    let start = text.trim_start();
    if start.is_empty() {
        return Ok(Vec::new());
    }
    if mime::is_document(start) {
        let mut parts =
            mime::parts(start).ok_or("is a MIME document whose parts cannot be read; check its boundary lines")?;
        parts.iter_mut().for_each(|part| part.headers.retain(|header| !is_ours(header)));
        return Ok(parts);
    }
    if start.starts_with("<powershell>") || start.starts_with("[settings") {
        return Err("is for Windows or Bottlerocket, and the image is Amazon Linux; set eks.amiType".into());
    }
    let (kind, body) = match kind_of(start) {
        Some(NODE_CONFIG) => (NODE_CONFIG, text.into()),
        Some(kind) => (kind, start.into()),
        None => (SCRIPT, format!("#!/bin/bash\n{start}")),
    };
    Ok(vec![Part { kind: kind.into(), headers: Vec::new(), body: body.into_bytes() }])
}

fn node_config(kubelet: &EksKubelet, cluster: &Json) -> Json {
    let (mut config, mut flags) = (json!({}), Vec::new());
    for (names, value) in kubelet.entries() {
        match names.config {
            Some(name) => config[name] = value,
            None => flags.push(names.as_flag(&value)),
        }
    }
    let spec = json!({"cluster": cluster, "kubelet": {"config": config, "flags": flags}});
    lean(&json!({"apiVersion": "node.eks.aws/v1alpha1", "kind": "NodeConfig", "spec": spec}))
}

pub fn render(text: &str, kubelet: &EksKubelet, join: Option<&Join>) -> Result<String, String> {
    let mut parts = own_parts(text)?;
    let cluster = join.map(|Join { name, endpoint, authority, service_range }| {
        json!({"name": name, "apiServerEndpoint": endpoint, "certificateAuthority": authority, "cidr": service_range})
    });
    let config = node_config(kubelet, &cluster.into());
    if config.get("spec").is_some() {
        let headers = vec![("Content-Disposition".into(), format!("attachment; filename=\"{FILE_NAME}\""))];
        // JSON is YAML.
        parts.push(Part { kind: NODE_CONFIG.into(), headers, body: format!("{config:#}\n").into_bytes() });
    }
    Ok(mime::document(&parts))
}

/// The kubelet's settings, if the part is a NodeConfig as we write it.
fn read_node_config(part: &Part) -> Option<EksKubelet> {
    let config: Json = serde_json::from_slice(&part.body).ok().filter(|_| part.headers.iter().any(is_ours))?;
    let given = &config["spec"]["kubelet"];
    let mut entries = Vec::new();
    entries.extend(NAMES.iter().filter_map(|names| Some((names, given["config"].get(names.config?)?.clone()))));
    for flag in given["flags"].as_array().into_iter().flatten() {
        let (name, items) = flag.as_str()?.strip_prefix("--")?.split_once('=')?;
        if name == kubelet::LABELS.flag {
            entries.push((&kubelet::LABELS, items.split(',').filter_map(|label| label.split_once('=')).collect()));
        } else {
            entries.push((&kubelet::TAINTS, items.split(',').collect()));
        }
    }
    EksKubelet::from_entries(entries).filter(|kubelet| node_config(kubelet, &config["spec"]["cluster"]) == config)
}

pub fn read(document: &str) -> Option<Content> {
    let mut parts = mime::parts(document).filter(|_| mime::is_document(document))?;
    let kubelet = parts.last().and_then(read_node_config);
    if kubelet.is_some() {
        parts.pop();
    }
    let alone = match parts.as_slice() {
        [] => Some(""),
        [Part { kind, headers, body }] if headers.is_empty() => {
            str::from_utf8(body).ok().filter(|text| kind_of(text) == Some(kind))
        }
        _ => None,
    };
    let own = alone.map_or_else(|| mime::document(&parts), Into::into);
    Some(Content { kubelet: kubelet.unwrap_or_default(), own: Some(own) })
}
