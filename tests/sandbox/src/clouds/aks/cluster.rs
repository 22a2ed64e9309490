//! A managed cluster: its record, and what it allows its pools.

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    TENANT,
    catalogue::{self, VERSIONS, is_named, minor, numbers},
    error::{Error, Result},
    pools::Pool,
};
use crate::{cloud::ControlPlane, wire::without_nulls};

pub const MOST_POOLS: usize = 100;
/// How many minor versions a pool may be behind its control plane.
const MOST_SKEW: u32 = 3;

/// How a lack of machines shows.
#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Shortage {
    /// The request is refused.
    Quota,
    /// The operation fails.
    Allocation,
}

/// How pods get their addresses.
#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Network {
    Overlay,
    Kubenet,
    Flat,
}

impl Network {
    pub fn default_max_pods(self) -> u32 {
        match self {
            Self::Overlay => 250,
            Self::Kubenet => 110,
            Self::Flat => 30,
        }
    }

    fn profile(self) -> Value {
        match self {
            Self::Overlay => json!({"networkPlugin": "azure", "networkPluginMode": "overlay"}),
            Self::Kubenet => json!({"networkPlugin": "kubenet"}),
            Self::Flat => json!({"networkPlugin": "azure"}),
        }
    }
}

/// Where a cluster is. Its pools have a copy.
#[derive(Clone)]
pub struct Place {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
    pub location: String,
}

impl Place {
    pub fn id(&self) -> String {
        let Self { subscription, resource_group, name, .. } = self;
        let kind = "Microsoft.ContainerService/managedClusters";
        format!("/subscriptions/{subscription}/resourceGroups/{resource_group}/providers/{kind}/{name}")
    }

    pub fn node_resource_group(&self) -> String {
        format!("MC_{}_{}_{}", self.resource_group, self.name, self.location)
    }

    /// Whether the cluster is in this subscription and, if one is named, in this resource group.
    pub fn is_in(&self, subscription: &str, resource_group: &str) -> bool {
        self.subscription.eq_ignore_ascii_case(subscription)
            && (resource_group.is_empty() || self.resource_group.eq_ignore_ascii_case(resource_group))
    }
}

/// An id as most answers write it.
pub fn as_answered(id: &str) -> String {
    id.replacen("/resourceGroups/", "/resourcegroups/", 1)
}

pub struct Cluster {
    pub place: Place,
    /// As its owner wrote it, with or without the patch.
    pub version: String,
    pub current_version: String,
    pub state: String,
    pub stopped: bool,
    pub entra: bool,
    pub private: bool,
    pub shows_etags: bool,
    pub auto_provisioning: bool,
    pub network: Network,
    pub shortage: Shortage,
    pub control_plane: ControlPlane,
    /// The token in the kubeconfig of a cluster without Entra ID.
    pub token: String,
    pub pools: Vec<Pool>,
}

impl Cluster {
    pub fn new(place: Place, control_plane: ControlPlane) -> Self {
        Self {
            place,
            version: "1.34.2".to_owned(),
            current_version: "1.34.2".to_owned(),
            state: "Succeeded".to_owned(),
            stopped: false,
            entra: false,
            private: false,
            shows_etags: false,
            auto_provisioning: false,
            network: Network::Overlay,
            shortage: Shortage::Quota,
            control_plane,
            token: Uuid::new_v4().simple().to_string(),
            pools: Vec::new(),
        }
    }

    pub fn position(&self, pool: &str) -> Result<usize> {
        self.pools.iter().position(|it| it.name.eq_ignore_ascii_case(pool)).ok_or_else(|| Error::pool_not_found(pool))
    }

    /// An operation on the cluster keeps all of its pools from being changed.
    pub fn check_at_rest(&self) -> Result<()> {
        if !["Succeeded", "Failed", "Canceled"].contains(&self.state.as_str()) {
            let state = &self.state;
            return Err(Error::not_allowed(format!(
                "Operation is not allowed: Another operation ({state}) is in progress."
            )));
        }
        if self.stopped {
            return Err(Error::not_allowed("Operations are not allowed while the managed cluster is stopped."));
        }
        Ok(())
    }

    pub fn check_other_system_pool(&self, pool: &Pool) -> Result<()> {
        let is_another = |other: &Pool| other.name != pool.name && other.is_system() && !other.delete_was_issued;
        if pool.is_system() && !self.pools.iter().any(is_another) {
            return Err(Error::service(400, "OperationNotAllowed", "There has to be at least one system agent pool."));
        }
        Ok(())
    }

    /// The full version that a pool gets when it asks for `wanted`.
    pub fn resolve_version(&self, wanted: &str) -> Result<String> {
        let control_plane = self.current_version.as_str();
        let found = if is_named(control_plane, wanted) { Some(control_plane) } else { catalogue::offered(wanted) };
        let unsupported = format!("Version {wanted} is not supported in this region.");
        let version = found.ok_or(Error::service(400, "AgentPoolK8sVersionNotSupported", unsupported))?;
        if numbers(version) > numbers(control_plane) || minor(version) + MOST_SKEW < minor(control_plane) {
            let message = format!(
                "Node pool version {version} and control plane version {control_plane} are incompatible. A node pool \
                 may not be newer than the control plane, nor more than {MOST_SKEW} minor versions older."
            );
            return Err(Error::service(400, "NodePoolMcVersionIncompatible", message));
        }
        Ok(version.to_owned())
    }

    /// The versions that a pool may have, oldest first.
    pub fn pool_versions(&self) -> impl Iterator<Item = &'static str> {
        VERSIONS.into_iter().filter(|version| self.resolve_version(version).is_ok())
    }

    pub fn available_versions(&self) -> Value {
        let entry = |version| json!({"kubernetesVersion": version, "default": version == self.current_version});
        json!({
            "id": format!("{}/availableagentpoolversions", as_answered(&self.place.id())),
            "name": "default",
            "type": "Microsoft.ContainerService/managedClusters/availableAgentpoolVersions",
            "properties": {"agentPoolVersions": self.pool_versions().map(entry).collect::<Value>()},
        })
    }

    pub fn view(&self) -> Value {
        let Place { name, location, .. } = &self.place;
        let profile = |pool: &Pool| {
            let mut profile = pool.shown_properties(self.shows_etags);
            profile["name"] = json!(pool.name);
            profile
        };
        // The names end in `.invalid` so that no client can reach them.
        let fqdn = |zone: &str| format!("{name}-sandbox.{zone}.{location}.azmk8s.invalid");
        without_nulls(json!({
            "id": as_answered(&self.place.id()),
            "location": location,
            "name": name,
            "type": "Microsoft.ContainerService/ManagedClusters",
            "properties": {
                "provisioningState": self.state,
                "powerState": {"code": if self.stopped { "Stopped" } else { "Running" }},
                "kubernetesVersion": self.version,
                "currentKubernetesVersion": self.current_version,
                "fqdn": fqdn("hcp"),
                "privateFQDN": self.private.then(|| fqdn("privatelink")),
                "apiServerAccessProfile": self.private.then(|| json!({"enablePrivateCluster": true})),
                "aadProfile": self.entra.then(|| json!({"managed": true, "enableAzureRBAC": true, "tenantID": TENANT})),
                "agentPoolProfiles": self.pools.iter().map(profile).collect::<Value>(),
                "nodeResourceGroup": self.place.node_resource_group(),
                "networkProfile": self.network.profile(),
                "nodeProvisioningProfile": self.auto_provisioning.then(|| json!({"mode": "Auto"})),
                "enableRBAC": true,
                "maxAgentPools": MOST_POOLS,
                "autoUpgradeProfile": {"nodeOSUpgradeChannel": "NodeImage"},
                "disableLocalAccounts": self.entra,
            },
        }))
    }
}
