//! What AKS adds to the properties of a new pool, and what it drops.

use serde_json::{Value, json};

use super::{SPOT_KEY, SPOT_TAINT, is_spot, texts};
use crate::clouds::aks::{
    catalogue::{self, VmSize},
    cluster::Cluster,
    error::{Error, Result},
};

const DISK_GB: i64 = 128;

pub fn complete(mut properties: Value, cluster: &Cluster, image_release: u32) -> Result<Value> {
    drop_unset(&mut properties);
    let is_windows = properties["osType"] == "Windows";
    let upgrade_settings = json!({"maxSurge": "10%", "maxUnavailable": "0"});
    let defaults = json!({
        "count": properties["minCount"].as_i64().unwrap_or(1),
        // AKS chooses, and has been seen to choose Arm.
        "vmSize": "Standard_D4pds_v5",
        "kubeletDiskType": "OS",
        "maxPods": cluster.network.default_max_pods(),
        "type": "VirtualMachineScaleSets",
        "enableAutoScaling": false,
        "scaleDownMode": "Delete",
        "powerState": {"code": "Running"},
        "orchestratorVersion": cluster.version,
        "enableNodePublicIP": false,
        "osType": "Linux",
        "osSKU": if is_windows { "Windows2022" } else { "Ubuntu" },
        "upgradeSettings": if is_spot(&properties) { json!({}) } else { upgrade_settings },
        "enableFIPS": false,
        "vnetSubnetID": cluster.pools.first().map(|first| &first.properties["vnetSubnetID"]),
    });
    fill(&mut properties, defaults);
    fill(&mut properties["securityProfile"], json!({"enableVTPM": false, "enableSecureBoot": false}));
    if properties["podSubnetID"].is_string() {
        fill(&mut properties, json!({"podIPAllocationMode": "DynamicIndividual"}));
    }
    if is_spot(&properties) {
        add_spot(&mut properties);
    }

    let name = properties["vmSize"].as_str().unwrap_or_default();
    let unknown = format!("Virtual Machine size: '{name}' is not supported in location '{}'.", cluster.place.location);
    let size = catalogue::vm_size(name).ok_or(Error::service(400, "VMSizeNotSupported", unknown))?;
    choose_disk(&mut properties, size)?;

    let version = cluster.resolve_version(properties["orchestratorVersion"].as_str().unwrap_or_default())?;
    properties["currentOrchestratorVersion"] = json!(version);
    properties["nodeImageVersion"] = json!(catalogue::image(&properties, image_release));
    Ok(properties)
}

/// Takes out the values that mean "not set", and what is not kept for a regular pool.
pub fn drop_unset(properties: &mut Value) {
    let is_regular = properties["scaleSetPriority"] == "Regular";
    if let Some(members) = properties.as_object_mut() {
        members.retain(|name, value| match name.as_str() {
            "osDiskSizeGB" | "maxPods" => *value != 0,
            "scaleSetEvictionPolicy" | "spotMaxPrice" => !is_regular,
            _ => *value != "",
        });
    }
}

fn fill(object: &mut Value, defaults: Value) {
    for (name, default) in defaults.as_object().into_iter().flatten() {
        if object[name].is_null() {
            object[name] = default.clone();
        }
    }
}

fn add_spot(properties: &mut Value) {
    fill(properties, json!({"scaleSetEvictionPolicy": "Delete", "spotMaxPrice": -1}));
    properties["nodeLabels"][SPOT_KEY] = json!("spot");
    let others = texts(&properties["nodeTaints"]).filter(|taint| *taint != SPOT_TAINT);
    properties["nodeTaints"] = others.chain([SPOT_TAINT]).collect();
}

/// The disk is ephemeral wherever it fits, and then takes all the room unless it was given a size.
fn choose_disk(properties: &mut Value, size: &VmSize) -> Result<()> {
    let wanted = properties["osDiskSizeGB"].as_i64();
    let fits = wanted.unwrap_or(DISK_GB) <= size.local_disk_gb;
    fill(properties, json!({"osDiskType": if fits { "Ephemeral" } else { "Managed" }}));
    let is_ephemeral = properties["osDiskType"] == "Ephemeral";
    if is_ephemeral && !fits {
        let message = format!("The virtual machine size {} has too little room for an ephemeral OS disk.", size.name);
        return Err(Error::service(400, "VMCannotFitEphemeralOSDisk", message));
    }
    fill(properties, json!({"osDiskSizeGB": if is_ephemeral { size.local_disk_gb } else { DISK_GB }}));
    Ok(())
}
