//! The inputs. Their comments are the documentation in the schema and the SDKs.

use std::collections::BTreeMap;

use nodegroup_group::mark;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{
    kubelet::EksKubelet,
    volumes::{EksRootVolume, EksVolume},
};
use crate::block::Block;

/// The path of each setting.
pub const PATHS: [&str; 14] = [
    "eks.rootVolume",
    "eks.volumes",
    "eks.metadataOptions",
    "eks.securityGroupIds",
    "eks.attachClusterSecurityGroup",
    "eks.instanceTags",
    "eks.kubelet",
    "eks.userData",
    "eks.imageId",
    "eks.imageFamily",
    "eks.detailedMonitoring",
    "eks.placementGroup",
    "eks.capacityReservation",
    "eks.efa",
];

// It has no `Debug`, since the user data is a secret.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct NodeSettings {
    /// The disk whose size is `diskSizeGb`. On Bottlerocket that is the data volume, and the OS volume is encrypted
    /// like it. An empty object gives an encrypted gp3 disk.
    pub root_volume: Option<EksRootVolume>,
    /// Further EBS volumes, which are deleted with their instance. They are neither formatted nor mounted.
    #[serde(default)]
    pub volumes: Vec<EksVolume>,
    /// Who can reach the instance metadata service. An empty object gives IMDSv2 with one hop.
    pub metadata_options: Option<EksMetadataOptions>,
    /// The nodes' security groups, beside the cluster's.
    #[serde(default)]
    #[schemars(transform = mark::id)]
    pub security_group_ids: Vec<String>,
    /// Set it to false to give the nodes only `securityGroupIds`, which must then let them reach the control plane.
    pub attach_cluster_security_group: Option<bool>,
    /// The tags of the instances, and of the volumes and network interfaces that they are launched with. In a
    /// generated launch template they default to `tags`. An empty map gives none.
    pub instance_tags: Option<BTreeMap<String, String>>,
    /// Settings of the kubelet. On Amazon Linux 2023 and Bottlerocket they need no `imageId`.
    pub kubelet: Option<EksKubelet>,
    /// What a node runs or reads before it joins, merged with what `kubelet` and EKS need. On Amazon Linux it is a
    /// script, a cloud-config, a NodeConfig or a MIME document; on Bottlerocket TOML; on Windows PowerShell.
    #[schemars(transform = mark::secret)]
    pub user_data: Option<String>,
    /// Your own AMI, in place of `amiType`, `releaseVersion` and `version`. It needs `imageFamily`.
    #[schemars(transform = mark::id)]
    pub image_id: Option<String>,
    /// What `imageId` is built from, which decides how its nodes are told to join the cluster.
    pub image_family: Option<EksImageFamily>,
    /// Whether EC2 sends metrics to CloudWatch every minute, which is billed.
    pub detailed_monitoring: Option<bool>,
    /// The name of an EC2 placement group. One with the strategy `cluster` needs subnets in one zone.
    pub placement_group: Option<String>,
    /// The reserved capacity that the instances use.
    pub capacity_reservation: Option<EksCapacityReservation>,
    /// Whether each network card gets an Elastic Fabric Adapter. Pods need the EFA device plugin to use them.
    pub efa: Option<bool>,
    /// No input: whether a setting is not known yet, and so counts as given.
    #[serde(skip)]
    pub(crate) has_unknowns: bool,
    /// No input: the fields of the group's template that no input covers.
    #[serde(skip)]
    pub(crate) unmodelled: Vec<String>,
}

/// Who can reach the instance metadata service.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksMetadataOptions {
    /// Whether a request needs a token. Defaults to `required`.
    pub http_tokens: Option<EksHttpTokens>,
    /// How many network hops a token travels. The default of 1 keeps the node's role from pods that are not on the
    /// host network, and 2 lets them use it.
    #[schemars(range(min = 1, max = 64))]
    pub hop_limit: Option<u32>,
}

/// Whether a request to the instance metadata service needs a token.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum EksHttpTokens {
    /// Only IMDSv2 is served.
    Required,
    /// IMDSv1 is served too.
    Optional,
}

/// What a custom AMI is built from.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
pub enum EksImageFamily {
    /// EKS's Amazon Linux 2023, or another image that runs nodeadm.
    Al2023,
    /// Bottlerocket.
    Bottlerocket,
    /// EKS's Windows Server.
    Windows,
    /// Anything else. `userData` is sent as it is, and must join the node to the cluster.
    Custom,
}

/// The reserved capacity that instances use. Give one of the three.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksCapacityReservation {
    /// The id of a reservation, or of a Capacity Block under `capacityType: CAPACITY_BLOCK`.
    #[schemars(transform = mark::id)]
    pub id: Option<String>,
    /// The ARN of a resource group of reservations.
    #[schemars(transform = mark::id)]
    pub resource_group_arn: Option<String>,
    /// Whether open reservations are used.
    pub preference: Option<EksReservationPreference>,
}

/// Whether instances use open capacity reservations.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum EksReservationPreference {
    /// Where one fits.
    Open,
    /// Never.
    None,
    /// Always, so that no instance is launched without one.
    CapacityReservationsOnly,
}

/// The kind of operating system, which decides the disks' names and the form of the user data.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Al2023,
    Al2,
    Bottlerocket,
    Windows,
    Custom,
}

impl Family {
    pub fn of_ami_type(ami_type: &str) -> Self {
        match ami_type.split('_').next() {
            Some("AL2") => Self::Al2,
            Some("BOTTLEROCKET") => Self::Bottlerocket,
            Some("WINDOWS") => Self::Windows,
            _ => Self::Al2023,
        }
    }
}

impl Block {
    /// The family that the block names, if it names an image.
    pub(crate) fn family(&self) -> Option<Family> {
        if self.node.image_id.is_none() {
            return self.ami_type().map(Family::of_ami_type);
        }
        Some(match self.node.image_family {
            Some(EksImageFamily::Al2023) => Family::Al2023,
            Some(EksImageFamily::Bottlerocket) => Family::Bottlerocket,
            Some(EksImageFamily::Windows) => Family::Windows,
            Some(EksImageFamily::Custom) | None => Family::Custom,
        })
    }
}
