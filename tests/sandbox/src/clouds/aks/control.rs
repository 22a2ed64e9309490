//! The actions under `/_sandbox/aks/`.

use std::num::NonZeroUsize;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Azure, CLOUD, catalogue,
    cluster::{Cluster, Network, Place, Shortage},
    error::Error,
    limits::RateLimits,
    models,
    pools::{Pool, put},
};
use crate::{
    cloud::ControlResult,
    control::{parse_action, set},
    engine::Engine,
};

#[derive(Deserialize)]
#[serde(rename_all = "snake_case", deny_unknown_fields)]
enum Action {
    PutCluster(Box<ClusterChange>),
    DeleteCluster { id: String },
    PutPool { cluster: String, name: String, properties: Value },
    PutRecordedPool { cluster: String, name: String, properties: Value },
    AutoUpgrade { id: String },
    Reconcile { id: String },
    PutCredentials(Credentials),
    IssueToken { client_id: String, resource: String },
    PublishImage {},
    SetPageSize { items: NonZeroUsize },
    EnforceRateLimits {},
    SupersedeOperations { every: usize },
}

#[derive(Default, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ClusterChange {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
    pub location: Option<String>,
    pub version: Option<String>,
    pub current_version: Option<String>,
    pub state: Option<String>,
    pub stopped: Option<bool>,
    pub entra: Option<bool>,
    pub private: Option<bool>,
    pub etags: Option<bool>,
    pub auto_provisioning: Option<bool>,
    pub network: Option<Network>,
    pub shortage: Option<Shortage>,
    pub system_pool: Option<bool>,
    pub subnet: Option<String>,
    pub endpoint: Option<String>,
    pub certificate_authority: Option<String>,
    pub token: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Credentials {
    client_id: String,
    tenant: Option<String>,
    secret: Option<String>,
    federated_token: Option<String>,
    expired: Option<bool>,
    token_seconds: Option<u32>,
    denied: Option<Vec<String>>,
}

pub fn reason(error: Error) -> String {
    error.body.to_string()
}

pub fn run(azure: &mut Azure, action: &str, arguments: Value, engine: &mut Engine) -> ControlResult {
    let release = azure.image_release;
    match parse_action(action, arguments)? {
        Action::PutCluster(change) => return put_cluster(azure, *change).map(Value::from),
        Action::DeleteCluster { id } => {
            for pool in std::mem::take(&mut cluster(azure, &id)?.pools) {
                azure.operations.cancel(&pool.id(), None);
                engine.forget(CLOUD, &pool.id());
            }
            azure.clusters.retain(|cluster| cluster.place.id() != id);
        }
        Action::PutPool { cluster: id, name, properties } => {
            let cluster = cluster(azure, &id)?;
            let mut sent = models::read(json!({"properties": properties}), "AgentPool", "pool").map_err(reason)?;
            let mut pool = put::draft(cluster, &name, sent["properties"].take(), release).map_err(reason)?;
            check_free(cluster, &name)?;
            pool.reconcile(engine).map_err(reason)?;
            return Ok(add(cluster, pool));
        }
        Action::PutRecordedPool { cluster: id, name, properties } => {
            let cluster = cluster(azure, &id)?;
            check_free(cluster, &name)?;
            let pool = Pool::new(&cluster.place, &name, properties);
            pool.resize(pool.count(), engine);
            return Ok(add(cluster, pool));
        }
        Action::AutoUpgrade { id } => {
            let (cluster, index) = azure.pool(&id).ok_or(format!("no group has the id {id}"))?;
            let pool = &mut cluster.pools[index];
            pool.set("orchestratorVersion", json!(cluster.version));
            pool.set("currentOrchestratorVersion", json!(cluster.current_version));
            pool.set("nodeImageVersion", json!(catalogue::image(&pool.properties, release)));
            engine.roll(CLOUD, &id);
        }
        Action::Reconcile { id } => {
            let (cluster, index) = azure.pool(&id).ok_or(format!("no group has the id {id}"))?;
            cluster.pools[index].reconcile(engine).map_err(reason)?;
        }
        Action::PutCredentials(change) => {
            let application = azure.entra.applications.entry(change.client_id).or_default();
            set(&mut application.tenant, change.tenant);
            set(&mut application.secret, change.secret);
            set(&mut application.federated_token, change.federated_token);
            set(&mut application.expired, change.expired);
            set(&mut application.token_seconds, change.token_seconds);
            set(&mut application.denied, change.denied);
        }
        Action::IssueToken { client_id, resource } => {
            return azure.entra.issue(&client_id, &resource).map(|(token, _)| json!(token)).map_err(reason);
        }
        Action::PublishImage {} => azure.image_release += 1,
        Action::SetPageSize { items } => azure.page_size = items.get(),
        Action::EnforceRateLimits {} => azure.rate_limits = Some(RateLimits::default()),
        Action::SupersedeOperations { every } => azure.operations.supersede_every = every,
    }
    Ok(Value::Null)
}

fn cluster<'a>(azure: &'a mut Azure, id: &str) -> ControlResult<&'a mut Cluster> {
    azure.clusters.iter_mut().find(|cluster| cluster.place.id() == id).ok_or(format!("no cluster has the id {id}"))
}

fn check_free(cluster: &Cluster, name: &str) -> ControlResult<()> {
    if cluster.position(name).is_ok() { Err(format!("the cluster has a pool named {name}")) } else { Ok(()) }
}

fn add(cluster: &mut Cluster, pool: Pool) -> Value {
    let id = pool.id();
    cluster.pools.push(pool);
    json!(id)
}

/// Returns the cluster's id.
pub fn put_cluster(azure: &mut Azure, change: ClusterChange) -> ControlResult<String> {
    let ClusterChange { subscription, resource_group, name, location, .. } = change;
    let place = Place { subscription, resource_group, name, location: location.unwrap_or("westeurope".to_owned()) };
    let (id, release) = (place.id(), azure.image_release);
    let is_new = cluster(azure, &id).is_err();
    if is_new {
        azure.places.push(place.clone());
        azure.clusters.push(Cluster::new(place, azure.control_plane.clone()));
    }
    let cluster = cluster(azure, &id)?;
    if let Some(version) = change.version {
        let offered = catalogue::offered(&version).map(str::to_owned);
        cluster.current_version = change.current_version.or(offered).unwrap_or(version.clone());
        cluster.version = version;
    }
    set(&mut cluster.state, change.state);
    set(&mut cluster.stopped, change.stopped);
    set(&mut cluster.entra, change.entra);
    set(&mut cluster.private, change.private);
    set(&mut cluster.shows_etags, change.etags);
    set(&mut cluster.auto_provisioning, change.auto_provisioning);
    set(&mut cluster.network, change.network);
    set(&mut cluster.shortage, change.shortage);
    set(&mut cluster.control_plane.endpoint, change.endpoint);
    set(&mut cluster.control_plane.certificate_authority, change.certificate_authority);
    set(&mut cluster.token, change.token);

    if change.system_pool == Some(false) {
        cluster.pools.retain(|pool| !pool.is_scenery);
    } else if is_new {
        let sent = json!({"mode": "System", "vmSize": "Standard_D4s_v5", "count": 2});
        let mut pool = put::draft(cluster, "system", sent, release).map_err(reason)?;
        pool.is_scenery = true;
        pool.set("provisioningState", json!("Succeeded"));
        cluster.pools.push(pool);
    }
    if let Some(subnet) = change.subnet {
        cluster.pools.first_mut().ok_or("the cluster has no pool to hold a subnet")?.set("vnetSubnetID", json!(subnet));
    }
    Ok(id)
}
