//! The nodes that are on their way or could be added, and what they would be like.

use std::{collections::BTreeSet, time::Duration};

use super::{
    capacity::{Capacity, OldPod, Slot},
    index::PodIndex,
    predicates::{HOSTNAME, Misfit, Taints},
};
use crate::{
    Selector, Snapshot, Taint,
    kube::{
        objects::{Labels, Node, Pod},
        resources::{GPU, Resources},
    },
};

/// How long a Ready node gets to show its devices and labels, and to lose the taints that it starts with.
pub const WARM_UP: Duration = Duration::from_secs(5 * 60);
/// How long a node that is not Ready is expected to become so.
const BOOT: Duration = Duration::from_secs(15 * 60);

pub(crate) const ARCHITECTURE: [&str; 2] = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
const INSTANCE_TYPE: [&str; 2] = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
const KARPENTER: &str = "karpenter.sh/nodepool";

/// A machine type, as its cloud describes it.
#[derive(Clone, Debug, Default)]
pub struct Machine {
    /// Its name.
    pub name: String,
    /// Whether it is `arm64` rather than `amd64`.
    pub is_arm: bool,
    /// Its virtual CPUs; infinite if the cloud does not tell.
    pub cpus: f64,
    /// Its memory in bytes; likewise.
    pub memory: f64,
    /// Whether it has NVIDIA GPUs.
    pub has_gpus: bool,
    /// The zones in which the group runs it; empty if the cloud does not tell.
    pub zones: Vec<String>,
}

/// What a group's nodes are like, as far as its cloud tells.
#[derive(Clone, Debug, Default)]
pub struct NodeTemplate {
    /// The label that names the group.
    pub selector: Selector,
    /// The group's labels, and those that its cloud adds.
    pub labels: Labels,
    /// The group's taints, and those that its cloud adds.
    pub taints: Vec<Taint>,
    /// Its machine type.
    pub machine: Option<Machine>,
}

/// A group that is not being deleted.
#[derive(Clone, Debug, Default)]
pub struct StayingGroup {
    /// Its nodes.
    pub template: NodeTemplate,
    /// How many nodes its cloud is expected to bring up.
    pub size: u32,
    /// Whether it is autoscaled and below its maximum.
    pub can_grow: bool,
    /// Whether it takes over from the drained group, so that we may grow it ourselves.
    pub is_successor: bool,
}

/// What the cloud says about the cluster's nodes.
#[derive(Clone, Debug, Default)]
pub struct Supply {
    /// The group that is drained.
    pub drained: NodeTemplate,
    /// The groups that stay.
    pub groups: Vec<StayingGroup>,
    /// Whether the cluster has an autoscaler that needs no group.
    pub has_groupless_autoscaler: bool,
}

/// Where a pod that has no room now could get a node from, the surest source first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum NodeSource {
    /// One is starting.
    OnItsWay,
    /// We can grow the successor.
    Successor,
    /// The cluster autoscaler can grow another group.
    Autoscaler,
    /// An autoscaler that needs no group can make one.
    GrouplessAutoscaler,
}

/// A new, empty node like this one.
fn empty_copy_of(snapshot: &Snapshot<'_>, node: &Node) -> Node {
    let mut copy = node.clone();
    rename(&mut copy, "");
    copy.spec.unschedulable = false;
    copy.spec.taints.retain(|taint| !taint.is_passing());
    copy.status.allocatable.subtract(&daemon_requests(snapshot, node));
    copy
}

fn daemon_requests(snapshot: &Snapshot<'_>, node: &Node) -> Resources {
    let mut requests = Resources::default();
    snapshot.index.daemons.get(node.name()).into_iter().flatten().for_each(|pod| requests.add(&pod.requests()));
    requests
}

fn rename(node: &mut Node, name: &str) {
    node.metadata.name = Some(name.into());
    node.metadata.labels.get_or_insert_default().insert(HOSTNAME.into(), name.into());
}

fn in_zone(node: &Node, zone: &str) -> Node {
    let mut moved = node.clone();
    // Each storage driver has a zone label of its own.
    let values = moved.metadata.labels.iter_mut().flat_map(Labels::values_mut);
    values.filter(|value| Some(value.as_str()) == node.zone()).for_each(|value| *value = zone.into());
    moved
}

impl Supply {
    /// A new node of a group, for each of its zones.
    pub(crate) fn imagine(&self, snapshot: &Snapshot<'_>, template: &NodeTemplate) -> Vec<Node> {
        let members = snapshot.staying.iter().copied().filter(|node| node.is_in(&template.selector));
        let like = match members.clone().find(|node| node.is_ready()) {
            Some(member) => empty_copy_of(snapshot, member),
            None => self.imagine_first(snapshot, template),
        };
        let mut zones = template.machine.iter().flat_map(|it| &it.zones).map(String::as_str).collect::<BTreeSet<_>>();
        if zones.is_empty() {
            zones.extend(members.chain(snapshot.drained.iter().copied()).filter_map(Node::zone));
        }
        if zones.is_empty() { vec![like] } else { zones.into_iter().map(|zone| in_zone(&like, zone)).collect() }
    }

    /// A node of a group that has none. The labels that all the cluster's nodes get are taken from a drained node.
    fn imagine_first(&self, snapshot: &Snapshot<'_>, template: &NodeTemplate) -> Node {
        let mut node = snapshot.drained.first().map(|old| empty_copy_of(snapshot, old)).unwrap_or_default();
        node.spec.taints.clone_from(&template.taints);
        let labels = node.metadata.labels.get_or_insert_default();
        labels.retain(|key, value| *value != self.drained.selector.value && !self.drained.labels.contains_key(key));
        labels.extend(template.labels.clone());
        labels.insert(template.selector.key.into(), template.selector.value.clone());
        let room = &mut node.status.allocatable;
        room.raise_to(&Resources::UNLIMITED);
        if let Some(machine) = &template.machine {
            labels.extend(ARCHITECTURE.map(|key| (key.into(), if machine.is_arm { "arm64" } else { "amd64" }.into())));
            labels.extend(INSTANCE_TYPE.map(|key| (key.into(), machine.name.clone())));
            let gpus = if machine.has_gpus { f64::INFINITY } else { 0.0 };
            *room = room.clone().with("cpu", machine.cpus).with("memory", machine.memory).with(GPU, gpus);
        }
        node
    }

    /// The nodes that a successor which does not exist yet will start with.
    pub(crate) fn imagine_successor(&self, snapshot: &Snapshot<'_>, successor: &StayingGroup) -> Vec<Node> {
        let mut kinds = self.imagine(snapshot, &successor.template);
        // A group with fewer nodes than zones is given the zones of the volumes.
        let zones = snapshot.volume_zones();
        kinds.sort_by_key(|node| !node.zone().is_some_and(|zone| zones.contains(zone)));
        // More nodes than pods change nothing.
        let count = (successor.size as usize).min(snapshot.pods.len().max(1) * kinds.len());
        let mut nodes = kinds.iter().cycle().take(count).cloned().collect::<Vec<_>>();
        nodes.iter_mut().enumerate().for_each(|(number, node)| rename(node, &format!("new node {number}")));
        nodes
    }

    /// One node of each kind that may come, with its source.
    pub(crate) fn future_nodes(&self, snapshot: &Snapshot<'_>) -> Vec<(NodeSource, Node)> {
        let mut nodes = Vec::new();
        for node in &snapshot.staying {
            let is_starting = !node.is_ready() && !node.spec.unschedulable && node.unchanged_for(snapshot.now) < BOOT;
            if is_starting {
                nodes.push((NodeSource::OnItsWay, empty_copy_of(snapshot, node)));
            } else if node.label(KARPENTER).is_some() {
                nodes.push((NodeSource::GrouplessAutoscaler, empty_copy_of(snapshot, node)));
            }
        }
        // A group that another process drains brings no nodes.
        for group in
            self.groups.iter().filter(|it| !snapshot.leaving.iter().any(|node| node.is_in(&it.template.selector)))
        {
            let joined = snapshot.staying.iter().filter(|node| node.is_in(&group.template.selector)).count();
            let source = match group {
                _ if joined < group.size as usize => NodeSource::OnItsWay,
                StayingGroup { can_grow: true, is_successor: true, .. } => NodeSource::Successor,
                StayingGroup { can_grow: true, .. } => NodeSource::Autoscaler,
                _ => continue,
            };
            nodes.extend(self.imagine(snapshot, &group.template).into_iter().map(|node| (source, node)));
        }
        if self.has_groupless_autoscaler {
            // It makes whatever node a pod asks for, except one of the drained group.
            let selector = Selector { value: String::new(), ..self.drained.selector };
            let anything = NodeTemplate { selector, labels: self.drained.labels.clone(), ..NodeTemplate::default() };
            nodes.extend(
                self.imagine(snapshot, &anything).into_iter().map(|node| (NodeSource::GrouplessAutoscaler, node)),
            );
        }
        nodes.sort_by_key(|(source, _)| *source);
        nodes
    }

    /// Whether a node may come that could take one of the pods.
    pub fn may_bring_node(&self, snapshot: &Snapshot<'_>) -> bool {
        snapshot.could_take_a_pod(self.future_nodes(snapshot).iter().map(|(_, node)| node))
    }

    /// Whether a node that has only just joined may come to suit the pod by itself, once its agents run.
    pub(crate) fn may_warm_up_for(&self, snapshot: &Snapshot<'_>, pod: &Pod) -> bool {
        let young = snapshot.staying.iter().filter(|node| !node.spec.unschedulable);
        young.filter(|node| node.unchanged_for(snapshot.now) < WARM_UP).any(|node| {
            let template = self.groups.iter().map(|group| &group.template).find(|it| node.is_in(&it.selector));
            let has_gpus = template.and_then(|template| template.machine.as_ref()).map(|machine| machine.has_gpus);
            let needs = pod.requests();
            let lacking = node.status.allocatable.lacks(&needs).map(Misfit::Lacks);
            match pod.suits(node, snapshot.cache, Taints::Lasting).err().or(lacking) {
                Some(Misfit::Taint(key)) => {
                    let is_undeclared = template.is_some_and(|it| it.taints.iter().all(|taint| taint.key != key));
                    is_undeclared || key.contains("not-ready") || key.contains("startup")
                }
                Some(Misfit::Lacks(GPU)) => has_gpus != Some(false),
                Some(Misfit::Lacks(resource)) => resource.contains('/'),
                Some(Misfit::Selector) => has_gpus == Some(true),
                Some(Misfit::Volume(_)) => {
                    let volumes = snapshot.cache.volumes_of(pod);
                    volumes
                        .flat_map(|(_, volume)| volume.spec.node_affinity.keys())
                        .any(|key| node.label(key).is_none())
                }
                _ => false,
            }
        })
    }
}

/// The first of the `future` nodes that the replacement of `pod` would fit on.
pub(crate) fn find_future_node<'n>(
    capacity: &Capacity<'_>,
    future: &'n [(NodeSource, Node)],
    pod: &Pod,
) -> Option<&'n (NodeSource, Node)> {
    let (needs, neighbours) = (pod.requests(), capacity.neighbours(pod, OldPod::Stops, &PodIndex::default()));
    future.iter().find(|(_, node)| {
        capacity.fits(pod, &needs, &neighbours, &Slot { node, free: node.status.allocatable.clone() }).is_ok()
    })
}
