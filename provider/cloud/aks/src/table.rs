//! What a change of each input does on AKS.

use std::sync::LazyLock;

use nodegroup_group::{Compare, Field, Table};

use crate::block::{LINUX, MANAGED_DISK, UBUNTU, USER};

/// The update calls, in order. Each is a PUT of the whole pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    /// One that keeps the nodes.
    Update,
    /// One that rolls them, under the limits that the first has set.
    Roll,
}

fn live(path: &str) -> Field<Call> {
    Field::live(path, Call::Update).resent_after_failure()
}

fn roll(path: &str) -> Field<Call> {
    Field::roll(path, Call::Roll).resent_after_failure()
}

pub static TABLE: LazyLock<Table<Call>> = LazyLock::new(|| {
    let unconfirmed = "AKS may take it in place, but does not say what that does to the nodes.";
    Table::new([
        Field::replace("instanceTypes").note("Exactly one."),
        live("desiredSize").needs_autoscaler_off().note("The autoscaler is off while the size is set."),
        live("minSize"),
        live("maxSize"),
        live("autoscaling"),
        Field::replace("diskSizeGb").server_filled().note("The default depends on the VM size."),
        Field::replace("capacityType").or("ON_DEMAND").note("`ON_DEMAND` or `SPOT`."),
        live("labels"),
        live("taints").repeated_in("aks.effectiveTaints"),
        live("tags").note("They go on the scale set."),
        roll("version").stays().compare(Compare::Version).repeated_in("aks.currentOrchestratorVersion"),
        Field::refused("autoRepair", "It always repairs nodes; remove it.").or(true),
        live("upgrade.maxUnavailable").or(0).note("Not on a System pool."),
        live("upgrade.maxUnavailablePercentage").note("Not on a System pool."),
        live("upgrade.maxSurge").note("A roll in place defaults to 10%."),
        Field::refused(
            "upgrade.force",
            "Only the cluster's `upgradeSettings` can force a roll; use `upgrade.strategy` REPLACE.",
        )
        .or(false),
        Field::replace("aks.cluster"),
        live("aks.mode").or(USER),
        Field::replace("aks.zones").compare(Compare::Set),
        Field::replace("aks.subnetId").stays(),
        Field::replace("aks.podSubnetId").stays(),
        Field::replace("aks.podIpAllocationMode").or("DynamicIndividual"),
        Field::replace("aks.osType").or(LINUX),
        roll("aks.osSku").or(UBUNTU).note("On Windows it replaces the group."),
        Field::replace("aks.osDiskType").server_filled().keeps_undeclared(|_, kind| kind == MANAGED_DISK),
        Field::replace("aks.kubeletDiskType").or("OS"),
        Field::replace("aks.maxPods").server_filled().keeps_undeclared(|_, _| true),
        live("aks.scaleDownMode").or("Delete"),
        Field::replace("aks.spot.evictionPolicy").or("Delete"),
        Field::replace("aks.spot.maxPrice").or(-1.0),
        live("aks.upgradeSettings.maxSurgePercentage"),
        live("aks.upgradeSettings.drainTimeoutMinutes").or(30),
        live("aks.upgradeSettings.nodeSoakMinutes").or(0),
        live("aks.upgradeSettings.undrainableNodeBehavior").or("Schedule"),
        Field::replace("aks.nodePublicIp.enabled").or(false),
        Field::replace("aks.nodePublicIp.prefixId"),
        Field::replace("aks.snapshotId"),
        Field::replace("aks.workloadRuntime").or("OCIContainer").note(unconfirmed),
        Field::replace("aks.messageOfTheDay"),
        Field::replace("aks.proximityPlacementGroupId"),
        Field::replace("aks.capacityReservationGroupId"),
        Field::replace("aks.hostGroupId"),
        Field::replace("aks.enableEncryptionAtHost").or(false),
        Field::replace("aks.enableUltraSsd").or(false),
        roll("aks.enableFips").or(false),
        Field::replace("aks.gpuInstanceProfile"),
        Field::replace("aks.gpuProfile.driver").or("Install"),
        Field::replace("aks.gpuProfile.nvidia.managementMode").or("Unmanaged").note(unconfirmed),
        Field::replace("aks.kubeletConfig"),
        Field::replace("aks.kubeletConfig.allowedUnsafeSysctls").compare(Compare::Set),
        Field::replace("aks.linuxOsConfig"),
        Field::replace("aks.windowsProfile.disableOutboundNat").or(false),
        live("aks.networkProfile.allowedHostPorts").compare(Compare::Set),
        live("aks.networkProfile.applicationSecurityGroups").compare(Compare::Set).server_filled(),
        Field::replace("aks.networkProfile.nodePublicIpTags").compare(Compare::Set),
        Field::replace("aks.networkProfile.dranet.mode").or("Unmanaged"),
        roll("aks.securityProfile.enableVtpm").or(false),
        roll("aks.securityProfile.enableSecureBoot").or(false),
        live("aks.securityProfile.sshAccess").or("LocalUser").note("A running node gets it when it is next reimaged."),
        Field::replace("aks.artifactStreamingProfile.enabled").or(false).note(unconfirmed),
        roll("aks.localDnsProfile").server_filled(),
    ])
});
