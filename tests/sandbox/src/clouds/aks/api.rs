//! Resource Manager: the checks of its gateway, and the calls that it passes on to AKS.

use serde_json::{Value, json};

use super::{
    Azure, TENANT, catalogue,
    cluster::Cluster,
    entra::{OBJECT_ID, bearer},
    error::{Error, Result},
    models,
    pools::{changes, machines, put},
    route::{Action, Route, WRITES},
};
use crate::{
    engine::Engine,
    syntax::matches_pattern,
    wire::{Reply, Request},
};

const AUDIENCES: [&str; 4] = [
    "https://management.azure.com",
    "https://management.core.windows.net",
    "https://management.usgovcloudapi.net",
    "https://management.chinacloudapi.cn",
];

impl Azure {
    /// `call` is the request's name in the log.
    pub(super) fn answer(
        &mut self,
        call: &str,
        route: &Route,
        request: &Request,
        engine: &mut Engine,
    ) -> Result<Reply> {
        let denied = self.pass_gateway(call, route, request)?;
        if let Some(limits) = &mut self.rate_limits {
            limits.admit(route)?;
        }
        match route.action {
            Action::GetOperationStatus => self.operations.status(route, request),
            Action::GetOperationResult => self.operations.result(route, request),
            Action::ListManagedClusters => {
                let found =
                    self.clusters.iter().filter(|it| it.place.is_in(&route.subscription, &route.resource_group));
                Ok(self.page(found.map(Cluster::view).collect(), request))
            }
            Action::ListVmSizes => Ok(Reply::json(200, &catalogue::vm_sizes())),
            Action::ListPermissions => {
                let denied = WRITES.iter().filter(|(name, _)| denied.iter().any(|call| call == name));
                let not_actions: Vec<_> = denied.map(|(_, action)| action.permission()).collect();
                Ok(Reply::json(200, &json!({"value": [{"actions": ["*"], "notActions": not_actions}]})))
            }
            action if action.is_write() => self.write(route, request, engine),
            _ => self.read(route, request, engine),
        }
    }

    /// Returns the calls that the client may not make.
    fn pass_gateway(&self, call: &str, route: &Route, request: &Request) -> Result<Vec<String>> {
        let has_length = ["content-length", "transfer-encoding"].iter().any(|name| request.header(name).is_some());
        if request.method == "POST" && !has_length {
            return Err(Error::gateway(411, "LengthRequired", "The request must be chunked or have a content length."));
        }
        let version = request.query_value("api-version");
        let missing = "The api-version query parameter (?api-version=) is required for all requests.";
        let version = version.ok_or(Error::gateway(400, "MissingApiVersionParameter", missing))?;
        if !matches_pattern!(r"^20\d\d-\d\d-\d\d(-preview)?$", &version) {
            let message = format!("The api-version '{version}' is invalid.");
            return Err(Error::gateway(400, "InvalidApiVersionParameter", message));
        }

        let missing = "Authentication failed. The 'Authorization' header is missing.";
        let token = bearer(request).ok_or(Error::gateway(401, "AuthenticationFailed", missing))?;
        let (application, audience) = self.entra.holder(token)?;
        let is_sandbox = matches_pattern!(r"^https?://(127\.0\.0\.1|localhost):\d+/?$", audience);
        if !is_sandbox && !AUDIENCES.contains(&audience.trim_end_matches('/')) {
            let message = format!("The access token has been obtained for wrong audience or resource '{audience}'.");
            return Err(Error::gateway(401, "InvalidAuthenticationTokenAudience", message));
        }
        let (subscription, group) = (&route.subscription, &route.resource_group);
        if !self.places.iter().any(|place| place.is_in(subscription, "")) {
            let message = format!("The subscription '{subscription}' could not be found.");
            return Err(Error::gateway(404, "SubscriptionNotFound", message));
        }
        if application.tenant != TENANT {
            let message = format!("The access token is from the wrong issuer. It must match the tenant '{TENANT}'.");
            return Err(Error::gateway(401, "InvalidAuthenticationTokenTenant", message));
        }
        if application.denied.iter().any(|denied| denied == call) {
            return Err(Error::forbidden(OBJECT_ID, &route.action.permission(), &request.path));
        }
        if !self.places.iter().any(|place| place.is_in(subscription, group)) {
            let message = format!("Resource group '{group}' could not be found.");
            return Err(Error::gateway(404, "ResourceGroupNotFound", message));
        }
        Ok(application.denied.clone())
    }

    pub(super) fn position(&self, route: &Route) -> Result<usize> {
        let Route { subscription, resource_group: group, cluster: name, .. } = route;
        let is_it = |it: &Cluster| it.place.is_in(subscription, group) && it.place.name.eq_ignore_ascii_case(name);
        self.clusters.iter().position(is_it).ok_or_else(|| {
            let cluster = format!("Microsoft.ContainerService/managedClusters/{name}");
            if route.action != Action::GetManagedCluster {
                let message = format!(
                    "Failed to perform the action, because the parent resource '{cluster}' could not be found."
                );
                return Error::gateway(404, "ParentResourceNotFound", message);
            }
            let message = format!(
                "The Resource '{cluster}' under resource group '{group}' was not found. For more details please go to \
                 https://aka.ms/ARMResourceNotFoundFix"
            );
            Error::gateway(404, "ResourceNotFound", message)
        })
    }

    fn read(&self, route: &Route, request: &Request, engine: &Engine) -> Result<Reply> {
        let cluster = &self.clusters[self.position(route)?];
        let pool = || cluster.position(&route.pool).map(|index| &cluster.pools[index]);
        let body = match route.action {
            Action::GetManagedCluster => cluster.view(),
            Action::ListClusterUserCredentials => cluster.user_credentials(self.identity.as_ref()),
            Action::GetAvailableVersions => cluster.available_versions(),
            Action::ListAgentPools => self.page_of_pools(cluster, request),
            Action::GetUpgradeProfile => pool()?.upgrade_profile(cluster, self.image_release),
            Action::ListMachines => return Ok(self.page(machines::list(pool()?, engine), request)),
            Action::GetMachine => machines::get(pool()?, &route.last, engine)?,
            _ => pool()?.view(cluster.shows_etags),
        };
        Ok(Reply::json(200, &body))
    }

    /// Every page that has a pool names a next one, so the last is empty.
    fn page_of_pools(&self, cluster: &Cluster, request: &Request) -> Value {
        let later = cluster.pools.iter().filter(|pool| pool.serial as usize > skip_token(request));
        let pools: Vec<_> = later.take(self.page_size).collect();
        let mut page = json!({"value": pools.iter().map(|pool| pool.view(cluster.shows_etags)).collect::<Value>()});
        if let Some(last) = pools.last() {
            page["nextLink"] = next_link(request, last.serial as usize);
        }
        page
    }

    fn page(&self, items: Vec<Value>, request: &Request) -> Reply {
        let (start, total) = (skip_token(request), items.len());
        let mut page = json!({"value": items.into_iter().skip(start).take(self.page_size).collect::<Value>()});
        if start.saturating_add(self.page_size) < total {
            page["nextLink"] = next_link(request, start + self.page_size);
        }
        Reply::json(200, &page)
    }

    fn write(&mut self, route: &Route, request: &Request, engine: &mut Engine) -> Result<Reply> {
        let position = self.position(route)?;
        let (cluster, release) = (&mut self.clusters[position], self.image_release);
        let found = cluster.position(&route.pool);
        put::check_conditions(request, found.as_ref().ok().map(|index| &cluster.pools[*index]))?;
        cluster.check_at_rest()?;
        let before = found.as_ref().ok().map(|index| cluster.pools[*index].view_after_write(cluster.shows_etags));
        let status = match (route.action, found) {
            (Action::PutAgentPool, Err(_)) => {
                put::create(cluster, &route.pool, sent_properties(request)?, release, engine).map(|()| 201)
            }
            (Action::PutAgentPool, Ok(index)) => {
                put::update(cluster, index, sent_properties(request)?, release, engine).map(|()| 200)
            }
            (Action::DeleteAgentPool, Err(_)) => return Ok(Reply::empty(204)),
            (_, Err(not_found)) => Err(not_found),
            (Action::DeleteAgentPool, Ok(index)) => changes::delete(cluster, index, engine).map(|()| 202),
            (Action::AbortAgentPool, Ok(index)) => changes::abort(cluster, index, engine).map(|()| 202),
            (Action::DeleteMachines, Ok(index)) => {
                let body = models::body(request, "AgentPoolDeleteMachinesParameter")?;
                machines::delete(&mut cluster.pools[index], &body, engine).map(|()| 202)
            }
            (_, Ok(index)) => changes::upgrade_image(cluster, index, release, engine).map(|()| 202),
        }?;

        let pool = &cluster.pools[cluster.position(&route.pool)?];
        let reply = match route.action {
            Action::DeleteAgentPool | Action::DeleteMachines => Reply::empty(status),
            Action::AbortAgentPool => Reply::json(status, &before.unwrap_or_default()),
            _ => Reply::json(status, &pool.view_after_write(cluster.shows_etags)),
        };
        self.operations.cancel(&pool.id(), pool.operation.as_ref().map(|operation| operation.id));
        Ok(self.operations.announce(pool, request, reply))
    }
}

fn sent_properties(request: &Request) -> Result<Value> {
    let mut properties = models::body(request, "AgentPool")?["properties"].take();
    if properties.is_null() {
        return Err(Error::invalid("Required parameter properties is missing (null)."));
    }
    // The image is only an output in the older versions of the API.
    if request.query_value("api-version").is_some_and(|version| version.as_str() < "2026") {
        properties.as_object_mut().map(|members| members.remove("nodeImageVersion"));
    }
    Ok(properties)
}

fn skip_token(request: &Request) -> usize {
    request.query_value("$skipToken").and_then(|token| token.parse().ok()).unwrap_or_default()
}

fn next_link(request: &Request, token: usize) -> Value {
    let version = request.query_value("api-version").unwrap_or_default();
    json!(format!("{}{}?%24skipToken={token}&api-version={version}&skipToken={token}", request.origin(), request.path))
}
