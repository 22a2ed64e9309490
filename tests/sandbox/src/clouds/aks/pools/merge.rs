//! What a PUT makes of a pool that exists: which properties are fixed, which stay when left out, and which roll.

use serde_json::{Value, json};

use super::{SPOT_TAINT, defaults::drop_unset, is_spot, texts};
use crate::clouds::aks::{
    catalogue::{is_named, numbers},
    cluster::Cluster,
    error::{Error, Result},
};

const FIXED: [&str; 32] = [
    "availabilityZones",
    "capacityReservationGroupID",
    "creationData",
    "enableEncryptionAtHost",
    "enableNodePublicIP",
    "enableUltraSSD",
    "gatewayProfile",
    "gpuInstanceProfile",
    "gpuProfile.driver",
    "hostGroupID",
    "kubeletConfig",
    "kubeletDiskType",
    "linuxOSConfig",
    "maxPods",
    "messageOfTheDay",
    "networkProfile.dranet",
    "networkProfile.nodePublicIPTags",
    "nodePublicIPPrefixID",
    "osDiskSizeGB",
    "osDiskType",
    "osType",
    "podIPAllocationMode",
    "podSubnetID",
    "proximityPlacementGroupID",
    "scaleSetEvictionPolicy",
    "scaleSetPriority",
    "spotMaxPrice",
    "type",
    "virtualMachinesProfile",
    "vmSize",
    "vnetSubnetID",
    "windowsProfile",
];
const ROLLING: [&str; 6] = [
    "currentOrchestratorVersion",
    "enableFIPS",
    "localDNSProfile",
    "osSKU",
    "securityProfile.enableSecureBoot",
    "securityProfile.enableVTPM",
];
/// The objects whose members stay when they are left out. Any other value is replaced as a whole.
const MERGED: [&str; 4] = ["gpuProfile", "networkProfile", "securityProfile", "upgradeSettings"];
const AUTOSCALER: [&str; 3] = ["enableAutoScaling", "minCount", "maxCount"];

pub fn merge(old: &Value, mut sent: Value, cluster: &Cluster) -> Result<Value> {
    drop_unset(&mut sent);
    let mut new = old.clone();
    for (name, value) in sent.as_object().into_iter().flatten() {
        match value.as_object() {
            Some(members) if MERGED.contains(&name.as_str()) => {
                members.iter().for_each(|(member, value)| new[name][member] = value.clone());
            }
            _ => new[name] = value.clone(),
        }
    }
    AUTOSCALER.into_iter().for_each(|name| new[name] = sent[name].clone());
    new["enableAutoScaling"] = json!(sent["enableAutoScaling"] == true);
    new["count"] = count(old, &sent)?;
    new["currentOrchestratorVersion"] = json!(version(old, &new, cluster)?);

    if let Some(path) = FIXED.into_iter().find(|path| differs(old, &new, path)) {
        return Err(Error::cannot_change(path));
    }
    if new["osType"] == "Windows" && differs(old, &new, "osSKU") {
        return Err(Error::cannot_change("osSKU"));
    }
    // The label can be left out, and then leaves the nodes.
    if is_spot(&new) && !texts(&new["nodeTaints"]).any(|taint| taint == SPOT_TAINT) {
        return Err(Error::cannot_change("nodeTaints"));
    }
    Ok(new)
}

pub fn rolls(old: &Value, new: &Value) -> bool {
    ROLLING.into_iter().any(|path| differs(old, new, path))
}

/// The autoscaler owns the count. Only a pool that has it on, and keeps it on, may leave the count out.
fn count(old: &Value, sent: &Value) -> Result<Value> {
    let is_on = sent["enableAutoScaling"] == true;
    if sent["count"].is_null() && !(is_on && old["enableAutoScaling"] == true) {
        return Err(Error::invalid("Required parameter properties.count is missing (null)."));
    }
    Ok(if is_on { &old["count"] } else { &sent["count"] }.clone())
}

/// The minor version that a pool already has brings no newer patch.
fn version(old: &Value, new: &Value, cluster: &Cluster) -> Result<String> {
    let current = old["currentOrchestratorVersion"].as_str().unwrap_or_default();
    let wanted = new["orchestratorVersion"].as_str().unwrap_or_default();
    if is_named(current, wanted) {
        return Ok(current.to_owned());
    }
    let version = cluster.resolve_version(wanted)?;
    if numbers(&version) < numbers(current) {
        let message = format!("Downgrading the agent pool from {current} to {version} is not allowed.");
        return Err(Error::service(400, "OperationNotAllowed", message));
    }
    Ok(version)
}

fn differs(old: &Value, new: &Value, path: &str) -> bool {
    let at = |properties| meaning(path.split('.').fold(properties, |value: &Value, name| &value[name]));
    at(old) != at(new)
}

/// One form for the values that AKS takes to be the same.
fn meaning(value: &Value) -> Value {
    match value {
        Value::Bool(false) => Value::Null,
        Value::String(text) if text == "Regular" => Value::Null,
        Value::String(text) => json!(text.to_lowercase()),
        Value::Number(number) => json!(number.as_f64()),
        Value::Array(items) => {
            let mut items: Vec<_> = items.iter().map(meaning).collect();
            items.sort_by_key(Value::to_string);
            if items.is_empty() { Value::Null } else { items.into() }
        }
        Value::Object(members) => {
            let members = members.iter().map(|(name, value)| (name.clone(), meaning(value)));
            let set: Value = members.filter(|(_, value)| !value.is_null()).collect();
            if set == json!({}) { Value::Null } else { set }
        }
        other => other.clone(),
    }
}
