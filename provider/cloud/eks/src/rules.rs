//! What EKS refuses, as far as that can be told off the network.

use std::collections::BTreeMap;

use nodegroup_group::{CapacityType, Faults, Path, Portable, Spec, Version};

use crate::{Eks, aws::Region, id::ClusterRef, image, node, owned, repair, role_settings, template};

const MOST_INSTANCE_TYPES: usize = 20;
const MOST_TAINTS: usize = 50;
pub const MOST_TAGS: usize = 50;
const LONGEST_LABEL_KEY: usize = 63;

pub fn check(spec: &Spec<Eks>, faults: &mut Faults) {
    place(spec, faults);
    machines(spec, faults);
    metadata(spec, faults);
    launch_template(spec, faults);
    network(spec, faults);
    repair::check(spec, faults);
    node::check(spec, faults);
    role_settings::check(spec, faults);
}

fn place(spec: &Spec<Eks>, faults: &mut Faults) {
    let block = &spec.block;
    let cluster = ClusterRef::parse(&block.cluster);
    if cluster.is_none() {
        faults.refuse("eks.cluster", format!("{:?} is not a cluster's name or ARN", block.cluster));
    }
    match (block.region.as_deref().map(Region::parse), cluster.and_then(|cluster| cluster.region)) {
        (Some(Err(error)), _) => faults.refuse("eks.region", error.message),
        (Some(Ok(given)), Some(of_arn)) if given != of_arn => {
            faults.refuse("eks.region", format!("is {given}, but the cluster's ARN says {of_arn}; remove it"));
        }
        _ => {}
    }
    if block.node_role_arn.as_ref().is_some_and(|arn| !(arn.starts_with("arn:") && arn.contains(":role/"))) {
        faults.refuse("eks.nodeRoleArn", "must be a role's ARN, such as arn:aws:iam::123456789012:role/nodes");
    }
}

fn machines(spec: &Spec<Eks>, faults: &mut Faults) {
    if spec.instance_types.len() > MOST_INSTANCE_TYPES {
        faults.refuse("instanceTypes", format!("EKS takes at most {MOST_INSTANCE_TYPES}"));
    }
    for (index, name) in spec.instance_types.iter().enumerate() {
        if !name.contains('.') || !name.chars().all(|c| c.is_ascii_alphanumeric() || ".-".contains(c)) {
            faults.refuse(
                Path::from("instanceTypes").index(index),
                format!("{name:?} is not one EC2 instance type such as m7g.large"),
            );
        }
    }
    if spec.capacity_type == Some(CapacityType::Preemptible) {
        faults.refuse("capacityType", "PREEMPTIBLE is not supported on EKS; use SPOT");
    }
    if let Some(count) = spec.upgrade().max_unavailable {
        let most = if faults.knows_all(&["maxSize", "desiredSize"]) { spec.sizes().max.min(100) } else { 100 };
        if !(1..=most).contains(&count) {
            faults.refuse(
                "upgrade.maxUnavailable",
                format!("must be from 1 to {most}: EKS takes no more than maxSize, or than 100"),
            );
        }
    }
    let Some(version) = spec.version.as_deref().filter(|_| faults.knows("version")) else { return };
    if Version::parse(version).is_some_and(|version| !version.is_minor_only()) {
        faults.refuse("version", "EKS takes a minor version such as \"1.33\"; eks.releaseVersion pins a patch");
    }
    if let Some(ami_type) = spec.block.ami_type() {
        image_exists(ami_type, version, faults);
    }
    if let Some(reason) = release_misfit(spec, version) {
        faults.refuse("eks.releaseVersion", reason);
    }
}

/// Why the pinned release cannot be had at this Kubernetes version, if it cannot.
pub fn release_misfit(spec: &Spec<Eks>, version: &str) -> Option<String> {
    let of_release = image::version_of_release(spec.block.release_version.as_deref()?)?;
    Version::compare(&of_release, version)?.is_ne().then(|| {
        format!(
            "belongs to Kubernetes {of_release}, not to {version}; pin another release, or set version to {of_release}"
        )
    })
}

pub fn image_exists(ami_type: &str, version: &str, faults: &mut Faults) {
    if !image::exists_for(ami_type, version) {
        let last = image::LAST_AL2_VERSION;
        faults.refuse(
            "eks.amiType",
            format!("{ami_type} exists only up to Kubernetes {last}, not for {version}; set an AL2023 type"),
        );
    }
}

/// What may not be given when the launch template names the AMI.
pub fn custom_image(spec: &Spec<Eks>, faults: &mut Faults) {
    let given = [
        ("version", spec.version.is_some()),
        ("eks.releaseVersion", spec.block.release_version.is_some()),
        ("eks.amiType", spec.block.ami_type().is_some_and(|ami_type| ami_type != image::CUSTOM)),
    ];
    let source = if spec.block.node.image_id.is_some() { "eks.imageId" } else { "the launch template" };
    for (path, _) in given.into_iter().filter(|(_, is_given)| *is_given) {
        faults.refuse(path, format!("cannot be set when {source} names an AMI, which decides it; remove it"));
    }
}

/// EKS's limits on labels, taints and tags, which also bind a cloud that runs EKS groups underneath.
pub fn metadata(spec: &Portable, faults: &mut Faults) {
    for (key, value) in &spec.labels {
        let path = Path::from("labels").key(key);
        if owned::is_label(key) {
            faults.refuse_key(&path, format!("the prefix {} is reserved by EKS; use another", owned::LABEL_PREFIX));
        } else if key.len() > LONGEST_LABEL_KEY {
            faults.refuse_key(
                &path,
                format!("EKS takes keys of at most {LONGEST_LABEL_KEY} characters, the domain included"),
            );
        }
        if value.is_empty() {
            faults.refuse(&path, "EKS does not take an empty label value; give one such as \"true\"");
        }
    }
    if spec.taints.len() > MOST_TAINTS {
        faults.refuse("taints", format!("EKS takes at most {MOST_TAINTS}"));
    }
    tags("tags", &spec.tags, faults);
}

/// AWS's limits on the tags of anything.
pub fn tags(input: &str, tags: &BTreeMap<String, String>, faults: &mut Faults) {
    if tags.len() > MOST_TAGS {
        faults.refuse(input, format!("EKS takes at most {MOST_TAGS}"));
    }
    for (key, value) in tags {
        let path = Path::from(input).key(key);
        if owned::is_tag(key) {
            faults.refuse_key(&path, format!("the prefix {} is reserved by AWS; use another", owned::TAG_PREFIX));
        } else if !(1..=128).contains(&key.chars().count()) {
            faults.refuse_key(&path, "a tag's key must have 1 to 128 characters");
        }
        if value.chars().count() > 256 {
            faults.refuse(&path, "a tag's value may have at most 256 characters");
        }
    }
}

fn launch_template(spec: &Spec<Eks>, faults: &mut Faults) {
    let Some(template) = &spec.block.launch_template else {
        if spec.block.has_custom_image() && spec.block.node.image_id.is_none() {
            faults.refuse("eks.amiType", "CUSTOM needs eks.imageId, or an eks.launchTemplate that names the AMI");
        }
        return;
    };
    if template.id.is_some() == template.name.is_some()
        && faults.knows_all(&["eks.launchTemplate.id", "eks.launchTemplate.name"])
    {
        faults.refuse_key("eks.launchTemplate", "needs exactly one of id and name");
    }
    if template::version(template).is_none() {
        faults.refuse("eks.launchTemplate.version", "must be a version number, $Latest or $Default");
    }
    for (path, is_given) in
        [("diskSizeGb", spec.disk_size_gb.is_some()), ("eks.remoteAccess", spec.block.remote_access.is_some())]
    {
        if is_given {
            faults.refuse(path, "cannot be set beside eks.launchTemplate; set it in the launch template");
        }
    }
}

fn network(spec: &Spec<Eks>, faults: &mut Faults) {
    let block = &spec.block;
    for (index, id) in block.subnet_ids.iter().enumerate().filter(|(_, id)| !id.starts_with("subnet-")) {
        faults.refuse(Path::from("eks.subnetIds").index(index), format!("{id:?} is not a subnet's id"));
    }
    if let Some(selection) = &block.subnet_selection {
        if !block.subnet_ids.is_empty() {
            faults.refuse("eks.subnetSelection", "cannot be set beside eks.subnetIds; keep one");
        }
        if selection.kind.is_some() && selection.group_name.is_some() {
            faults.refuse("eks.subnetSelection", "takes type or groupName, not both");
        }
    }
    // With a generated template, the key alone opens no port.
    let Some(access) = block.remote_access.as_ref().filter(|_| !block.node.may_need_template(faults)) else { return };
    if faults.knows_all(&["eks.remoteAccess.sourceSecurityGroupIds", "eks.remoteAccess.allowFromAnywhere"]) {
        match (access.source_security_group_ids.is_empty(), access.allow_from_anywhere == Some(true)) {
            (true, false) => faults.refuse_key(
                "eks.remoteAccess",
                "would open SSH to the whole internet; give sourceSecurityGroupIds, or set allowFromAnywhere to true",
            ),
            (false, true) => {
                faults.refuse("eks.remoteAccess.allowFromAnywhere", "contradicts sourceSecurityGroupIds; keep one")
            }
            _ => {}
        }
    }
}
