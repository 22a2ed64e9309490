//! The labels and tags that AWS adds by itself. It adds no taint.

use nodegroup_group::{NodeExtras, Portable, Spec, lean};

use crate::{Eks, node::Family};

pub const LABEL_PREFIX: &str = "eks.amazonaws.com/";
pub const TAG_PREFIX: &str = "aws:";
/// The label that names the group of a node.
pub const NODE_LABEL: &str = "eks.amazonaws.com/nodegroup";

pub fn is_label(key: &str) -> bool {
    key.starts_with(LABEL_PREFIX)
}

pub fn is_tag(key: &str) -> bool {
    key.to_lowercase().starts_with(TAG_PREFIX)
}

/// Takes them out of a group that was read, so that they are neither drift nor imported.
pub fn strip(group: &mut Portable) {
    group.labels.retain(|key, _| !is_label(key));
    group.tags.retain(|key, _| !is_tag(key));
}

/// The labels that the nodes of such a group will have, as far as the spec tells.
pub fn node_extras(spec: &Spec<Eks>) -> NodeExtras {
    let capacity_type = lean(&spec.capacity_type.unwrap_or_default());
    let is_windows = spec.block.family() == Some(Family::Windows);
    let template = spec.block.launch_template.as_ref();
    let labels = [
        ("eks.amazonaws.com/capacityType", capacity_type.as_str()),
        ("eks.amazonaws.com/sourceLaunchTemplateId", template.and_then(|template| template.id.as_deref())),
        ("eks.amazonaws.com/sourceLaunchTemplateVersion", template.and_then(|template| template.version.as_deref())),
        ("kubernetes.io/os", Some(if is_windows { "windows" } else { "linux" })),
    ];
    NodeExtras {
        labels: labels.into_iter().filter_map(|(key, value)| Some((key.into(), value?.into()))).collect(),
        taints: Vec::new(),
    }
}
