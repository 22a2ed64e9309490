//! The properties that a PUT carries. AKS has no PATCH, so an update is the pool as it was just read, with the changes.

use nodegroup_group::{Json, Path, Sizes, Spec, Step, lean};
use serde_json::json;

use crate::{
    Aks,
    block::{LINUX, USER, WINDOWS},
    codec, owned,
    surge::{self, Limits},
    wire::{OUTPUTS, Record, SCALE_SETS},
};

/// The inputs of the block that a PUT can change and that have a default in the table, which is sent to reset them.
const SETTINGS: [&str; 10] = [
    "mode",
    "osSku",
    "scaleDownMode",
    "enableFips",
    "securityProfile.enableVtpm",
    "securityProfile.enableSecureBoot",
    "securityProfile.sshAccess",
    "upgradeSettings.drainTimeoutMinutes",
    "upgradeSettings.nodeSoakMinutes",
    "upgradeSettings.undrainableNodeBehavior",
];
/// Those that an empty list resets.
const LISTS: [&str; 2] = ["networkProfile.allowedHostPorts", "networkProfile.applicationSecurityGroups"];

fn set(pool: &mut Json, path: &str, value: Option<Json>) {
    Path::from(path).set(pool, value);
}

/// AKS refuses bounds without the autoscaler.
fn set_bounds(pool: &mut Json, sizes: Option<Sizes>) {
    let autoscaled = sizes.filter(|sizes| sizes.autoscaling);
    pool["enableAutoScaling"] = autoscaled.is_some().into();
    set(pool, "minCount", autoscaled.map(|sizes| sizes.min.into()));
    set(pool, "maxCount", autoscaled.map(|sizes| sizes.max.into()));
}

fn set_limits(pool: &mut Json, spec: &Spec<Aks>) {
    for (field, amount) in Limits::of(spec).into_iter().flat_map(Limits::to_fields) {
        Path::from("upgradeSettings").key(field).set(pool, Some(amount.into()));
    }
}

pub fn create(spec: &Spec<Aks>) -> Json {
    let mut pool = codec::encode(&spec.block);
    let portable = json!({
        "type": SCALE_SETS,
        "mode": spec.block.mode.as_ref().map_or(USER, |mode| &mode.0),
        "osType": if spec.block.is_windows() { WINDOWS } else { LINUX },
        "vmSize": spec.instance_types.first(),
        "count": spec.sizes().size,
        "osDiskSizeGB": spec.disk_size_gb,
        "scaleSetPriority": owned::is_spot(spec).then_some("Spot"),
        "orchestratorVersion": spec.version,
        "nodeLabels": spec.labels,
        "nodeTaints": spec.taints.iter().map(owned::taint_text).collect::<Json>(),
        "tags": spec.tags,
    });
    for (field, value) in lean(&portable).as_object().into_iter().flatten() {
        pool[field] = value.clone();
    }
    set_bounds(&mut pool, Some(spec.sizes()));
    set_limits(&mut pool, spec);
    pool
}

/// The PUT that leaves a pool as it is, with the fields that we do not know and the count that it has now.
pub fn unchanged(record: &Record) -> Json {
    let mut pool = (*record.0).clone();
    OUTPUTS.into_iter().for_each(|output| set(&mut pool, output, None));
    if record.is_spot() {
        set(&mut pool, "upgradeSettings.maxSurge", None);
        set(&mut pool, "upgradeSettings.maxUnavailable", None);
    }
    pool
}

/// The PUT that gives a pool this count, which counts only without the autoscaler.
pub fn resize(record: &Record, count: u32) -> Json {
    let mut pool = unchanged(record);
    set_bounds(&mut pool, None);
    pool["count"] = count.into();
    pool
}

/// The pool with a step's changes and no others. `version` is the one to send, if that is among them.
pub fn update(record: &Record, step: &Step<'_, Aks>, version: Option<String>) -> Json {
    let Step { target, desired, changes, .. } = step;
    let mut pool = unchanged(record);
    if ["desiredSize", "minSize", "maxSize", "autoscaling"].iter().any(|input| changes.has(input)) {
        set_bounds(&mut pool, Some(target.sizes()));
    }
    if changes.has("desiredSize") {
        pool["count"] = target.sizes().size.into();
    }
    if let Some(version) = version {
        pool["orchestratorVersion"] = version.into();
    }
    if surge::INPUTS.iter().any(|input| changes.has(input)) {
        set_limits(&mut pool, desired);
    }
    update_keys(&mut pool, step, "labels", "nodeLabels");
    update_keys(&mut pool, step, "tags", "tags");
    if changes.has("taints") {
        let is_hidden =
            |text: &&str| owned::parse_taint(text).is_none_or(|it| record.is_spot() && it == owned::spot_taint());
        let hidden = record.0["nodeTaints"].as_array().into_iter().flatten().filter_map(Json::as_str).filter(is_hidden);
        pool["nodeTaints"] = target.taints.iter().map(owned::taint_text).chain(hidden.map(String::from)).collect();
    }

    let block = codec::encode(&target.block);
    for input in SETTINGS.into_iter().chain(LISTS).filter(|input| changes.has(&format!("aks.{input}"))) {
        let place = codec::place_of(input);
        place.set(&mut pool, place.get(&block).cloned().or_else(|| LISTS.contains(&input).then(|| json!([]))));
    }
    if changes.has("aks.localDnsProfile") {
        // A profile that is left out may stay.
        let profile = codec::encode(&desired.block).get("localDNSProfile").cloned();
        pool["localDNSProfile"] = profile.unwrap_or_else(|| json!({"mode": "Disabled"}));
    }
    pool
}

/// Changes single keys of a map, so that AKS's own stay. An empty map is sent, since one that is left out may stay.
fn update_keys(pool: &mut Json, step: &Step<'_, Aks>, input: &str, field: &str) {
    let mut inputs = Json::from_iter([(input, pool[field].clone())]);
    for change in step.changes.under(input) {
        change.path.set(&mut inputs, change.to.clone());
    }
    match (step.changes.has(input), inputs[input].take()) {
        (true, Json::Null) => pool[field] = json!({}),
        (_, map) => set(pool, field, Some(map).filter(|map| !map.is_null())),
    }
}
