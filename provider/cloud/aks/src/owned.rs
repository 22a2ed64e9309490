//! The labels and taints that AKS puts on a pool and its nodes by itself, and how it spells a taint.

use nodegroup_group::{CapacityType, NodeExtras, Spec, Taint, TaintEffect, decode};

use crate::Aks;

/// The label that names the pool of a node.
pub const POOL_LABEL: &str = "kubernetes.azure.com/agentpool";
/// Its older form, which nodes still get.
pub const OLD_POOL_LABEL: &str = "agentpool";
/// The label and the taint that AKS writes into a Spot pool's own. Each later PUT must hold them.
pub const SPOT_KEY: &str = "kubernetes.azure.com/scalesetpriority";
pub const SPOT_VALUE: &str = "spot";

/// Whether only AKS may set this label.
pub fn is_label(key: &str) -> bool {
    key.starts_with("kubernetes.azure.com/")
}

pub fn spot_taint() -> Taint {
    Taint { key: SPOT_KEY.into(), value: Some(SPOT_VALUE.into()), effect: TaintEffect::NoSchedule }
}

pub fn is_spot(spec: &Spec<Aks>) -> bool {
    spec.capacity_type == Some(CapacityType::Spot)
}

/// Takes out what a Spot pool has anyway. Other tools make their users declare it.
pub fn strip(spec: &mut Spec<Aks>) {
    if is_spot(spec) {
        spec.labels.retain(|key, value| (key.as_str(), value.as_str()) != (SPOT_KEY, SPOT_VALUE));
        spec.taints.retain(|taint| *taint != spot_taint());
    }
}

/// What AKS will put on the nodes of such a pool, as far as pods are known to select or tolerate it.
pub fn node_extras(spec: &Spec<Aks>) -> NodeExtras {
    let labels = [
        (OLD_POOL_LABEL, spec.name.as_deref()),
        ("kubernetes.io/os", Some(if spec.block.is_windows() { "windows" } else { "linux" })),
        ("kubernetes.azure.com/mode", Some(if spec.block.is_system() { "system" } else { "user" })),
        (SPOT_KEY, is_spot(spec).then_some(SPOT_VALUE)),
    ];
    NodeExtras {
        labels: labels.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect(),
        taints: is_spot(spec).then(spot_taint).into_iter().collect(),
    }
}

/// Reads `key=value:Effect` or `key:Effect`.
pub fn parse_taint(text: &str) -> Option<Taint> {
    let (pair, effect) = text.rsplit_once(':')?;
    let (key, value) = pair.split_once('=').unwrap_or((pair, ""));
    let value = (!value.is_empty()).then(|| value.into());
    Some(Taint { key: key.into(), value, effect: decode(&effect.into()).ok()? })
}

pub fn taint_text(taint: &Taint) -> String {
    match taint.value.as_deref().unwrap_or_default() {
        "" => format!("{}:{:?}", taint.key, taint.effect),
        value => format!("{}={value}:{:?}", taint.key, taint.effect),
    }
}
