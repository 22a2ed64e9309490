//! Different ways of writing the same pool.

use nodegroup_group::{ForcedReplacement, Spec};

use crate::{
    Aks,
    block::{AksOsSku, AksOsType, MANAGED_DISK, WINDOWS},
    id::ClusterId,
    owned,
};

/// The size of a managed root disk on VM sizes of up to 7 CPUs.
const USUAL_DISK_GB: u32 = 128;
const AZURE_LINUX_NAMES: [&str; 2] = ["AzureLinux", "CBLMariner"];

/// Takes the spelling that the pool has, where only the case differs.
fn match_case<'a>(text: &mut String, held: impl IntoIterator<Item = &'a String>) {
    if let Some(held) = held.into_iter().find(|held| held.eq_ignore_ascii_case(text)) {
        text.clone_from(held);
    }
}

/// Gives each value its one spelling.
pub fn respell(spec: &mut Spec<Aks>) {
    owned::strip(spec);
    let block = &mut spec.block;
    if let Ok(cluster) = ClusterId::parse(&block.cluster) {
        block.cluster = cluster.to_string();
    }
    if block.is_windows() {
        block.os_type = Some(AksOsType(WINDOWS.into()));
    }
    // Kubernetes and other clouds name a zone with its region in front.
    block.zones.iter_mut().for_each(|zone| *zone = zone_number(zone).into());
    block.zones.sort();
    block.zones.dedup();
}

pub fn zone_number(zone: &str) -> &str {
    zone.rsplit('-').next().unwrap_or(zone)
}

pub fn align(desired: &mut Spec<Aks>, observed: &Spec<Aks>) {
    respell(desired);
    desired.instance_types.iter_mut().for_each(|size| match_case(size, &observed.instance_types));
    let tags = std::mem::take(&mut desired.tags).into_iter().map(|(mut key, value)| {
        match_case(&mut key, observed.tags.keys());
        (key, value)
    });
    desired.tags = tags.collect();

    let (block, mut held) = (&mut desired.block, observed.block.clone());
    let held_ids = held.resource_ids().into_iter().map(|(input, _, id)| (input, id.clone())).collect::<Vec<_>>();
    for (input, _, id) in block.resource_ids() {
        match_case(id, held_ids.iter().filter(|(other, _)| *other == input).map(|(_, id)| id));
    }

    let is_azure_linux = |sku: &Option<AksOsSku>| sku.as_ref().is_some_and(|sku| AZURE_LINUX_NAMES.contains(&&*sku.0));
    // AKS chooses the image of a Windows pool by its version, and a snapshot brings its own.
    let has_same_snapshot = block.snapshot_id.is_some() && block.snapshot_id == held.snapshot_id;
    let is_left_open = block.os_sku.is_none() && (has_same_snapshot || block.is_windows() && held.is_windows());
    if is_left_open || is_azure_linux(&block.os_sku) && is_azure_linux(&held.os_sku) {
        block.os_sku = held.os_sku;
    }
    if has_same_snapshot {
        block.enable_fips = block.enable_fips.or(held.enable_fips);
    }
}

/// AKS rolls a pool from one Linux to another, and from no Windows to another.
pub fn forced_replacement(desired: &Spec<Aks>, observed: &Spec<Aks>) -> Option<ForcedReplacement> {
    (desired.block.is_windows() || observed.block.is_windows())
        .then(|| ForcedReplacement { path: "aks.osSku".into(), reason: "a Windows pool keeps its image".into() })
}

pub fn trim_import(spec: &mut Spec<Aks>) {
    let block = &mut spec.block;
    // A successor is given these two all the same.
    block.max_pods.take_if(|pods| Some(*pods) == block.default_max_pods);
    if block.os_disk_type.take_if(|kind| kind.0 == MANAGED_DISK).is_some() {
        spec.disk_size_gb.take_if(|size| *size == USUAL_DISK_GB);
    }
    let is_disabled = |mode: &crate::block::AksLocalDnsMode| mode.0 == "Disabled";
    spec.block.local_dns_profile.take_if(|profile| profile.mode.as_ref().is_none_or(is_disabled));
}
