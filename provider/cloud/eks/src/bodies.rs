//! The bodies of EKS's write requests. A size, a label or a taint that EKS has already is not in one.

use std::collections::BTreeMap;

use nodegroup_group::{CapacityType, Json, Spec, Step, Taint, Unmodelled, lean};
use nodegroup_http::upper_case_taint;
use serde_json::json;

use crate::{Eks, block::EksLaunchTemplate, repair, unmodelled, warm_pool};

fn with_token(mut body: Json) -> Json {
    body["clientRequestToken"] = uuid::Uuid::new_v4().to_string().into();
    lean(&body)
}

fn taints<'a>(taints: impl IntoIterator<Item = &'a Taint>) -> Json {
    taints.into_iter().map(upper_case_taint).collect()
}

/// EKS replaces this object whole, and takes the count or the percentage but never both.
fn update_config(spec: &Spec<Eks>) -> Json {
    let percentage = spec.upgrade().max_unavailable_percentage;
    let count = percentage.is_none().then(|| spec.upgrade().max_unavailable.unwrap_or(1).min(spec.sizes().max));
    json!({"maxUnavailable": count, "maxUnavailablePercentage": percentage, "updateStrategy": spec.block.update_strategy})
}

fn launch_template(spec: &Spec<Eks>, generated: Option<&EksLaunchTemplate>) -> Option<Json> {
    generated
        .or(spec.block.launch_template.as_ref())
        .map(|template| json!({"id": template.id, "version": template.version}))
}

/// The entries of `target` that `live` lacks or has otherwise, and the keys that only `live` has.
pub fn map_delta<'a>(
    live: &'a BTreeMap<String, String>,
    target: &'a BTreeMap<String, String>,
) -> (BTreeMap<&'a String, &'a String>, Vec<&'a str>) {
    let set = target.iter().filter(|(key, value)| live.get(*key) != Some(value)).collect();
    (set, live.keys().filter(|key| !target.contains_key(*key)).map(String::as_str).collect())
}

/// A `generated` template holds the disk and the SSH key, and the instance type of a Capacity Block.
pub fn create(spec: &Spec<Eks>, generated: Option<&EksLaunchTemplate>, carried: &[Unmodelled]) -> Json {
    let (sizes, block) = (spec.sizes(), &spec.block);
    let is_managed = !block.has_custom_image();
    let has_type_in_template = generated.is_some() && spec.capacity_type == Some(CapacityType::CapacityBlock);
    let remote_access = block.remote_access.as_ref().filter(|_| generated.is_none()).map(
        |access| json!({"ec2SshKey": access.ssh_key_name, "sourceSecurityGroups": access.source_security_group_ids}),
    );
    let mut body = with_token(json!({
        "nodegroupName": spec.name,
        "scalingConfig": {"minSize": sizes.min, "maxSize": sizes.max, "desiredSize": sizes.size},
        "instanceTypes": (!has_type_in_template).then_some(&spec.instance_types),
        "diskSize": spec.disk_size_gb.filter(|_| generated.is_none()),
        "capacityType": spec.capacity_type,
        "labels": spec.labels,
        "taints": taints(&spec.taints),
        "tags": spec.tags,
        "updateConfig": update_config(spec),
        "nodeRepairConfig": repair::body(spec),
        "warmPoolConfig": block.warm_pool.as_ref().filter(|pool| pool.is_enabled()).map(warm_pool::body),
        "subnets": block.subnet_ids,
        "nodeRole": block.node_role_arn,
        "amiType": block.ami_type.as_ref().filter(|_| is_managed),
        "version": spec.version.as_ref().filter(|_| is_managed),
        "releaseVersion": block.release_version,
        "launchTemplate": launch_template(spec, generated),
        "remoteAccess": remote_access,
    }));
    unmodelled::add_to_create(&mut body, carried);
    body
}

pub fn config(Step { live, target, changes, .. }: &Step<'_, Eks>) -> Json {
    let sizes = target.sizes();
    // EKS would check the bounds against a size that its record has not caught up with, and might write that back.
    let record_lags = live.record["scalingConfig"]["desiredSize"] != live.size;
    let size = |input: &str, value: u32| (record_lags || changes.has(input)).then_some(value);
    let (set_labels, removed_labels) = map_delta(&live.spec.labels, &target.labels);

    // A taint is known by its key and effect, so a new value needs no removal.
    let mut observed = live.spec.taints.clone();
    Taint::tidy(&mut observed);
    let set_taints = target.taints.iter().filter(|taint| !observed.contains(taint));
    let removed_taints =
        observed.iter().filter(|observed| !target.taints.iter().any(|taint| observed.clashes_with(taint)));

    let outgrows_bound = live.spec.upgrade().max_unavailable.is_some_and(|count| count > sizes.max);
    let changes_rolls = changes.has("upgrade") || changes.has("eks.updateStrategy") || outgrows_bound;
    let changes_repair = changes.has("autoRepair") || changes.has("eks.nodeRepair");
    let mut body = with_token(json!({
        "scalingConfig": {
            "minSize": size("minSize", sizes.min),
            "maxSize": size("maxSize", sizes.max),
            "desiredSize": size("desiredSize", sizes.size),
        },
        "labels": {"addOrUpdateLabels": set_labels, "removeLabels": removed_labels},
        "taints": {"addOrUpdateTaints": taints(set_taints), "removeTaints": taints(removed_taints)},
        "updateConfig": changes_rolls.then(|| update_config(target)),
        "nodeRepairConfig": changes_repair.then(|| repair::body(target)),
        "warmPoolConfig": target.block.warm_pool.as_ref().filter(|_| changes.has("eks.warmPool")).map(warm_pool::body),
    }));
    unmodelled::add_to_update(&mut body, live);
    body
}

/// The version always goes along, or the group would move to its cluster's, and so does a pinned release.
pub fn version(Step { target, desired, .. }: &Step<'_, Eks>, generated: Option<&EksLaunchTemplate>) -> Json {
    with_token(json!({
        "version": target.version.as_ref().filter(|_| !target.block.has_custom_image()),
        "releaseVersion": desired.block.release_version,
        "launchTemplate": launch_template(target, generated),
        "force": desired.upgrade().force.unwrap_or_default(),
    }))
}
