//! CreateNodegroup.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use uuid::Uuid;

use super::{
    Nodegroup, Status, Surroundings,
    config::{Config, RepairConfig, Sizes, Taint, UpdateConfig},
    machines::{Machines, TemplateReference},
    tags,
    warm_pool::WarmPool,
};
use crate::{
    cloud::StringMap,
    clouds::eks::{
        CLOUD,
        cluster::Cluster,
        ec2::network::Subnet,
        error::{Error, Result, require},
        iam::{Role, parse_role_arn},
        images::{CUSTOM, Version, default_ami_type},
    },
    engine::{Engine, Failure, OperationKind, now},
    syntax::matches_pattern,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CreateRequest {
    nodegroup_name: String,
    node_role: String,
    subnets: Vec<String>,
    scaling_config: Option<Sizes>,
    disk_size: Option<u32>,
    instance_types: Option<Vec<String>>,
    ami_type: Option<String>,
    capacity_type: Option<String>,
    version: Option<Version>,
    release_version: Option<String>,
    launch_template: Option<TemplateReference>,
    remote_access: Option<RemoteAccess>,
    labels: Option<StringMap>,
    taints: Option<Vec<Taint>>,
    tags: Option<StringMap>,
    update_config: Option<UpdateConfig>,
    node_repair_config: Option<RepairConfig>,
    warm_pool_config: Option<WarmPool>,
}

#[derive(Deserialize, Serialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct RemoteAccess {
    ec2_ssh_key: String,
    source_security_groups: Option<Vec<String>>,
}

/// Returns the new group's record.
pub fn start(
    request: CreateRequest,
    cluster: &mut Cluster,
    around: &Surroundings,
    engine: &mut Engine,
) -> Result<Value> {
    let name = &request.nodegroup_name;
    require!(name.len() <= 63, "nodeGroupName can't be longer than 63 characters!");
    require!(
        matches_pattern!(r"^[0-9A-Za-z][A-Za-z0-9_-]*$", name),
        "The nodegroup name parameter contains invalid characters. It must match ^[0-9A-Za-z][A-Za-z0-9\\-_]*"
    );
    cluster.require_active()?;
    let machines = request.machines(cluster, around)?;
    let config = request.config(&machines.ami_type)?;
    let subnets = request.subnets(cluster, around)?;
    let role = request.role(around)?;
    let capacity_type = request.capacity_type.as_deref().unwrap_or("ON_DEMAND");
    require!(["ON_DEMAND", "SPOT", "CAPACITY_BLOCK"].contains(&capacity_type), "Invalid capacityType {capacity_type}");
    require!(request.disk_size != Some(0), "diskSize must be greater than 0");
    if let Some(tags) = &request.tags {
        tags::check_sent(tags).map_err(Error::invalid_parameter)?;
    }
    check_room(cluster, name, around.settings.group_quota)?;

    let uuid = Uuid::new_v4();
    let arn = cluster.scope.eks_arn(&format!("nodegroup/{}/{name}/{uuid}", cluster.name));
    let operation = engine.start(CLOUD, &arn, OperationKind::Create, late_failure(&config, &subnets, role, around));
    let default_disk_size = if machines.ami_type.starts_with("WINDOWS") { 50 } else { 20 };
    let zones: BTreeSet<_> = subnets.iter().map(|subnet| subnet.zone.clone()).collect();
    let group = Nodegroup {
        name: name.clone(),
        arn,
        uuid,
        cluster_name: cluster.name.clone(),
        cluster_arn: cluster.arn(),
        node_role: role.arn.clone(),
        // Subnets are a set, so they do not come back in the order they were sent.
        subnets: request.subnets.into_iter().rev().collect(),
        zones: zones.into_iter().collect(),
        capacity_type: capacity_type.to_owned(),
        disk_size: machines.template.is_none().then_some(request.disk_size.unwrap_or(default_disk_size)),
        remote_access: request.remote_access,
        machines,
        config,
        tags: request.tags.unwrap_or_default(),
        status: Status::Creating,
        looks_active_until: 0.0,
        scaling: Default::default(),
        scaling_group_extra_tags: StringMap::new(),
        health_issue: None,
        updates: Vec::new(),
        overlay: Value::Null,
        is_hidden: false,
        created_at: operation.started_at,
        modified_at: operation.started_at,
    };
    let record = group.record();
    cluster.nodegroups.push(group);
    Ok(record)
}

impl CreateRequest {
    fn config(&self, ami_type: &str) -> Result<Config> {
        let sizes = self.scaling_config.unwrap_or(Sizes { min_size: 1, desired_size: 2, max_size: 2 });
        require!(sizes.min_size <= sizes.desired_size, "minSize can't be greater than desiredSize");
        require!(sizes.desired_size <= sizes.max_size, "desiredSize can't be greater than maxSize");
        let config = Config {
            sizes,
            labels: self.labels.clone().unwrap_or_default(),
            taints: self.taints.clone().unwrap_or_default(),
            update: self.update_config.clone().unwrap_or_default(),
            repair: self.node_repair_config.clone(),
            warm_pool: self.warm_pool_config.and_then(|pool| pool.merged_with(None)),
        };
        config.check(ami_type)?;
        Ok(config)
    }

    fn machines(&self, cluster: &Cluster, around: &Surroundings) -> Result<Machines> {
        let template = self.launch_template.as_ref().map(|reference| reference.resolve(around)).transpose()?;
        if template.is_some() {
            require!(self.disk_size.is_none(), "Disk size must be specified within the launch template.");
            require!(
                self.remote_access.is_none(),
                "Remote access configuration cannot be specified with a launch template."
            );
        }
        let version = self.version.unwrap_or(cluster.version);
        require!(
            (cluster.version.minor.saturating_sub(around.settings.version_skew)..=cluster.version.minor)
                .contains(&version.minor),
            "Nodegroup Kubernetes version {version} is not compatible with cluster version {}",
            cluster.version
        );
        let ami_type = if template.as_ref().is_some_and(|template| template.image_id.is_some()) {
            require!(self.ami_type.is_none(), "You cannot specify the field amiType when using custom AMIs.");
            CUSTOM
        } else {
            self.ami_type.as_deref().unwrap_or(default_ami_type(version))
        };
        let requested_types = self.instance_types.clone().unwrap_or_default();
        let machines =
            Machines { version, ami_type: ami_type.to_owned(), release: String::new(), requested_types, template };
        machines.settle(self.version, self.release_version.as_deref(), around)
    }

    fn subnets<'a>(&self, cluster: &Cluster, around: &Surroundings<'a>) -> Result<Vec<&'a Subnet>> {
        require!(!self.subnets.is_empty(), "Subnets are required");
        let find = |id: &String| {
            let subnet = around.ec2.network.subnets.get(id);
            let subnet =
                subnet.ok_or_else(|| Error::invalid_parameter(format!("The subnet ID '{id}' does not exist")))?;
            require!(subnet.vpc == cluster.vpc, "Subnets specified must belong to the VPC: {}", cluster.vpc);
            Ok(subnet)
        };
        self.subnets.iter().map(find).collect()
    }

    fn role<'a>(&self, around: &Surroundings<'a>) -> Result<&'a Role> {
        let arn = &self.node_role;
        let invalid = || Error::invalid_parameter(format!("The provided nodeRole {arn} is not a valid ARN"));
        let (account, name) = parse_role_arn(arn).ok_or_else(invalid)?;
        if account != around.iam.account {
            return Err(Error::new(403, "AccessDeniedException", "Cross-account pass role is not allowed."));
        }
        // A role that has not propagated cannot be told from one that does not exist.
        let visible_if_older = now() - around.settings.role_propagation_seconds;
        let role = around.iam.roles.get(&name.to_lowercase()).filter(|role| role.created_at <= visible_if_older);
        let role =
            role.ok_or_else(|| Error::invalid_parameter(format!("The role with name {name} cannot be found.")))?;
        let principal = if around.iam.partition == "aws-cn" { "ec2.amazonaws.com.cn" } else { "ec2.amazonaws.com" };
        require!(
            role.trusts(principal),
            "Following required service principals [{principal}] were not found in the trust relationships of \
             nodeRole {arn}"
        );
        Ok(role)
    }
}

fn check_room(cluster: &Cluster, name: &str, quota: usize) -> Result<()> {
    if cluster.nodegroups.iter().any(|group| group.name == name) {
        let message = format!("NodeGroup already exists with name {name} and cluster name {}", cluster.name);
        return Err(Error::in_use(message));
    }
    if cluster.nodegroups.len() >= quota {
        let message = format!("You have reached the limit of {quota} nodegroups for cluster {}", cluster.name);
        return Err(Error::new(400, "ResourceLimitExceededException", message));
    }
    Ok(())
}

/// The mistakes that EKS accepts, and that show only when the nodes fail to join.
fn late_failure(config: &Config, subnets: &[&Subnet], role: &Role, around: &Surroundings) -> Option<Failure> {
    let lacks_address =
        |subnet: &&&Subnet| !subnet.map_public_ip && around.ec2.network.routes_to_internet_gateway(subnet);
    if let Some(Subnet { id, .. }) = subnets.iter().find(lacks_address) {
        let message =
            format!("Subnet {id} does not automatically assign public IP addresses to instances launched into it.");
        return Some(Failure { code: "Ec2SubnetInvalidConfiguration".to_owned(), message });
    }
    let kubelet_refuses = config.labels.keys().any(|key| key.starts_with("node-role.kubernetes.io/"));
    let role_is_powerless = role.attached.is_empty() && role.inline.is_empty();
    (kubelet_refuses || role_is_powerless).then(|| Failure {
        code: "NodeCreationFailure".to_owned(),
        message: "Instances failed to join the kubernetes cluster".to_owned(),
    })
}
