//! The inputs that mean the same on every cloud. Their comments are the documentation in the schema and the SDKs.

use std::collections::BTreeMap;

use nodegroup_plugin::mark;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::drain::Drain;

/// The portable inputs of a node group.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Portable {
    /// The group's exact name in the cloud. By default it is the resource's name with a short random suffix,
    /// which lets a successor exist beside the group that it replaces.
    pub name: Option<String>,
    /// The start of a generated name, in place of the resource's name.
    pub name_prefix: Option<String>,
    /// The machine types of the nodes. Only EKS and DuploCloud take several.
    pub instance_types: Vec<String>,
    /// The number of nodes over all zones. Alone, it makes a fixed group. With autoscaling it is the size to start
    /// at, and is sent again only when you change it. Defaults to `minSize`, or to 2 if no size is given.
    #[schemars(range(max = 100_000))]
    pub desired_size: Option<u32>,
    /// The fewest nodes over all zones. With `maxSize` it defaults to 1, or to 0 if `desiredSize` is 0.
    #[schemars(range(max = 100_000))]
    pub min_size: Option<u32>,
    /// The most nodes over all zones. Defaults to `desiredSize`.
    #[schemars(range(max = 100_000))]
    pub max_size: Option<u32>,
    /// Whether an autoscaler owns the size between the bounds. Defaults to true when `minSize` is less than
    /// `maxSize`. When false, a size other than `desiredSize` is drift.
    pub autoscaling: Option<bool>,
    /// The size of each node's root disk, in GB.
    #[schemars(range(min = 1))]
    pub disk_size_gb: Option<u32>,
    /// How the machines are bought. Defaults to `ON_DEMAND`.
    pub capacity_type: Option<CapacityType>,
    /// Kubernetes labels for the nodes.
    pub labels: BTreeMap<String, String>,
    /// Kubernetes taints for the nodes. Their order does not matter.
    pub taints: Vec<Taint>,
    /// Cloud tags. On GKE these are the resource labels, and a change rolls the nodes.
    pub tags: BTreeMap<String, String>,
    /// The Kubernetes version of the nodes; `1.33` matches any of its patch versions. `cluster` follows the
    /// control plane. A new group defaults to its cluster's. Left unset it is never moved, and a group that the cloud has upgraded is never downgraded.
    #[schemars(transform = mark::version)]
    pub version: Option<String>,
    /// Whether the cloud repairs or replaces unhealthy nodes.
    pub auto_repair: Option<bool>,
    /// How nodes are rolled. A change here is applied before a roll in the same run.
    pub upgrade: Option<Upgrade>,
    /// Whether a create waits until the group is ready. Defaults to true. A successor is always waited for.
    pub wait_for_ready: Option<bool>,
    /// What deleting the resource does to the group. Defaults to `DELETE`.
    pub deletion_policy: Option<DeletionPolicy>,
    /// The order of a replacement. Defaults to `CREATE_FIRST`.
    pub replace_strategy: Option<ReplaceStrategy>,
    /// How pods leave the group when it is replaced or removed. By default they are evicted within their budgets.
    pub drain: Option<Drain>,
}

impl Portable {
    /// The name, which every checked or read group has.
    pub fn name(&self) -> &str {
        self.name.as_deref().unwrap_or_default()
    }

    /// The roll settings, all unset if there are none.
    pub fn upgrade(&self) -> Upgrade {
        self.upgrade.unwrap_or_default()
    }
}

/// How machines are bought.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum CapacityType {
    /// Ordinary machines.
    #[default]
    OnDemand,
    /// Cheaper machines that the cloud may take back at any time.
    Spot,
    /// GKE's older kind of spot machine, which lives for at most a day.
    Preemptible,
    /// Machines from an EC2 Capacity Block. EKS only; needs a launch template.
    CapacityBlock,
}

/// A Kubernetes taint.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Taint {
    /// The taint's key.
    pub key: String,
    /// The taint's value, if it has one.
    pub value: Option<String>,
    /// What happens to pods that do not tolerate it.
    pub effect: TaintEffect,
}

impl From<&Taint> for nodegroup_drain::Taint {
    fn from(taint: &Taint) -> Self {
        let (value, effect) = (taint.value.clone().unwrap_or_default(), format!("{:?}", taint.effect));
        Self { key: taint.key.clone(), value, effect }
    }
}

impl Taint {
    /// Gives a set of taints its one spelling: sorted, each once, and with no empty value.
    pub fn tidy(taints: &mut Vec<Self>) {
        taints.iter_mut().for_each(|taint| drop(taint.value.take_if(|value| value.is_empty())));
        taints.sort();
        taints.dedup();
    }

    /// Whether the two cannot both be on a node, which knows a taint by its key and effect.
    pub fn clashes_with(&self, other: &Self) -> bool {
        self.key == other.key && self.effect == other.effect
    }
}

/// What a taint does to pods that do not tolerate it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub enum TaintEffect {
    /// New pods are not scheduled on the node.
    #[serde(alias = "NO_SCHEDULE")]
    NoSchedule,
    /// New pods go elsewhere if they can.
    #[serde(alias = "PREFER_NO_SCHEDULE")]
    PreferNoSchedule,
    /// New pods are not scheduled, and running ones are evicted.
    #[serde(alias = "NO_EXECUTE")]
    NoExecute,
}

/// How a group's nodes make way for new ones.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct Upgrade {
    /// What a change does that needs new nodes. It defaults to `REPLACE` for a group that this provider has created under
    /// a generated name and may drain and delete, and to `IN_PLACE` for any other.
    pub strategy: Option<UpgradeStrategy>,
    /// The most nodes that may be out of service at once. A replacement takes any only when it gets no extra machine.
    pub max_unavailable: Option<u32>,
    /// The same as a percentage of the group, in place of `maxUnavailable`. Not on every cloud.
    #[schemars(range(min = 1, max = 100))]
    pub max_unavailable_percentage: Option<u32>,
    /// The most extra machines. Without it a replacement takes as many as the cloud gives, and a roll in place takes 1
    /// or the cloud's own default.
    pub max_surge: Option<u32>,
    /// Whether a roll in place goes on when a PodDisruptionBudget stands in its way. Defaults to false.
    pub force: Option<bool>,
}

/// What a change does that needs new nodes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum UpgradeStrategy {
    /// A successor is created, and this provider drains the old group. The group gets a new name and id.
    Replace,
    /// The cloud rolls the nodes in its own way. The group keeps its name and id.
    InPlace,
}

/// What deleting the resource does to the group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum DeletionPolicy {
    /// The group is deleted.
    #[default]
    Delete,
    /// Deleting or replacing the group fails.
    Prevent,
    /// The group is forgotten, and keeps running.
    Abandon,
}

/// The order of a replacement.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum ReplaceStrategy {
    /// The successor is ready before the old group goes.
    #[default]
    CreateFirst,
    /// The old group goes first, so its capacity is missing for a while. A fixed `name` needs this.
    DeleteFirst,
}
