//! What a change of each input does on EKS.

use std::sync::LazyLock;

use nodegroup_group::{Compare, Field, Table};

use crate::warm_pool;

/// The update calls, in order. The roll comes last, so that it runs under the new sizes and settings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    /// IAM's calls on the generated role.
    Role,
    /// `TagResource` and `UntagResource`.
    Tags,
    /// `UpdateNodegroupConfig`.
    Config,
    /// `UpdateNodegroupVersion`, after `CreateLaunchTemplateVersion` if a node setting changes.
    Version,
}

fn node_setting(path: &str) -> Field<Call> {
    Field::roll(path, Call::Version).note("The first node setting, and removing the last, replace the group.")
}

pub static TABLE: LazyLock<Table<Call>> = LazyLock::new(|| {
    Table::new([
        Field::replace("instanceTypes")
            .compare(Compare::Loose)
            .note("`t3.medium` if there is no launch template. Their order matters only for `ON_DEMAND`."),
        Field::live("desiredSize", Call::Config),
        Field::live("minSize", Call::Config),
        Field::live("maxSize", Call::Config),
        Field::setting("autoscaling").note("You run the autoscaler."),
        Field::replace("diskSizeGb").note("20, or 50 for Windows."),
        Field::replace("capacityType").or("ON_DEMAND"),
        Field::live("labels", Call::Config)
            .repeated_in("eks.kubelet.nodeLabels")
            .note("With `eks.imageId` they are `eks.kubelet.nodeLabels` too."),
        Field::live("taints", Call::Config)
            .repeated_in("eks.kubelet.registerWithTaints")
            .note("With `eks.imageId` they are `eks.kubelet.registerWithTaints` too."),
        Field::live("tags", Call::Tags)
            .repeated_in("eks.instanceTags")
            .note("With node settings they are `eks.instanceTags` too."),
        Field::roll("version", Call::Version).stays().compare(Compare::Version),
        Field::live("autoRepair", Call::Config).or(false),
        Field::live("upgrade.maxUnavailable", Call::Config).or(1),
        Field::live("upgrade.maxUnavailablePercentage", Call::Config),
        Field::setting("upgrade.maxSurge").note("For replacements. In a roll in place EKS sizes the surge itself."),
        Field::setting("upgrade.force"),
        Field::replace("eks.cluster"),
        Field::replace("eks.region").stays().compare(Compare::Loose),
        Field::replace("eks.nodeRoleArn").stays().repeated_in("eks.nodeRoleName"),
        Field::live("eks.nodeRole", Call::Role),
        Field::live("eks.nodeRole.extraPolicyArns", Call::Role).compare(Compare::Set),
        Field::replace("eks.subnetIds").stays().compare(Compare::Set),
        Field::replace("eks.subnetSelection")
            .write_only()
            .note("Only if it chooses other subnets. Removing all of it keeps them."),
        Field::replace("eks.amiType").stays(),
        Field::roll("eks.releaseVersion", Call::Version).stays(),
        Field::replace("eks.launchTemplate"),
        Field::roll("eks.launchTemplate.version", Call::Version)
            .note("Replaces if the new version needs another AMI type."),
        node_setting("eks.rootVolume"),
        node_setting("eks.volumes").compare(Compare::Set),
        node_setting("eks.metadataOptions"),
        node_setting("eks.securityGroupIds").compare(Compare::Set),
        node_setting("eks.attachClusterSecurityGroup"),
        node_setting("eks.instanceTags"),
        node_setting("eks.kubelet"),
        node_setting("eks.kubelet.registerWithTaints").compare(Compare::Set),
        node_setting("eks.userData"),
        node_setting("eks.imageId").repeated_in("eks.releaseVersion").note("Adding or removing it replaces the group."),
        node_setting("eks.imageFamily"),
        node_setting("eks.detailedMonitoring").or(false),
        node_setting("eks.placementGroup"),
        node_setting("eks.capacityReservation"),
        node_setting("eks.efa").or(false),
        Field::replace("eks.remoteAccess"),
        Field::replace("eks.remoteAccess.sourceSecurityGroupIds").compare(Compare::Set),
        Field::setting("eks.remoteAccess.allowFromAnywhere"),
        Field::live("eks.updateStrategy", Call::Config).or("DEFAULT"),
        Field::live("eks.nodeRepair", Call::Config),
        Field::live("eks.nodeRepair.nodeRepairConfigOverrides", Call::Config).compare(Compare::Set),
        Field::live("eks.warmPool", Call::Config),
        Field::live("eks.warmPool.enabled", Call::Config).or(false).note("True if `warmPool` is given."),
        Field::live("eks.warmPool.minSize", Call::Config).or(0),
        Field::live("eks.warmPool.maxGroupPreparedCapacity", Call::Config).or(warm_pool::UP_TO_MAX_SIZE),
        Field::live("eks.warmPool.poolState", Call::Config).or(warm_pool::DEFAULT_STATE),
        Field::live("eks.warmPool.reuseOnScaleIn", Call::Config).or(false),
    ])
});
