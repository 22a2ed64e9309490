//! Azure: AKS agent pools behind Resource Manager, and the sources of their clients' tokens.

mod api;
mod catalogue;
mod cluster;
mod control;
mod entra;
mod error;
mod kubeconfig;
mod limits;
mod models;
mod operations;
mod pools;
mod route;

use serde_json::{Value, json};
use uuid::Uuid;

use self::{
    cluster::{Cluster, Place},
    control::ClusterChange,
    entra::{Entra, KUBERNETES_AUDIENCE, OBJECT_ID},
    error::Error,
    limits::RateLimits,
    operations::Operations,
    pools::{changes, machines},
    route::{Action, Route, SignIn},
};
use crate::{
    cloud::{Call, Cloud, ControlPlane, ControlResult, Group, GroupEdit, Machine, Refusal},
    engine::{Engine, Operation, OperationKind},
    tls::Identity,
    wire::{Reply, Request},
};

const CLOUD: &str = "aks";
const SUBSCRIPTION: &str = "00000000-0000-4000-8000-00000000a2e5";
/// Every subscription belongs to it.
const TENANT: &str = "7e4a4700-0000-4000-8000-000000000001";

pub struct Azure {
    /// What a new cluster names as its own.
    control_plane: ControlPlane,
    identity: Option<Identity>,
    entra: Entra,
    /// Wherever a cluster has been. Its subscription and resource group outlive it.
    places: Vec<Place>,
    clusters: Vec<Cluster>,
    operations: Operations,
    /// How many node images have been published since the start.
    image_release: u32,
    page_size: usize,
    rate_limits: Option<RateLimits>,
}

impl Azure {
    pub fn new(control_plane: ControlPlane, identity: Option<Identity>) -> Self {
        let mut azure = Self {
            control_plane,
            identity,
            entra: Entra::new(),
            places: Vec::new(),
            clusters: Vec::new(),
            operations: Operations::new(),
            image_release: 0,
            page_size: 100,
            rate_limits: None,
        };
        let [subscription, resource_group, name] = [SUBSCRIPTION, "shop", "demo"].map(str::to_owned);
        let demo = ClusterChange { subscription, resource_group, name, ..ClusterChange::default() };
        control::put_cluster(&mut azure, demo).expect("the seeded cluster is valid");
        azure
    }

    /// The cluster of the group with this id, and the pool's place in it.
    fn pool(&mut self, id: &str) -> Option<(&mut Cluster, usize)> {
        let (cluster, index) = self.locate(id)?;
        Some((&mut self.clusters[cluster], index))
    }

    fn locate(&self, id: &str) -> Option<(usize, usize)> {
        let (cluster_id, name) = id.split_once("/agentPools/")?;
        let cluster = self.clusters.iter().position(|cluster| cluster.place.id() == cluster_id)?;
        Some((cluster, self.clusters[cluster].position(name).ok()?))
    }

    /// A PUT is a create if its client means it as one, or if there is no such pool.
    fn name_of_put(&self, route: &Route, request: &Request) -> &'static str {
        let exists = self.position(route).is_ok_and(|index| self.clusters[index].position(&route.pool).is_ok());
        if exists && request.header("if-none-match").is_none() { "UpdateAgentPool" } else { "CreateAgentPool" }
    }
}

impl Cloud for Azure {
    fn name(&self) -> &'static str {
        CLOUD
    }

    fn recognize(&self, request: &Request) -> Option<Call> {
        if let Some(call) = SignIn::of(request) {
            return Some(Call { operation: format!("{call:?}"), write: false });
        }
        let route = Route::of(request)?;
        let operation = match route.action {
            Action::PutAgentPool => self.name_of_put(&route, request).to_owned(),
            action => format!("{action:?}"),
        };
        Some(Call { operation, write: route.action.is_write() })
    }

    fn handle(&mut self, call: &Call, request: &Request, engine: &mut Engine) -> Reply {
        let answer = match (SignIn::of(request), Route::of(request)) {
            (Some(sign_in), _) => self.entra.answer(sign_in, request).map(|body| Reply::json(200, &body)),
            (_, Some(route)) => self.answer(&call.operation, &route, request, engine),
            (None, None) => Ok(Reply::empty(404)),
        };
        answer.unwrap_or_else(Reply::from).with_header("x-ms-request-id", &Uuid::new_v4().to_string())
    }

    fn refuse(&self, request: &Request, refusal: Refusal) -> Reply {
        match Route::of(request) {
            Some(route) => {
                error::injected(refusal, Error::forbidden(OBJECT_ID, &route.action.permission(), &request.path))
            }
            None => error::injected_at_sign_in(refusal),
        }
    }

    fn finish(&mut self, operation: &Operation, engine: &mut Engine) {
        self.operations.finish(operation);
        if operation.kind == OperationKind::Delete && operation.failure.is_none() {
            self.remove_group(&operation.group);
            engine.forget(CLOUD, &operation.group);
        } else if let Some((cluster, index)) = self.pool(&operation.group) {
            cluster.pools[index].finish(operation, engine);
        }
    }

    fn groups(&self) -> Vec<Group> {
        let mut groups = Vec::new();
        for cluster in &self.clusters {
            let pools = cluster.pools.iter().filter(|pool| !pool.is_scenery);
            groups.extend(pools.map(|pool| pool.neutral_view(cluster.shows_etags)));
        }
        groups
    }

    fn autoscale(&mut self, id: &str, size: u32) {
        if let Some((cluster, index)) = self.pool(id) {
            cluster.pools[index].set("count", json!(size));
        }
    }

    fn edit_group(&mut self, id: &str, edit: GroupEdit) {
        if let Some((cluster, index)) = self.pool(id) {
            cluster.pools[index].edit(edit);
        }
    }

    fn start_delete(&mut self, id: &str, engine: &mut Engine) -> ControlResult<()> {
        let Some((cluster, index)) = self.pool(id) else { return Ok(()) };
        changes::delete(cluster, index, engine).map_err(control::reason)?;
        let delete = cluster.pools[index].operation.as_ref().map(|operation| operation.id);
        self.operations.cancel(id, delete);
        Ok(())
    }

    fn remove_group(&mut self, id: &str) {
        self.operations.cancel(id, None);
        if let Some((cluster, index)) = self.pool(id) {
            cluster.pools.remove(index);
        }
    }

    fn control(&mut self, action: &str, arguments: Value, engine: &mut Engine) -> ControlResult {
        control::run(self, action, arguments, engine)
    }

    fn advertise(&mut self, control_plane: &ControlPlane) {
        self.control_plane = control_plane.clone();
        self.clusters.iter_mut().for_each(|cluster| cluster.control_plane = control_plane.clone());
    }

    /// With Entra ID, its token for AKS's own audience. Without, the token of the kubeconfig.
    fn accepts_kubernetes_token(&self, token: &str) -> bool {
        let holder = self.entra.holder(token);
        let is_from_entra =
            holder.is_ok_and(|(holder, audience)| holder.tenant == TENANT && audience == KUBERNETES_AUDIENCE);
        self.clusters.iter().any(|cluster| if cluster.entra { is_from_entra } else { cluster.token == token })
    }

    fn provider_id(&self, group: &Group, _zone: &str, node: &str) -> String {
        let found = self.locate(&group.id);
        found
            .map(|(cluster, pool)| machines::provider_id(&self.clusters[cluster].pools[pool], node))
            .unwrap_or_default()
    }

    fn machine(&self, group: &Group) -> Option<Machine> {
        catalogue::vm_size(group.instance_types.first()?).map(|size| size.machine)
    }
}
