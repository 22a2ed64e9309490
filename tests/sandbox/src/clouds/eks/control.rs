//! The control actions under `/_sandbox/eks/`.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Aws, CLOUD, Region, Scope,
    cluster::Cluster,
    ec2::{
        network::{RouteTable, Subnet},
        template_data::TemplateData,
    },
    error::{Error, Result},
    images::{Version, default_ami_type},
    nodegroups::{Delays, Nodegroup},
    seed,
    sts::Credentials,
};
use crate::{
    cloud::{ControlPlane, ControlResult},
    control::{parse_action, set},
    engine::{Engine, Failure, now},
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    PutCluster(ClusterChange),
    DeleteCluster { name: String },
    PutSubnet(Subnet),
    PutRouteTable(RouteTable),
    CreateLaunchTemplate { name: String, instance_type: Option<String>, image_id: Option<String> },
    AddLaunchTemplateVersion { id: String, instance_type: Option<String>, image_id: Option<String> },
    SetDefaultLaunchTemplateVersion { id: String, version: usize },
    UntagLaunchTemplate { id: String },
    Releases { version: Version },
    PublishRelease { version: Version },
    SetSsmLag { releases: usize },
    SetScalingDelays(Delays),
    SetRolePropagation { seconds: f64 },
    SetGroupQuota { groups: usize },
    SetPageSize { items: NonZeroUsize },
    SetHealth { id: String, code: Option<String>, message: String },
    SetVersionSkew { minors: u8 },
    OverlayRecord { id: String, fields: Value },
    HideGroup { id: String },
    Roles {},
    PutCredentials { access_key: String, secret_key: String, session_token: Option<String>, expires_in: Option<f64> },
    SetSessionLifetime { seconds: f64 },
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ClusterChange {
    name: String,
    version: Option<Version>,
    status: Option<String>,
    ip_family: Option<String>,
    auto_mode: Option<bool>,
    vpc: Option<String>,
    subnets: Option<Vec<String>>,
    endpoint: Option<String>,
    certificate_authority: Option<String>,
}

pub fn run(aws: &mut Aws, action: &str, mut arguments: Value, engine: &mut Engine) -> ControlResult {
    let mut take = |name: &str, default: &str| {
        let given = arguments.as_object_mut().and_then(|arguments| arguments.remove(name));
        serde_json::from_value(given.unwrap_or(json!(default))).map_err(|error| format!("{name}: {error}"))
    };
    let scope = Scope { account: take("account", seed::ACCOUNT)?, region: take("region", seed::REGION)? };
    apply(aws, &scope, parse_action(action, arguments)?, engine).map_err(|error| error.message)
}

fn apply(aws: &mut Aws, scope: &Scope, action: Action, engine: &mut Engine) -> Result<Value> {
    let region = aws.regions.entry(scope.clone()).or_default();
    let templates = &mut region.ec2.launch_templates;
    let data = TemplateData::new;
    match action {
        Action::PutCluster(change) => {
            return Ok(json!(put_cluster(region, scope, change, &aws.settings.control_plane)));
        }
        Action::DeleteCluster { name } => {
            let cluster =
                region.clusters.remove(&name).ok_or(Error::not_found(format!("no cluster is named {name}")))?;
            cluster.nodegroups.iter().for_each(|group| engine.forget(CLOUD, &group.arn));
        }
        Action::PutSubnet(subnet) => region.ec2.network.put_subnet(subnet),
        Action::PutRouteTable(table) => region.ec2.network.put_route_table(table),
        Action::CreateLaunchTemplate { name, instance_type, image_id } => {
            return Ok(json!(templates.create(&name, data(instance_type, image_id))?.id));
        }
        Action::AddLaunchTemplateVersion { id, instance_type, image_id } => {
            return Ok(json!(templates.find_mut(Some(&id), None)?.add_version(data(instance_type, image_id))));
        }
        Action::SetDefaultLaunchTemplateVersion { id, version } => {
            let template = templates.find_mut(Some(&id), None)?;
            template.default_version = template.resolve(&version.to_string())?.0;
        }
        Action::UntagLaunchTemplate { id } => templates.untag(&id)?,
        Action::Releases { version } => {
            return Ok(json!(aws.settings.releases.list(default_ami_type(version), version)));
        }
        Action::PublishRelease { version } => {
            aws.settings.releases.publish();
            return Ok(json!(aws.settings.releases.choose(default_ami_type(version), version, None)?));
        }
        Action::SetSsmLag { releases } => aws.settings.releases.ssm_lag = releases,
        Action::SetScalingDelays(delays) => aws.settings.delays = delays,
        Action::SetRolePropagation { seconds } => aws.settings.role_propagation_seconds = seconds,
        Action::SetGroupQuota { groups } => aws.settings.group_quota = groups,
        Action::SetPageSize { items } => aws.settings.paging.cap = Some(items.get()),
        Action::SetHealth { id, code, message } => {
            group(aws, &id)?.set_health(code.map(|code| Failure { code, message }))?;
        }
        Action::SetVersionSkew { minors } => aws.settings.version_skew = minors,
        Action::OverlayRecord { id, fields } => group(aws, &id)?.overlay = fields,
        Action::HideGroup { id } => group(aws, &id)?.is_hidden = true,
        Action::Roles {} => return Ok(aws.iam(scope).roles.values().map(|role| json!(role)).collect()),
        Action::PutCredentials { access_key, secret_key, session_token, expires_in } => {
            let expires_at = expires_in.map(|seconds| now() + seconds);
            let user = Credentials::of_user(&scope.account, &secret_key);
            aws.sts.credentials.insert(access_key, Credentials { session_token, expires_at, ..user });
        }
        Action::SetSessionLifetime { seconds } => aws.sts.longest_session_seconds = Some(seconds),
    }
    Ok(Value::Null)
}

fn group<'a>(aws: &'a mut Aws, id: &str) -> Result<&'a mut Nodegroup> {
    aws.nodegroup_mut(id).ok_or(Error::not_found(format!("no group has the id {id}")))
}

/// Returns the cluster's ARN. A region that has no network yet gets the seeded one.
fn put_cluster(region: &mut Region, scope: &Scope, change: ClusterChange, control_plane: &ControlPlane) -> String {
    if region.ec2.network.subnets.is_empty() {
        region.ec2.network = seed::demo_network(&scope.region);
    }
    let cluster =
        region.clusters.entry(change.name).or_insert_with_key(|name| Cluster::new(scope, name, control_plane));
    set(&mut cluster.version, change.version);
    set(&mut cluster.status, change.status);
    set(&mut cluster.ip_family, change.ip_family);
    set(&mut cluster.auto_mode, change.auto_mode);
    set(&mut cluster.vpc, change.vpc);
    set(&mut cluster.subnets, change.subnets);
    set(&mut cluster.endpoint, change.endpoint);
    set(&mut cluster.certificate_authority, change.certificate_authority);
    cluster.arn()
}
