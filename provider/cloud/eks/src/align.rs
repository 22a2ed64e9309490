//! Different ways of writing the same EKS group.

use std::collections::HashSet;

use nodegroup_group::{CapacityType, Portable, Spec};

use crate::{
    Eks,
    id::{ClusterRef, GroupRef},
    image, node, role,
    template::{self, TemplateVersion},
    warm_pool::EksWarmPool,
};

pub const DEFAULT_INSTANCE_TYPE: &str = "t3.medium";

pub fn align(desired: &mut Spec<Eks>, observed: &Spec<Eks>, id: &str) {
    if let Some(cluster) = ClusterRef::parse(&desired.block.cluster) {
        let observed_account = GroupRef::parse(id).and_then(|group| group.cluster.account);
        if cluster.account.zip(observed_account).is_none_or(|(desired, observed)| desired == observed) {
            desired.block.cluster = cluster.name;
        }
        desired.block.region = cluster.region.map(|region| region.to_string()).or(desired.block.region.take());
    }
    if desired.block.subnet_selection.is_none() {
        desired.block.subnet_selection.clone_from(&observed.block.subnet_selection);
    }
    // Where it was not looked up, as in a refresh, the word stands for the release that the group has.
    if desired.block.asks_for_latest() && !desired.block.follows_latest {
        desired.block.release_version.clone_from(&observed.block.release_version);
    }
    if desired.block.node_repair.is_none() {
        desired.block.node_repair.clone_from(&observed.block.node_repair);
    }
    let warm_pool = desired.block.warm_pool.take().or_else(|| observed.block.warm_pool.clone());
    desired.block.warm_pool = warm_pool.map(EksWarmPool::tidied);
    if let Some((desired, observed)) = desired.block.node_role_arn.as_mut().zip(observed.block.node_role_arn.as_ref())
        && role::is_same(desired, observed)
    {
        desired.clone_from(observed);
    }
    if desired.block.node_role_arn.is_some() && desired.block.node_role.is_none() {
        // A role that the program names may be another group's, whose settings are not this one's to take off.
        desired.block.node_role.clone_from(&observed.block.node_role);
    } else if observed.block.node_role.is_some() {
        // A read looks at the role only if this is there, and has to see what is to be taken off it.
        desired.block.node_role.get_or_insert_default();
    }
    node::align(desired, observed);

    match (&mut desired.block.launch_template, &observed.block.launch_template) {
        (Some(desired), Some(observed)) if template::is_same(desired, observed) => {
            // An alias that was not looked up, as in a refresh, stands for the version that the group has.
            let version = match template::version(desired) {
                Some(TemplateVersion::Number(number)) => Some(number.to_string()),
                _ => observed.version.clone(),
            };
            *desired = crate::block::EksLaunchTemplate { version, ..observed.clone() };
        }
        (None, None) => {
            if desired.instance_types.is_empty() {
                desired.instance_types = vec![DEFAULT_INSTANCE_TYPE.into()];
            }
            let default = image::default_disk_size(desired.block.ami_type().or(observed.block.ami_type()));
            // A custom AMI has a size of its own.
            if !desired.block.has_custom_image() {
                desired.disk_size_gb.get_or_insert(default);
            }
        }
        _ => {}
    }
    if meaning_of_types(desired) == meaning_of_types(observed) {
        desired.instance_types.clone_from(&observed.instance_types);
    }
}

/// The instance types as EKS uses them: each once, and in order of priority unless they are Spot's.
pub fn meaning_of_types(spec: &Portable) -> Vec<String> {
    let mut names = spec.instance_types.iter().map(|name| name.to_lowercase()).collect::<Vec<_>>();
    let mut seen = HashSet::new();
    names.retain(|name| seen.insert(name.clone()));
    if spec.capacity_type == Some(CapacityType::Spot) {
        names.sort();
    }
    names
}

pub fn trim_import(spec: &mut Spec<Eks>, id: &str) {
    if role::generated(spec).is_some() {
        spec.block.node_role_arn = None;
    }
    if spec.disk_size_gb == Some(image::default_disk_size(spec.block.ami_type())) && !spec.block.has_custom_image() {
        spec.disk_size_gb = None;
    }
    node::trim_import(spec);
    let block = &mut spec.block;
    if let Some(arn) = GroupRef::parse(id).and_then(|group| group.cluster.arn()) {
        (block.cluster, block.region) = (arn, None);
    }
    block.release_version = None;
    // The standard image is what the instance types would give; any other is a choice to keep.
    block.ami_type.take_if(|ami_type| {
        ami_type.0 == image::CUSTOM || ami_type.0.starts_with("AL2023") && ami_type.0.ends_with("STANDARD")
    });
    if let Some(template) = block.launch_template.as_mut().filter(|template| template.id.is_some()) {
        template.name = None;
    }
    if let Some(access) = block.remote_access.as_mut().filter(|access| access.source_security_group_ids.is_empty())
        && !block.node.needs_template()
    {
        access.allow_from_anywhere = Some(true);
    }
}
