//! Different ways of writing the same EKS group.

use nodegroup_group::Spec;

use crate::{
    Eks,
    id::{ClusterRef, GroupRef},
    image, role,
    template::{self, TemplateVersion},
};

pub const DEFAULT_INSTANCE_TYPE: &str = "t3.medium";

pub fn align(wanted: &mut Spec<Eks>, held: &Spec<Eks>, id: &str) {
    if let Some(cluster) = ClusterRef::parse(&wanted.block.cluster) {
        let held_account = GroupRef::parse(id).and_then(|group| group.cluster.account);
        if cluster.account.zip(held_account).is_none_or(|(wanted, held)| wanted == held) {
            wanted.block.cluster = cluster.name;
        }
        wanted.block.region = cluster.region.map(|region| region.to_string()).or(wanted.block.region.take());
    }
    if wanted.block.subnet_selection.is_none() {
        wanted.block.subnet_selection.clone_from(&held.block.subnet_selection);
    }

    match (&mut wanted.block.launch_template, &held.block.launch_template) {
        (Some(wanted), Some(held)) if template::is_same(wanted, held) => {
            // An alias that was not looked up, as in a refresh, stands for the version that the group has.
            let version = match template::version(wanted) {
                Some(TemplateVersion::Number(number)) => Some(number.to_string()),
                _ => held.version.clone(),
            };
            *wanted = crate::block::EksLaunchTemplate { version, ..held.clone() };
        }
        (None, None) => {
            if wanted.instance_types.is_empty() {
                wanted.instance_types = vec![DEFAULT_INSTANCE_TYPE.into()];
            }
            let default = image::default_disk_size(wanted.block.ami_type().or(held.block.ami_type()));
            wanted.disk_size_gb.get_or_insert(default);
        }
        _ => {}
    }
}

pub fn trim_import(spec: &mut Spec<Eks>, id: &str) {
    if role::generated(spec).is_some() {
        spec.block.node_role_arn = None;
    }
    if spec.disk_size_gb == Some(image::default_disk_size(spec.block.ami_type())) {
        spec.disk_size_gb = None;
    }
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
    if let Some(access) = block.remote_access.as_mut().filter(|access| access.source_security_group_ids.is_empty()) {
        access.allow_from_anywhere = Some(true);
    }
}
