//! EKS's answers, and their translation into the portable model.

use std::{collections::BTreeMap, sync::Arc};

use nodegroup_group::{Error, Group, Json, Portable, Result, Spec, Status, Taint, Upgrade, decode};
use serde::Deserialize;

use crate::{
    Eks,
    block::{Block, Details, EksAmiType, EksLaunchTemplate, EksRemoteAccess, EksUpdateStrategy},
    id::GroupRef,
    owned,
    repair::EksNodeRepair,
    warm_pool::EksWarmPool,
};

#[derive(Deserialize)]
pub struct NodegroupAnswer<T> {
    pub nodegroup: T,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Created {
    pub nodegroup_arn: String,
}

/// Any field but the ARN, the status and the sizes may be absent or null.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Nodegroup {
    nodegroup_arn: String,
    nodegroup_name: String,
    cluster_name: String,
    status: String,
    scaling_config: ScalingConfig,
    version: Option<String>,
    release_version: Option<String>,
    created_at: Option<Json>,
    modified_at: Option<Json>,
    capacity_type: Option<Json>,
    instance_types: Option<Vec<String>>,
    subnets: Option<Vec<String>>,
    remote_access: Option<RemoteAccess>,
    ami_type: Option<EksAmiType>,
    node_role: Option<String>,
    labels: Option<BTreeMap<String, String>>,
    taints: Option<Vec<AnyTaint>>,
    tags: Option<BTreeMap<String, String>>,
    disk_size: Option<u32>,
    launch_template: Option<EksLaunchTemplate>,
    update_config: Option<UpdateConfig>,
    node_repair_config: Option<EksNodeRepair>,
    warm_pool_config: Option<EksWarmPool>,
    resources: Option<Resources>,
    health: Option<Health>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ScalingConfig {
    min_size: u32,
    max_size: u32,
    desired_size: u32,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RemoteAccess {
    ec2_ssh_key: Option<String>,
    source_security_groups: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct UpdateConfig {
    max_unavailable: Option<u32>,
    max_unavailable_percentage: Option<u32>,
    update_strategy: Option<EksUpdateStrategy>,
}

/// A taint whose effect may be newer than this provider.
#[derive(Deserialize)]
struct AnyTaint {
    key: Option<String>,
    value: Option<String>,
    effect: Option<Json>,
}

impl AnyTaint {
    fn known(self) -> Option<Taint> {
        Some(Taint { key: self.key?, value: self.value, effect: decode(&self.effect?).ok()? })
    }
}

/// The taint, unless the portable model cannot say it.
pub fn known_taint(taint: &Json) -> Option<Taint> {
    decode::<AnyTaint>(taint).ok()?.known()
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Resources {
    auto_scaling_groups: Option<Vec<Named>>,
}

#[derive(Deserialize)]
struct Named {
    name: String,
}

#[derive(Deserialize)]
struct Health {
    issues: Option<Vec<Issue>>,
}

/// A health issue of a group, or an error of an update.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Issue {
    #[serde(alias = "errorCode")]
    code: String,
    #[serde(alias = "errorMessage")]
    message: String,
    resource_ids: Option<Vec<String>>,
}

impl Issue {
    pub fn describe(&self) -> String {
        match self.resource_ids.as_deref().unwrap_or_default() {
            [] => format!("{}: {}", self.code, self.message),
            ids => format!("{}: {} ({})", self.code, self.message, ids.join(", ")),
        }
    }

    /// IAM's throttling, and the first use of the service-linked role in an account, both pass by themselves.
    fn is_passing(&self) -> bool {
        self.code == "IamThrottling" || self.code == "AccessDenied" && self.message.contains("service-linked role")
    }
}

#[derive(Deserialize)]
pub struct UpdateAnswer {
    pub update: Update,
}

#[derive(Deserialize)]
pub struct Update {
    pub id: String,
    pub status: String,
    pub errors: Option<Vec<Issue>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NodegroupNames {
    pub nodegroups: Vec<String>,
    pub next_token: Option<String>,
}

#[derive(Deserialize)]
pub struct ClusterAnswer {
    pub cluster: Cluster,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Cluster {
    pub arn: String,
    pub status: String,
    pub version: String,
    pub endpoint: Option<String>,
    pub certificate_authority: Option<Authority>,
    pub resources_vpc_config: VpcConfig,
    pub kubernetes_network_config: Option<NetworkConfig>,
    pub compute_config: Option<ComputeConfig>,
}

/// EKS Auto Mode.
#[derive(Deserialize)]
pub struct ComputeConfig {
    pub enabled: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VpcConfig {
    #[serde(default)]
    pub subnet_ids: Vec<String>,
    pub vpc_id: Option<String>,
    pub cluster_security_group_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct NetworkConfig {
    pub ip_family: Option<String>,
    pub service_ipv4_cidr: Option<String>,
    pub service_ipv6_cidr: Option<String>,
}

#[derive(Deserialize)]
pub struct Authority {
    pub data: Option<String>,
}

/// The API sends seconds since the epoch.
fn timestamp(value: Json) -> Option<String> {
    let time = match value.as_f64() {
        Some(seconds) => jiff::Timestamp::from_second(seconds as i64).ok()?,
        None => value.as_str()?.parse().ok()?,
    };
    Some(time.to_string())
}

fn status(word: &str) -> Status {
    match word {
        "CREATING" => Status::Creating,
        "ACTIVE" => Status::Active,
        "UPDATING" => Status::Updating,
        "DELETING" => Status::Deleting,
        "CREATE_FAILED" => Status::CreateFailed,
        "DELETE_FAILED" => Status::DeleteFailed,
        _ => Status::Degraded,
    }
}

/// Reads the record of a group.
pub fn group(record: Json) -> Result<Group<Eks>> {
    let wire: Nodegroup = decode(&record).map_err(|error| Error::refused(error).during("EKS's record of the group"))?;
    let update = wire.update_config.unwrap_or_default();
    let mut portable = Portable {
        name: Some(wire.nodegroup_name),
        instance_types: wire.instance_types.unwrap_or_default(),
        min_size: Some(wire.scaling_config.min_size),
        max_size: Some(wire.scaling_config.max_size),
        disk_size_gb: wire.disk_size.filter(|size| *size > 0 && wire.launch_template.is_none()),
        capacity_type: wire.capacity_type.and_then(|word| decode(&word).ok()),
        labels: wire.labels.unwrap_or_default(),
        taints: wire.taints.into_iter().flatten().filter_map(AnyTaint::known).collect(),
        tags: wire.tags.unwrap_or_default(),
        version: wire.version,
        auto_repair: Some(record["nodeRepairConfig"]["enabled"] == true),
        upgrade: Some(Upgrade {
            max_unavailable: update.max_unavailable,
            max_unavailable_percentage: update.max_unavailable_percentage,
            ..Upgrade::default()
        }),
        ..Portable::default()
    };
    owned::strip(&mut portable);
    let warm_pool = wire.warm_pool_config.filter(|pool| pool.is_enabled() && *pool != EksWarmPool::default());
    let remote_access = wire.remote_access.and_then(|access| {
        Some(EksRemoteAccess {
            ssh_key_name: access.ec2_ssh_key?,
            source_security_group_ids: access.source_security_groups.unwrap_or_default(),
            allow_from_anywhere: None,
        })
    });
    let node_role_name = wire.node_role.as_deref().and_then(|arn| arn.rsplit('/').next()).map(Into::into);
    let block = Block {
        cluster: wire.cluster_name,
        region: GroupRef::parse(&wire.nodegroup_arn).and_then(|id| id.cluster.region).map(|region| region.to_string()),
        node_role_arn: wire.node_role,
        subnet_ids: wire.subnets.unwrap_or_default(),
        ami_type: wire.ami_type,
        release_version: wire.release_version,
        launch_template: wire.launch_template,
        remote_access,
        update_strategy: update.update_strategy,
        node_repair: wire.node_repair_config.filter(|repair| !repair.is_empty()),
        warm_pool: warm_pool.map(EksWarmPool::tidied),
        ..Block::default()
    };
    let issues = wire.health.and_then(|health| health.issues).unwrap_or_default();
    let scaling_groups = wire.resources.and_then(|resources| resources.auto_scaling_groups).unwrap_or_default();
    let status = status(&wire.status);
    Ok(Group {
        spec: Spec { portable, block },
        size: wire.scaling_config.desired_size,
        status,
        cloud_status: wire.status,
        problems: issues.iter().map(Issue::describe).collect(),
        size_is_live: true,
        needs_second_delete: false,
        worth_retrying: status == Status::CreateFailed && !issues.is_empty() && issues.iter().all(Issue::is_passing),
        created_at: wire.created_at.and_then(timestamp),
        updated_at: wire.modified_at.and_then(timestamp),
        details: Details {
            arn: Some(wire.nodegroup_arn.clone()),
            auto_scaling_group_names: scaling_groups.into_iter().map(|group| group.name).collect(),
            node_role_name,
            generated_launch_template: None,
        },
        record: Arc::new(record),
        id: wire.nodegroup_arn,
    })
}
