//! The `eks` block. Its comments are the documentation in the schema and the SDKs.

use nodegroup_group::mark;
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use crate::{
    image,
    node::{EksGeneratedLaunchTemplate, NodeSettings},
    repair::EksNodeRepair,
    role_settings::EksNodeRole,
    warm_pool::EksWarmPool,
};

/// Makes the group an AWS EKS managed node group.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "Eks")]
pub struct Block {
    /// The cluster's ARN or name. The ARN is safer: it fixes the region, and the account is checked against it.
    #[schemars(transform = mark::id)]
    pub cluster: String,
    /// The cluster's region. Defaults to the ARN's, or else to the provider's.
    pub region: Option<String>,
    /// The ARN of the nodes' IAM role. By default a role is created with the three policies that nodes need,
    /// and deleted after the group.
    #[schemars(transform = mark::id)]
    pub node_role_arn: Option<String>,
    /// The boundary, further policies and tags of that generated role.
    pub node_role: Option<EksNodeRole>,
    /// The subnets of the nodes. Defaults to the cluster's own private subnets, or else to those of its VPC.
    #[serde(default)]
    #[schemars(transform = mark::id)]
    pub subnet_ids: Vec<String>,
    /// Chooses subnets from the cluster's VPC when the group is created, in place of `subnetIds`.
    pub subnet_selection: Option<EksSubnetSelection>,
    /// The machine image. Defaults to the Amazon Linux 2023 image for the architecture and accelerator of the
    /// instance types. Leave it out if `imageId` or the launch template names an AMI.
    pub ami_type: Option<EksAmiType>,
    /// The release of the machine image, such as `1.33.3-20250819`. `latest` is looked up in every run, and the nodes
    /// are upgraded when it has moved. By default the group keeps its release, and each roll takes the newest.
    pub release_version: Option<String>,
    /// An EC2 launch template of your own, in place of the one that node settings such as `rootVolume` generate.
    pub launch_template: Option<EksLaunchTemplate>,
    /// SSH access to the nodes.
    pub remote_access: Option<EksRemoteAccess>,
    /// Whether a roll launches new nodes before it removes old ones. Defaults to `DEFAULT`, which does.
    pub update_strategy: Option<EksUpdateStrategy>,
    /// The limits and exceptions of `autoRepair`. Left out, the group keeps those that it has, and so does a
    /// successor. An empty object removes them.
    pub node_repair: Option<EksNodeRepair>,
    /// Instances that have booted already, so that the group grows faster. Left out, the group keeps the pool that
    /// it has, and so does a successor. `enabled: false` removes it.
    pub warm_pool: Option<EksWarmPool>,
    #[serde(flatten)]
    pub node: NodeSettings,
    /// No input: the template that holds `node`, once it has a name. State has it, since [`Details`] repeats it.
    #[schemars(skip)]
    pub(crate) generated_launch_template: Option<EksGeneratedLaunchTemplate>,
    /// No input: the version that a prepared successor gets if EKS refuses its own.
    #[serde(skip)]
    pub(crate) fallback_version: Option<String>,
    /// No input: whether the number of the launch template's version was looked up for an alias.
    #[serde(skip)]
    pub(crate) follows_alias: bool,
    /// No input: whether the release was looked up for `latest`.
    #[serde(skip)]
    pub(crate) follows_latest: bool,
}

impl Block {
    pub(crate) fn ami_type(&self) -> Option<&str> {
        self.ami_type.as_ref().map(|ami_type| ami_type.0.as_str())
    }

    /// Whether the launch template names the AMI, so that EKS knows neither version nor release.
    pub(crate) fn has_custom_image(&self) -> bool {
        self.ami_type() == Some(image::CUSTOM) || self.node.image_id.is_some()
    }
}

/// An AWS EKS managed node group, as it stands.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[schemars(rename = "EksDetails")]
pub struct Details {
    /// The group's ARN.
    pub arn: Option<String>,
    /// The names of the Auto Scaling groups behind it.
    pub auto_scaling_group_names: Vec<String>,
    /// The name of the nodes' IAM role, for attaching policies to it.
    pub node_role_name: Option<String>,
    /// The launch template that was generated for the node settings, if the group has any.
    pub generated_launch_template: Option<EksGeneratedLaunchTemplate>,
}

/// A kind of EKS machine image. Kinds that AWS adds later are accepted as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = |schema: &mut Schema| mark::known_values(schema, &image::AMI_TYPES))]
pub struct EksAmiType(pub String);

/// Chooses subnets from the cluster's VPC.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct EksSubnetSelection {
    /// The kind of subnet. Defaults to `PRIVATE`, unless `groupName` is given.
    #[serde(rename = "type")]
    pub kind: Option<EksSubnetType>,
    /// The subnets' `aws-cdk:subnet-name` tag, in place of `type`.
    pub group_name: Option<String>,
    /// Keeps only the subnets in these zones. Each zone must have one.
    pub availability_zones: Vec<String>,
    /// Keeps only one subnet in each zone.
    pub one_per_az: Option<bool>,
}

/// How a subnet reaches the internet.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum EksSubnetType {
    /// Outwards only, through a NAT or transit gateway.
    Private,
    /// Directly, through an internet gateway.
    Public,
    /// Not at all.
    Isolated,
}

/// An EC2 launch template, by id or by name.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct EksLaunchTemplate {
    /// The template's id.
    #[schemars(transform = mark::id)]
    pub id: Option<String>,
    /// The template's name, in place of its id.
    pub name: Option<String>,
    /// A version number, `$Latest` or `$Default` (the default). An alias is looked up in every run, and the
    /// nodes roll when it has moved.
    pub version: Option<String>,
}

/// SSH access to the nodes.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksRemoteAccess {
    /// The name of the EC2 key pair.
    pub ssh_key_name: String,
    /// The security groups that may connect. With node settings, admit port 22 in one of `securityGroupIds` instead.
    #[serde(default)]
    #[schemars(transform = mark::id)]
    pub source_security_group_ids: Vec<String>,
    /// Must be true if there is no security group and no node setting, since AWS then opens SSH to the whole internet.
    pub allow_from_anywhere: Option<bool>,
}

/// The order of a roll. `DEFAULT` launches new nodes first, so capacity never drops. `MINIMAL` terminates old nodes
/// first, so no extra machines are needed. Orders that AWS adds later are accepted as text.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = |schema: &mut Schema| mark::known_values(schema, &["DEFAULT", "MINIMAL"]))]
pub struct EksUpdateStrategy(pub String);
