//! What is wrong with node settings, as far as that can be told off the network.

use nodegroup_group::{CapacityType, Faults, Path, Spec};

use super::{Family, PATHS, volumes};
use crate::{Eks, rules};

pub fn check(spec: &Spec<Eks>, faults: &mut Faults) {
    let node = &spec.block.node;
    conflicts(spec, faults);
    image(spec, faults);
    reservation(spec, faults);
    if let Some(disk) = &node.root_volume {
        disk.check(&"eks.rootVolume".into(), faults);
    }
    volumes::check(&node.volumes, faults);
    if let Some(kubelet) = &node.kubelet {
        kubelet.check(faults);
    }
    if let Some(tags) = &node.instance_tags {
        rules::tags("eks.instanceTags", tags, faults);
    }
    for (index, _) in node.security_group_ids.iter().enumerate().filter(|(_, id)| !id.starts_with("sg-")) {
        let path = Path::from("eks.securityGroupIds").index(index);
        faults.refuse(path, "is not a security group's id, such as sg-0123456789abcdef0");
    }
    if node.attach_cluster_security_group == Some(false)
        && node.security_group_ids.is_empty()
        && faults.knows("eks.securityGroupIds")
    {
        let reason = "is false, which leaves the nodes no security group; give eks.securityGroupIds, or remove it";
        faults.refuse("eks.attachClusterSecurityGroup", reason);
    }
}

/// What a group with a generated template cannot have.
fn conflicts(spec: &Spec<Eks>, faults: &mut Faults) {
    let mut given = spec.block.node.given();
    given.retain(|path| faults.knows(*path));
    let Some(first) = given.first() else { return };
    if spec.block.launch_template.is_some() && faults.knows("eks.launchTemplate") {
        for path in &given {
            let reason = "cannot be set beside eks.launchTemplate, since a group has one template. Set it in your \
                template, or remove eks.launchTemplate to have one generated";
            faults.refuse(*path, reason);
        }
    } else if let Some(access) = &spec.block.remote_access {
        let sources = [
            ("eks.remoteAccess.sourceSecurityGroupIds", !access.source_security_group_ids.is_empty()),
            ("eks.remoteAccess.allowFromAnywhere", access.allow_from_anywhere == Some(true)),
        ];
        for (path, _) in sources.into_iter().filter(|(_, is_given)| *is_given) {
            let reason = format!(
                "cannot be set beside {first}: EKS makes no security group for SSH when a group has a launch template. \
                 Keep sshKeyName, and add a group that admits port 22 from there to eks.securityGroupIds"
            );
            faults.refuse(path, reason);
        }
    }
}

fn image(spec: &Spec<Eks>, faults: &mut Faults) {
    let node = &spec.block.node;
    let Some(id) = &node.image_id else {
        if node.image_family.is_some() {
            faults.refuse("eks.imageFamily", "describes eks.imageId; give that, or choose a family with eks.amiType");
        }
        let Some(kubelet) = &node.kubelet else { return };
        let registration = [
            ("eks.kubelet.nodeLabels", kubelet.node_labels.is_some(), "labels"),
            ("eks.kubelet.registerWithTaints", kubelet.register_with_taints.is_some(), "taints"),
        ];
        for (path, _, input) in registration.into_iter().filter(|(_, is_given, _)| *is_given) {
            faults.refuse(path, format!("is only for eks.imageId, since EKS sets it on its own images; use {input}"));
        }
        return;
    };
    if !id.starts_with("ami-") {
        faults.refuse("eks.imageId", "is not an AMI's id, such as ami-0123456789abcdef0");
    }
    if !faults.knows("eks.imageId") {
        return;
    }
    rules::custom_image(spec, faults);
    if node.image_family.is_none() {
        faults.refuse("eks.imageFamily", "is required with eks.imageId; give AL2023, BOTTLEROCKET, WINDOWS or CUSTOM");
    } else if spec.block.family() == Some(Family::Custom)
        && faults.knows("eks.imageFamily")
        && !node.given().contains(&"eks.userData")
    {
        faults.warn("eks.userData", "is not set, so the nodes of this CUSTOM image join only if it knows the cluster");
    }
}

fn reservation(spec: &Spec<Eks>, faults: &mut Faults) {
    const PATH: &str = "eks.capacityReservation";
    let reservation = spec.block.node.capacity_reservation.clone().unwrap_or_default();
    let has_target = reservation.id.is_some() || reservation.resource_group_arn.is_some();
    let given = [reservation.id.is_some(), reservation.resource_group_arn.is_some(), reservation.preference.is_some()];
    if given.into_iter().filter(|is_given| *is_given).count() > 1 {
        faults.refuse(PATH, "takes one of id, resourceGroupArn and preference");
    }
    if reservation.id.as_ref().is_some_and(|id| !id.starts_with("cr-")) {
        faults.refuse("eks.capacityReservation.id", "is not a reservation's id, such as cr-0123456789abcdef0");
    }
    match spec.capacity_type.filter(|_| faults.knows("capacityType")) {
        Some(CapacityType::Spot) if has_target => {
            faults.refuse(PATH, "cannot be used by Spot instances; remove it, or change capacityType");
        }
        Some(CapacityType::CapacityBlock) if spec.block.launch_template.is_none() => {
            if reservation.id.is_none() && faults.knows(PATH) {
                let reason = "CAPACITY_BLOCK needs eks.capacityReservation.id, or an eks.launchTemplate that names it";
                faults.refuse("capacityType", reason);
            } else if spec.instance_types.len() != 1 {
                faults.refuse("instanceTypes", "must be the one instance type of the Capacity Block");
            }
        }
        _ => {}
    }
}

impl super::NodeSettings {
    /// Whether the group has a generated template, or may turn out to have one.
    pub fn may_need_template(&self, faults: &Faults) -> bool {
        self.needs_template() || !faults.knows_all(&PATHS)
    }
}
