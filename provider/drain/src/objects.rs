//! The few fields of Kubernetes' objects that a drain reads. A cluster's pods are all held in memory.

use std::{borrow::Cow, collections::BTreeMap, fmt::Debug};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{OwnerReference, Time};
use kube::core::{DynamicResourceScope, ObjectMeta};
use serde::{Deserialize, Deserializer, de::DeserializeOwned};

use crate::{Selector, marks, resources::Resources};

pub type Labels = BTreeMap<String, String>;

const MIRROR: &str = "kubernetes.io/config.mirror";

/// A kind of object, named by the type of its `spec`.
pub trait Kind: Clone + Debug + Default + DeserializeOwned + Send + Sync + 'static {
    const GROUP: &str = "";
    const PLURAL: &str;
    type Status: Clone + Debug + Default + DeserializeOwned + Send + Sync;
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(bound = "", default)]
pub struct Object<K: Kind> {
    #[serde(deserialize_with = "lean_metadata")]
    pub metadata: ObjectMeta,
    pub spec: K,
    pub status: K::Status,
}

fn lean_metadata<'de, D: Deserializer<'de>>(deserializer: D) -> Result<ObjectMeta, D::Error> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Lean {
        name: Option<String>,
        namespace: Option<String>,
        uid: Option<String>,
        resource_version: Option<String>,
        deletion_timestamp: Option<Time>,
        labels: Option<Labels>,
        annotations: Labels,
        owner_references: Option<Vec<OwnerReference>>,
    }
    let Lean { name, namespace, uid, resource_version, deletion_timestamp, labels, mut annotations, owner_references } =
        Lean::deserialize(deserializer)?;
    annotations.retain(|key, _| key == MIRROR || marks::is_relevant(key));
    let annotations = Some(annotations).filter(|annotations| !annotations.is_empty());
    Ok(ObjectMeta {
        name,
        namespace,
        uid,
        resource_version,
        deletion_timestamp,
        labels,
        annotations,
        owner_references,
        ..Default::default()
    })
}

impl<K: Kind> kube::Resource for Object<K> {
    type DynamicType = ();
    type Scope = DynamicResourceScope;

    fn kind(_: &()) -> Cow<'_, str> {
        K::PLURAL.into()
    }

    fn group(_: &()) -> Cow<'_, str> {
        K::GROUP.into()
    }

    fn version(_: &()) -> Cow<'_, str> {
        "v1".into()
    }

    fn plural(_: &()) -> Cow<'_, str> {
        K::PLURAL.into()
    }

    fn meta(&self) -> &ObjectMeta {
        &self.metadata
    }

    fn meta_mut(&mut self) -> &mut ObjectMeta {
        &mut self.metadata
    }
}

impl<K: Kind> Object<K> {
    pub fn name(&self) -> &str {
        self.metadata.name.as_deref().unwrap_or_default()
    }

    pub fn namespace(&self) -> &str {
        self.metadata.namespace.as_deref().unwrap_or_default()
    }

    pub fn uid(&self) -> &str {
        self.metadata.uid.as_deref().unwrap_or_default()
    }

    /// `namespace/name`, or the name of an object that has no namespace.
    pub fn title(&self) -> String {
        self.metadata.namespace.as_ref().map_or(self.name().into(), |namespace| format!("{namespace}/{}", self.name()))
    }

    pub fn labels(&self) -> &Labels {
        kube::ResourceExt::labels(self)
    }

    pub fn annotation(&self, key: &str) -> Option<&str> {
        self.metadata.annotations.as_ref()?.get(key).map(String::as_str)
    }
}

/// Declares structs that are read from camel-case JSON in which any field may be absent.
macro_rules! wire {
    ($($(#[$meta:meta])* $name:ident { $($(#[$field_meta:meta])* $field:ident: $type:ty),* $(,)? })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        pub struct $name { $($(#[$field_meta])* pub $field: $type),* }
    )*};
}

wire! {
    NodeSpec { unschedulable: bool, taints: Vec<Taint> }
    NodeStatus { capacity: Resources, allocatable: Resources, conditions: Vec<Condition> }
    /// A taint, in Kubernetes' own spelling.
    Taint {
        /// Its key.
        key: String,
        /// Its value; empty for none.
        value: String,
        /// Its effect, such as `NoSchedule`.
        effect: String,
    }
    Condition { r#type: String, status: String }

    PodSpec {
        node_name: String,
        node_selector: Labels,
        affinity: Option<Box<Affinity>>,
        tolerations: Vec<Toleration>,
        containers: Vec<Container>,
        init_containers: Vec<Container>,
        resources: Requirements,
        overhead: Resources,
        volumes: Vec<Volume>,
        topology_spread_constraints: Vec<Spread>,
    }
    PodStatus { phase: String, conditions: Vec<Condition> }
    Container { resources: Requirements, ports: Vec<Port>, restart_policy: String }
    Requirements { requests: Resources }
    Port { host_port: u16, protocol: String }
    Toleration { key: String, operator: String, value: String, effect: String }
    Volume { empty_dir: Option<Empty>, persistent_volume_claim: Option<ClaimReference> }
    ClaimReference { claim_name: String }
    Empty {}
    Affinity { node_affinity: NodeAffinity, pod_anti_affinity: AntiAffinity }
    NodeAffinity {
        #[serde(alias = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Option<NodeTerms>,
    }
    NodeTerms { node_selector_terms: Vec<NodeTerm> }
    NodeTerm { match_expressions: Vec<Requirement>, match_fields: Vec<Requirement> }
    AntiAffinity {
        #[serde(rename = "requiredDuringSchedulingIgnoredDuringExecution")]
        required: Vec<PodTerm>,
    }
    PodTerm { label_selector: Option<LabelSelector>, topology_key: String, namespaces: Vec<String> }
    Spread {
        max_skew: usize,
        topology_key: String,
        when_unsatisfiable: String,
        label_selector: Option<LabelSelector>,
        match_label_keys: Vec<String>,
        node_affinity_policy: String,
        node_taints_policy: String,
    }
    LabelSelector { match_labels: Labels, match_expressions: Vec<Requirement> }
    Requirement { key: String, operator: String, values: Vec<String> }

    BudgetSpec { selector: Option<LabelSelector>, unhealthy_pod_eviction_policy: String }
    BudgetStatus {
        disruptions_allowed: i32,
        current_healthy: i32,
        desired_healthy: i32,
        expected_pods: i32,
        /// The pods whose eviction it has been charged for, and that have yet to start terminating.
        disrupted_pods: BTreeMap<String, Time>,
    }
    ClaimSpec { volume_name: String }
    DiskSpec { node_affinity: NodeAffinity }
    ServiceSpec { r#type: String }
}

macro_rules! kinds {
    ($($spec:ty, $status:ty, $group:literal, $plural:literal;)*) => {$(
        impl Kind for $spec {
            const GROUP: &str = $group;
            const PLURAL: &str = $plural;
            type Status = $status;
        }
    )*};
}

kinds! {
    NodeSpec, NodeStatus, "", "nodes";
    PodSpec, PodStatus, "", "pods";
    BudgetSpec, BudgetStatus, "policy", "poddisruptionbudgets";
    ClaimSpec, Empty, "", "persistentvolumeclaims";
    DiskSpec, Empty, "", "persistentvolumes";
    ServiceSpec, Empty, "", "services";
}

pub type Node = Object<NodeSpec>;
pub type Pod = Object<PodSpec>;
pub type Budget = Object<BudgetSpec>;
pub type Service = Object<ServiceSpec>;

fn readiness(conditions: &[Condition]) -> &str {
    conditions.iter().find(|condition| condition.r#type == "Ready").map_or("", |condition| &condition.status)
}

impl Node {
    pub fn is_in(&self, group: &Selector) -> bool {
        self.labels().get(group.key) == Some(&group.value)
    }

    pub fn is_ready(&self) -> bool {
        readiness(&self.status.conditions) == "True"
    }

    /// Whether its kubelet has gone silent, so that a pod on it can never finish terminating.
    pub fn is_unreachable(&self) -> bool {
        readiness(&self.status.conditions) == "Unknown"
    }

    pub fn takes_pods(&self) -> bool {
        let is_starting = self.spec.taints.iter().any(|taint| taint.key == "node.kubernetes.io/not-ready");
        self.is_ready() && !self.spec.unschedulable && !is_starting
    }
}

impl Pod {
    pub fn owner(&self) -> Option<&OwnerReference> {
        self.metadata.owner_references.as_ref()?.iter().find(|owner| owner.controller == Some(true))
    }

    pub fn owner_is(&self, kind: &str) -> bool {
        self.owner().is_some_and(|owner| owner.kind == kind)
    }

    pub fn is_ready(&self) -> bool {
        readiness(&self.status.conditions) == "True"
    }

    pub fn is_terminating(&self) -> bool {
        self.metadata.deletion_timestamp.is_some()
    }

    pub fn is_finished(&self) -> bool {
        matches!(self.status.phase.as_str(), "Succeeded" | "Failed")
    }

    /// Whether it has to leave its node before that goes. One that belongs to the node would only come back.
    pub fn must_move(&self) -> bool {
        !self.is_finished() && !self.owner_is("DaemonSet") && self.annotation(MIRROR).is_none()
    }

    /// What the scheduler sets aside for it: sidecars run beside the containers, other init containers before them.
    pub fn requests(&self) -> Resources {
        let spec = &self.spec;
        let (sidecars, inits): (Vec<_>, Vec<_>) =
            spec.init_containers.iter().partition(|init| init.restart_policy == "Always");
        let mut total = Resources([("pods".into(), 1.0)].into());
        spec.containers
            .iter()
            .chain(sidecars)
            .for_each(|container| total.merge(&container.resources.requests, |a, b| a + b));
        inits
            .iter()
            .map(|init| &init.resources)
            .chain([&spec.resources])
            .for_each(|own| total.merge(&own.requests, f64::max));
        total.merge(&spec.overhead, |a, b| a + b);
        total
    }
}
