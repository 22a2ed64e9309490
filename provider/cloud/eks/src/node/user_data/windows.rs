//! Windows: one PowerShell block with the user's script and then, for a custom AMI, EKS's bootstrap.

use nodegroup_group::lean;

use super::{Content, Join};
use crate::node::kubelet::EksKubelet;

/// Starts the line before the bootstrap, which holds the kubelet's settings for a read.
pub const HEADING: &str = "# pulumi-nodegroup joins the cluster with ";
const BOOTSTRAP: &str = r#"& "$env:ProgramFiles\Amazon\EKS\Start-EKSBootstrap.ps1""#;
const OPEN: &str = "<powershell>";
const CLOSE: &str = "</powershell>";

/// The script, and the other tags such as `<persist>`.
fn split(text: &str) -> Option<(&str, String)> {
    match (text.matches(OPEN).count(), text.matches(CLOSE).count()) {
        (0, 0) => Some((text.trim(), String::new())),
        (1, 1) => {
            let (before, rest) = text.split_once(OPEN)?;
            let (script, after) = rest.split_once(CLOSE)?;
            Some((script.trim(), [before.trim(), after.trim()].concat()))
        }
        _ => None,
    }
}

fn wrap(script: &str, tags: &str) -> String {
    format!("{OPEN}\n{}\n{CLOSE}\n{tags}", script.trim())
}

/// PowerShell expands nothing between single quotes.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

/// The end of the bootstrap's line.
fn last_arguments(kubelet: &EksKubelet) -> String {
    let flags = kubelet.entries().iter().map(|(names, value)| names.as_flag(value)).collect::<Vec<_>>();
    format!("-KubeletExtraArgs {} 3>&1 4>&1 5>&1 6>&1", quoted(&flags.join(" ")))
}

pub fn render(text: &str, kubelet: &EksKubelet, join: Option<&Join>) -> Result<String, String> {
    let (script, tags) =
        split(text).ok_or("must be one PowerShell script, with one pair of <powershell> tags or none")?;
    if script.starts_with("#!") || super::mime::is_document(script) {
        return Err("is for Linux, and the image is Windows; give a PowerShell script".into());
    }
    if script.contains("Start-EKSBootstrap") {
        return Err(
            "calls Start-EKSBootstrap.ps1, which is called after it; remove that, or use imageFamily CUSTOM".into()
        );
    }
    let Some(Join { name, endpoint, authority, service_range }) = join else { return Ok(wrap(script, &tags)) };
    let cluster = [
        ("EKSClusterName", name),
        ("APIServerEndpoint", endpoint),
        ("Base64ClusterCA", authority),
        ("ServiceCIDR", service_range),
    ];
    let cluster = cluster.map(|(name, value)| format!("-{name} {}", quoted(value))).join(" ");
    Ok(wrap(&format!("{script}\n{HEADING}{}\n{BOOTSTRAP} {cluster} {}", lean(kubelet), last_arguments(kubelet)), &tags))
}

pub fn read(document: &str) -> Option<Content> {
    let (mut script, tags) = split(document)?;
    let mut kubelet = EksKubelet::default();
    if let Some((own, ours)) = script.rsplit_once(HEADING).filter(|(_, ours)| ours.contains(BOOTSTRAP)) {
        let (settings, call) = ours.split_once('\n')?;
        kubelet = serde_json::from_str(settings).ok()?;
        if !call.ends_with(&last_arguments(&kubelet)) || call.contains('\n') {
            return None;
        }
        script = own.trim();
    }
    Some(Content { kubelet, own: Some(if tags.is_empty() { script.into() } else { wrap(script, &tags) }) })
}
