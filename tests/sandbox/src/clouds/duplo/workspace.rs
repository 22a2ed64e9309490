//! Workspaces, their resource groups, and the clusters behind those.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    ENVIRONMENT, SCOPE,
    error::{Error, Result},
    new_id,
    record::Record,
};
use crate::{cloud::ControlPlane, engine::now};

const TOKEN_SECONDS: f64 = 300.0;

pub struct Workspace {
    /// The scopes that lead to a cloud account.
    pub cloud_scopes: Vec<String>,
    pub resource_groups: BTreeMap<String, ResourceGroup>,
    /// Oldest first.
    pub records: Vec<Record>,
}

impl Default for Workspace {
    fn default() -> Self {
        Self { cloud_scopes: vec![SCOPE.to_owned()], resource_groups: BTreeMap::new(), records: Vec::new() }
    }
}

pub struct ResourceGroup {
    pub environment: String,
    pub cluster: Option<Cluster>,
}

impl ResourceGroup {
    pub fn new(control_plane: &ControlPlane) -> Self {
        let cluster = Cluster {
            id: new_id(),
            scope: new_id(),
            minor_version: 34,
            endpoint: control_plane.endpoint.clone(),
            certificate_authority: control_plane.certificate_authority.clone(),
            token: "sandbox-kubernetes-token".to_owned(),
            token_expires_at: 0.0,
            access_has_authority: false,
        };
        Self { environment: ENVIRONMENT.to_owned(), cluster: Some(cluster) }
    }
}

pub struct Cluster {
    id: String,
    scope: String,
    pub minor_version: u32,
    pub endpoint: String,
    /// PEM, in base64.
    pub certificate_authority: String,
    pub token: String,
    token_expires_at: f64,
    /// Whether just-in-time access carries the authority, which it has been seen to leave empty on AWS.
    pub access_has_authority: bool,
}

impl Cluster {
    /// A token lasts minutes from when it was last handed out, or until a test sets another.
    pub fn accepts(&self, token: &str) -> bool {
        token == self.token && now() < self.token_expires_at
    }
}

impl Workspace {
    pub fn record(&mut self, id: &str) -> Result<&mut Record> {
        self.records.iter_mut().find(|record| record.id() == id).ok_or_else(|| Error::not_found("AWSEksNodeGroup", id))
    }

    pub fn clusters_mut(&mut self) -> impl Iterator<Item = &mut Cluster> {
        self.resource_groups.values_mut().filter_map(|group| group.cluster.as_mut())
    }

    pub fn clusters(&self) -> impl Iterator<Item = &Cluster> {
        self.resource_groups.values().filter_map(|group| group.cluster.as_ref())
    }

    pub fn resource_group(&self, id: &str) -> Result<Value> {
        let group = self.resource_groups.get(id).ok_or_else(|| Error::not_found("ResourceGroup", id))?;
        let cluster = group.cluster.as_ref().map(|cluster| &cluster.id);
        Ok(json!({"id": id, "status": "Complete", "spec": {"clusterId": cluster}}))
    }

    pub fn cluster(&self, id: &str) -> Result<Value> {
        let cluster =
            self.clusters().find(|cluster| cluster.id == id).ok_or_else(|| Error::not_found("Cluster", id))?;
        let result =
            json!({"clusterEndpoint": cluster.endpoint, "certificateAuthority": cluster.certificate_authority});
        Ok(json!({"id": id, "status": "Complete", "scopeId": cluster.scope, "result": result}))
    }

    pub fn kubernetes_access(&mut self, scope: &str) -> Result<Value> {
        if self.cloud_scopes.iter().any(|cloud_scope| cloud_scope == scope) {
            return Err(Error::invalid(format!("The provider of scope '{scope}' is not a Kubernetes provider")));
        }
        let cluster = self.clusters_mut().find(|cluster| cluster.scope == scope);
        let cluster = cluster.ok_or_else(|| Error::not_found("Scope", scope))?;
        cluster.token_expires_at = now() + TOKEN_SECONDS;
        let authority = if cluster.access_has_authority { cluster.certificate_authority.as_str() } else { "" };
        Ok(json!({
            "name": "demo",
            "apiServer": cluster.endpoint,
            "token": cluster.token,
            "certificateAuthorityDataBase64": authority,
            "defaultNamespace": "default",
        }))
    }
}
