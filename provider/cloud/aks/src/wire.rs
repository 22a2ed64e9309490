//! AKS's answers, as far as they are read. The parts of a pool that the block covers are in `codec`.

use std::{collections::BTreeMap, sync::Arc};

use nodegroup_group::{Error, ErrorKind, Fresh, Json, Result, decode};
use serde::Deserialize;

use crate::{block::SYSTEM, errors::Failure};

pub const SCALE_SETS: &str = "VirtualMachineScaleSets";
pub const SUCCEEDED: &str = "Succeeded";
pub const DELETING: &str = "Deleting";

/// The fields of a pool that no PUT takes. Sending `nodeImageVersion` would ask for a rollback.
pub const OUTPUTS: [&str; 8] = [
    "name",
    "eTag",
    "provisioningState",
    "currentOrchestratorVersion",
    "nodeImageVersion",
    "status",
    "virtualMachineNodesStatus",
    "localDNSProfile.state",
];

/// Whether a state of a pool, a cluster or an operation is one of the three in which AKS has stopped work.
pub fn is_at_rest(state: &str) -> bool {
    [SUCCEEDED, "Failed", "Canceled"].contains(&state)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page<T> {
    pub value: Vec<T>,
    pub next_link: Option<String>,
}

/// The properties of a pool as they came, with its name among them. Any pool has these few, whatever its type.
#[derive(Clone, Default)]
pub struct Record(pub Arc<Json>);

impl Record {
    /// From the answer about a single pool.
    pub fn of_resource(mut resource: Json) -> Result<Self> {
        let mut properties = resource.get_mut("properties").map(Json::take).unwrap_or_default();
        if !properties["provisioningState"].is_string() {
            return Err(Error::new(ErrorKind::Unanswered, "the answer is not the expected pool"));
        }
        properties["name"] = resource["name"].take();
        Ok(Self(Arc::new(properties)))
    }

    pub fn text(&self, field: &str) -> Option<&str> {
        self.0[field].as_str().filter(|text| !text.is_empty())
    }

    pub fn name(&self) -> &str {
        self.text("name").unwrap_or_default()
    }

    pub fn state(&self) -> &str {
        self.text("provisioningState").unwrap_or_default()
    }

    pub fn is_busy(&self) -> bool {
        !is_at_rest(self.state())
    }

    pub fn has_failed(&self) -> bool {
        !self.is_busy() && self.state() != SUCCEEDED
    }

    pub fn is_stopped(&self) -> bool {
        self.0["powerState"]["code"] == "Stopped"
    }

    pub fn is_system(&self) -> bool {
        self.0["mode"] == SYSTEM
    }

    pub fn is_spot(&self) -> bool {
        self.0["scaleSetPriority"] == "Spot"
    }

    pub fn is_autoscaled(&self) -> bool {
        self.0["enableAutoScaling"] == true
    }

    pub fn count(&self) -> u32 {
        decode(&self.0["count"]).unwrap_or_default()
    }

    pub fn failure(&self) -> Option<Failure> {
        Failure::read(&self.0["status"]["provisioningError"])
    }

    /// Whether its deletion has begun, which nothing can take back.
    pub fn is_going(&self) -> bool {
        self.state() == DELETING || self.has_failed() && self.failure().is_some_and(|failure| failure.is_of_delete())
    }
}

/// The fields of a pool that the portable inputs cover.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    pub vm_size: String,
    pub count: u32,
    pub enable_auto_scaling: Option<bool>,
    pub min_count: Option<u32>,
    pub max_count: Option<u32>,
    #[serde(rename = "osDiskSizeGB")]
    pub os_disk_size_gb: Option<u32>,
    pub scale_set_priority: Option<String>,
    pub node_labels: Option<BTreeMap<String, String>>,
    pub node_taints: Option<Vec<String>>,
    pub tags: Option<BTreeMap<String, String>>,
    pub orchestrator_version: Option<String>,
    pub upgrade_settings: Option<UpgradeSettings>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct UpgradeSettings {
    pub max_surge: Option<String>,
    pub max_unavailable: Option<String>,
}

/// A cluster with all its pools.
pub struct Cluster {
    /// When it was asked for.
    pub asked: Fresh,
    pub location: String,
    pub state: String,
    pub version: Option<String>,
    pub node_resource_group: Option<String>,
    pub has_entra_id: bool,
    pub provisions_nodes: bool,
    pub is_stopped: bool,
    pub most_pools: Option<usize>,
    pub default_max_pods: Option<u32>,
    pub pools: Vec<Record>,
}

impl Cluster {
    pub fn read(mut resource: Json, asked: Fresh) -> Result<Self> {
        let pools = resource.pointer_mut("/properties/agentPoolProfiles").map(Json::take);
        let properties = &resource["properties"];
        let text = |field: &Json| field.as_str().map(String::from);
        // An answer without a state is no cluster, and must not pass for one without pools.
        let (Some(state), Ok(pools)) = (text(&properties["provisioningState"]), decode(&pools.unwrap_or_default()))
        else {
            return Err(Error::new(ErrorKind::Unanswered, "the answer is not the expected cluster"));
        };
        let (pools, network): (Option<Vec<Json>>, _) = (pools, &properties["networkProfile"]);
        Ok(Self {
            asked,
            location: text(&resource["location"]).unwrap_or_default().to_lowercase().replace(' ', ""),
            state,
            version: text(&properties["currentKubernetesVersion"]).or(text(&properties["kubernetesVersion"])),
            node_resource_group: text(&properties["nodeResourceGroup"]),
            has_entra_id: properties["aadProfile"].is_object(),
            provisions_nodes: properties["nodeProvisioningProfile"]["mode"] == "Auto",
            is_stopped: properties["powerState"]["code"] == "Stopped",
            most_pools: decode(&properties["maxAgentPools"]).ok(),
            default_max_pods: match (network["networkPlugin"].as_str(), network["networkPluginMode"].as_str()) {
                (_, Some("overlay")) => Some(250),
                (Some("kubenet"), _) => Some(110),
                (Some("azure"), _) => Some(30),
                _ => None,
            },
            pools: pools.into_iter().flatten().map(|pool| Record(Arc::new(pool))).collect(),
        })
    }

    pub fn pool(&self, name: &str) -> Option<&Record> {
        self.pools.iter().find(|pool| pool.name().eq_ignore_ascii_case(name))
    }

    /// The System pools that stay, other than the one with this name.
    pub fn other_system_pools(&self, name: &str) -> impl Iterator<Item = &Record> {
        self.pools.iter().filter(move |pool| pool.is_system() && !pool.is_going() && pool.name() != name)
    }
}

#[derive(Deserialize)]
pub struct Machine {
    pub name: String,
    pub properties: Option<MachineProperties>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MachineProperties {
    pub resource_id: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct VmSize {
    pub name: String,
    pub number_of_cores: Option<f64>,
    #[serde(rename = "memoryInMB")]
    pub memory_in_mb: Option<f64>,
}

/// What one of the caller's roles allows, as patterns of actions.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Permission {
    pub actions: Option<Vec<String>>,
    pub not_actions: Option<Vec<String>>,
}

#[derive(Deserialize)]
pub struct Credentials {
    pub kubeconfigs: Vec<Kubeconfig>,
}

#[derive(Deserialize)]
pub struct Kubeconfig {
    /// In base64.
    pub value: String,
}
