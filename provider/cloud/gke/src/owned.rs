//! The labels, taints and resource labels that GKE puts on a pool by itself.

use std::collections::BTreeMap;

use nodegroup_group::{Taint, TaintEffect};

use crate::block::GkeNodeConfig;

/// GKE adds this label to a sandboxed pool, and refuses a request that holds it.
pub const SANDBOX_KEY: &str = "sandbox.gke.io/runtime";
/// The one label under Google's domain that its documentation has users set.
const COMPUTE_CLASS_KEY: &str = "cloud.google.com/compute-class";

/// What a read hides, and a write of the whole collection must keep.
#[derive(Clone, Default)]
pub struct Owned {
    pub labels: BTreeMap<String, String>,
    pub tags: BTreeMap<String, String>,
    pub taints: Vec<Taint>,
}

pub fn is_tag(key: &str) -> bool {
    key.starts_with("goog-gke")
}

pub fn is_label(key: &str) -> bool {
    key == SANDBOX_KEY || key.starts_with("cloud.google.com/") && key != COMPUTE_CLASS_KEY
}

/// Whether GKE would give this taint to such nodes. On other nodes the same taint is the user's.
pub fn is_taint(taint: &Taint, node: &GkeNodeConfig) -> bool {
    let value = taint.value.as_deref().unwrap_or_default();
    match taint.key.as_str() {
        "nvidia.com/gpu" => {
            value == "present" && taint.effect == TaintEffect::NoSchedule && !node.accelerators.is_empty()
        }
        "kubernetes.io/arch" => value != "amd64",
        "node.kubernetes.io/os" => node.image_type.as_ref().is_some_and(|image| image.starts_with("WINDOWS")),
        SANDBOX_KEY => node.sandbox_config.is_some(),
        _ => false,
    }
}
