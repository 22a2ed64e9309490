//! The bodies of requests.

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Json, Spec, Step, lean};
use serde_json::json;

use crate::{
    Scaleway,
    table::{DEFAULT_GRACE_PERIOD, DEFAULT_MAX_SURGE, DEFAULT_MAX_UNAVAILABLE},
    wire::BYTES_PER_GB,
};

fn upgrade_policy(spec: &Spec<Scaleway>) -> Json {
    json!({
        "max_unavailable": spec.upgrade().max_unavailable.unwrap_or(DEFAULT_MAX_UNAVAILABLE),
        "max_surge": spec.upgrade().max_surge.unwrap_or(DEFAULT_MAX_SURGE),
    })
}

pub fn create(spec: &Spec<Scaleway>) -> Json {
    let (block, sizes) = (&spec.block, spec.sizes());
    let user_data = block.user_data.iter().map(|(key, text)| (key.as_str(), BASE64_STANDARD.encode(text)));
    lean(&json!({
        "name": spec.name,
        "node_type": spec.instance_types.first(),
        "zone": block.zone,
        "size": sizes.size,
        "min_size": sizes.min,
        "max_size": sizes.max,
        "autoscaling": sizes.autoscaling,
        "autohealing": spec.auto_repair.unwrap_or_default(),
        "labels": spec.labels,
        "taints": spec.taints,
        "startup_taints": block.startup_taints,
        "tags": block.tags,
        "kubelet_args": block.kubelet_args,
        "upgrade_policy": upgrade_policy(spec),
        "container_runtime": block.container_runtime,
        "root_volume_type": block.root_volume_type,
        "root_volume_size": spec.disk_size_gb.map(|size| u64::from(size) * BYTES_PER_GB),
        "placement_group_id": block.placement_group_id,
        "security_group_id": block.security_group_id,
        "private_network_id": block.private_network_id,
        "public_ip_disabled": block.public_ip_disabled.unwrap_or_default(),
        "user_data": user_data.collect::<Json>(),
        "max_termination_grace_period": block.max_termination_grace_period,
    }))
}

/// Only what changes. Collections go whole, and an empty one clears.
pub fn patch(Step { target, changes, .. }: &Step<'_, Scaleway>) -> Json {
    let (block, sizes) = (&target.block, target.sizes());
    // The bounds go with any change of sizes, since those of a pool without an autoscaler may be stale.
    let sizing: &[&str] = &["desiredSize", "minSize", "maxSize", "autoscaling"];
    let grace_period = block.max_termination_grace_period.as_deref().unwrap_or(DEFAULT_GRACE_PERIOD);
    let fields = [
        ("size", &["desiredSize"][..], json!(sizes.size)),
        ("min_size", sizing, json!(sizes.min)),
        ("max_size", sizing, json!(sizes.max)),
        ("autoscaling", &["autoscaling"], json!(sizes.autoscaling)),
        ("autohealing", &["autoRepair"], json!(target.auto_repair.unwrap_or_default())),
        ("upgrade_policy", &["upgrade"], upgrade_policy(target)),
        ("tags", &["scaleway.tags"], json!(block.tags)),
        ("kubelet_args", &["scaleway.kubeletArgs"], json!(block.kubelet_args)),
        ("security_group_id", &["scaleway.securityGroupId"], json!(block.security_group_id)),
        ("max_termination_grace_period", &["scaleway.maxTerminationGracePeriod"], json!(grace_period)),
    ];
    let changed = fields.into_iter().filter(|(_, inputs, _)| inputs.iter().any(|input| changes.has(input)));
    changed.map(|(field, _, value)| (field, value)).collect()
}
