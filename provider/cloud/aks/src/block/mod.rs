//! The `aks` block. Its comments are the documentation in the schema and the SDKs.

mod dns;
mod network;
mod node;
mod pool;

use nodegroup_group::{Taint, mark};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

pub use self::{dns::*, network::*, node::*, pool::*};

pub const SYSTEM: &str = "System";
pub const USER: &str = "User";
pub const LINUX: &str = "Linux";
pub const WINDOWS: &str = "Windows";
pub const UBUNTU: &str = "Ubuntu";
pub const MANAGED_DISK: &str = "Managed";

/// Makes the group an Azure AKS agent pool. Ids are Azure's resource ids, in any letter case.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Aks")]
pub struct Block {
    /// The cluster's id, `/subscriptions/S/resourceGroups/G/providers/Microsoft.ContainerService/managedClusters/C`.
    #[schemars(transform = mark::id)]
    pub cluster: String,
    /// Whether the pool is meant for the cluster's own pods. Defaults to `User`.
    pub mode: Option<AksMode>,
    /// The availability zones of the nodes, such as `1`. By default the nodes are in no particular zone.
    #[serde(default)]
    pub zones: Vec<String>,
    /// The subnet of the nodes. A new pool defaults to that of its cluster's System pool.
    #[schemars(transform = mark::id)]
    pub subnet_id: Option<String>,
    /// The subnet of the pods, where they have their own. A new pool defaults to that of its cluster's System pool.
    #[schemars(transform = mark::id)]
    pub pod_subnet_id: Option<String>,
    /// How pods get their addresses from `podSubnetId`. Defaults to `DynamicIndividual`.
    pub pod_ip_allocation_mode: Option<AksPodIpAllocationMode>,
    /// The operating system. Defaults to `Linux`, or to `Windows` for a Windows `osSku`.
    pub os_type: Option<AksOsType>,
    /// The node image's family. Defaults to `Ubuntu` on Linux, and to AKS's choice on Windows.
    pub os_sku: Option<AksOsSku>,
    /// The kind of root disk. AKS chooses `Ephemeral` where the VM size has room for it.
    pub os_disk_type: Option<AksOsDiskType>,
    /// The disk that holds images, `emptyDir` volumes and the kubelet's data. Defaults to `OS`.
    pub kubelet_disk_type: Option<AksKubeletDiskType>,
    /// The most pods on a node. The default depends on the cluster's network plugin.
    #[schemars(range(min = 10, max = 250))]
    pub max_pods: Option<u32>,
    /// What AKS and its autoscaler do with the machines that they take away. Defaults to `Delete`.
    pub scale_down_mode: Option<AksScaleDownMode>,
    /// The terms of Spot machines. Needs `capacityType: SPOT`.
    pub spot: Option<AksSpot>,
    /// How AKS rolls the nodes in place, beside `upgrade`.
    pub upgrade_settings: Option<AksUpgradeSettings>,
    /// A public address for each node.
    pub node_public_ip: Option<AksNodePublicIp>,
    /// The node pool snapshot that the nodes' image and version come from.
    #[schemars(transform = mark::id)]
    pub snapshot_id: Option<String>,
    /// The kind of workload that the nodes run. Defaults to `OCIContainer`.
    pub workload_runtime: Option<AksWorkloadRuntime>,
    /// What a Linux node shows at login, as plain text.
    #[schemars(transform = mark::verbatim)]
    pub message_of_the_day: Option<String>,
    /// The proximity placement group of the nodes.
    #[schemars(transform = mark::id)]
    pub proximity_placement_group_id: Option<String>,
    /// The capacity reservation group that the machines come from.
    #[schemars(transform = mark::id)]
    pub capacity_reservation_group_id: Option<String>,
    /// The dedicated host group that the machines run on.
    #[schemars(transform = mark::id)]
    pub host_group_id: Option<String>,
    /// Whether the host encrypts the temporary disk and the disks' caches.
    pub enable_encryption_at_host: Option<bool>,
    /// Whether the nodes can attach Ultra Disks.
    pub enable_ultra_ssd: Option<bool>,
    /// Whether the nodes run an image with FIPS 140 cryptography.
    pub enable_fips: Option<bool>,
    /// How each GPU is divided into instances.
    pub gpu_instance_profile: Option<AksGpuInstanceProfile>,
    /// What AKS installs for GPUs.
    pub gpu_profile: Option<AksGpuProfile>,
    /// Settings of the kubelet.
    pub kubelet_config: Option<AksKubeletConfig>,
    /// Settings of the Linux kernel.
    pub linux_os_config: Option<AksLinuxOsConfig>,
    /// Settings of Windows nodes.
    pub windows_profile: Option<AksWindowsProfile>,
    /// The nodes' ports, security groups and address tags.
    pub network_profile: Option<AksNetworkProfile>,
    /// Trusted Launch and SSH.
    pub security_profile: Option<AksSecurityProfile>,
    /// Streaming of container images.
    pub artifact_streaming_profile: Option<AksArtifactStreamingProfile>,
    /// A DNS cache on each node.
    pub local_dns_profile: Option<AksLocalDnsProfile>,
    /// The `maxPods` that a read pool's cluster gives unasked, which an import leaves out.
    #[serde(skip)]
    pub(crate) default_max_pods: Option<u32>,
}

impl Block {
    pub(crate) fn is_system(&self) -> bool {
        self.mode.as_ref().is_some_and(|mode| mode.0 == SYSTEM)
    }

    pub(crate) fn has_windows_image(&self) -> bool {
        self.os_sku.as_ref().is_some_and(|sku| sku.0.starts_with(WINDOWS))
    }

    pub(crate) fn is_windows(&self) -> bool {
        self.os_type.as_ref().map_or(self.has_windows_image(), |os| os.0 == WINDOWS)
    }

    /// The ids of other Azure resources, each with its input and the type of resource that it names.
    pub(crate) fn resource_ids(&mut self) -> Vec<(&'static str, &'static str, &mut String)> {
        let prefix = self.node_public_ip.as_mut().and_then(|public| public.prefix_id.as_mut());
        let single = [
            ("aks.subnetId", "subnets", self.subnet_id.as_mut()),
            ("aks.podSubnetId", "subnets", self.pod_subnet_id.as_mut()),
            ("aks.nodePublicIp.prefixId", "publicIPPrefixes", prefix),
            ("aks.snapshotId", "snapshots", self.snapshot_id.as_mut()),
            ("aks.proximityPlacementGroupId", "proximityPlacementGroups", self.proximity_placement_group_id.as_mut()),
            (
                "aks.capacityReservationGroupId",
                "capacityReservationGroups",
                self.capacity_reservation_group_id.as_mut(),
            ),
            ("aks.hostGroupId", "hostGroups", self.host_group_id.as_mut()),
        ];
        let groups = self.network_profile.iter_mut().flat_map(|network| &mut network.application_security_groups);
        let groups = groups.map(|id| ("aks.networkProfile.applicationSecurityGroups", "applicationSecurityGroups", id));
        single.into_iter().filter_map(|(input, kind, id)| Some((input, kind, id?))).chain(groups).collect()
    }
}

/// An Azure AKS agent pool, as it stands.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "AksDetails")]
pub struct Details {
    /// The image that the nodes have, or are being rolled to.
    pub node_image_version: Option<String>,
    /// The Kubernetes version in full, likewise.
    pub current_orchestrator_version: Option<String>,
    /// The resource group that holds the pool's scale set.
    pub node_resource_group: Option<String>,
    /// All the taints of the nodes, with the one that AKS adds to a Spot pool.
    pub effective_taints: Vec<Taint>,
}
