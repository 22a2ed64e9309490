//! Which of a group's nodes go, when only some do.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, HashMap, HashSet},
};

use crate::{
    Mark, Policy, Snapshot,
    evict::rules,
    kube::objects::{Node, Pod},
    schedule::{
        capacity::{Capacity, OldPod, When},
        predicates::Taints,
    },
};

/// How many equally cheap nodes of a zone are compared with those chosen so far. The limit keeps the work linear.
const TIES_COMPARED: usize = 16;

/// What it takes to empty a node. The first field counts most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
struct Cost {
    has_pod_that_cannot_move: bool,
    /// A workload that an earlier run began to move off the node has to be waited for in any case.
    is_untouched: bool,
    is_ready: bool,
    /// Jobs, and pods that ask not to be evicted.
    slow_pods: usize,
    pods_with_volumes: usize,
    pods: usize,
}

/// Where the pods of the chosen nodes may go.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Destination {
    /// To the group's remaining nodes too.
    AnyNode,
    /// Only out of the group, whose remaining nodes follow later.
    OtherGroups,
}

/// The names of `count` nodes among the `candidates`, in a snapshot that drains their whole group. Each is the cheapest
/// to empty in the fullest zones. A cloud that finds its zones uneven may even them out by itself, without a drain.
pub fn choose_nodes(
    snapshot: &Snapshot<'_>,
    candidates: &[&Node],
    count: usize,
    destination: Destination,
    policy: Policy,
) -> HashSet<String> {
    let costs = costs(snapshot, destination, policy);
    let cost = |node: &Node| Cost {
        is_untouched: !node.has_move_records() && !Mark::Excluded.is_on(node),
        is_ready: node.is_ready(),
        ..costs.get(node.name()).copied().unwrap_or_default()
    };
    let mut zones = BTreeMap::<_, Vec<_>>::new();
    for node in candidates {
        zones.entry(node.zone()).or_default().push((cost(node), node.name()));
    }
    zones.values_mut().for_each(|nodes| nodes.sort_by_key(|node| Reverse(*node)));
    let mut overlap = Overlap::new(snapshot);
    let next = || {
        let fullest = zones.values_mut().min_by_key(|nodes| (Reverse(nodes.len()), nodes.last().copied()))?;
        let (cheapest, _) = *fullest.last()?;
        let ties = fullest.iter().enumerate().rev().take_while(|(_, (cost, _))| *cost == cheapest);
        let (position, _) = ties.take(TIES_COMPARED).min_by_key(|(_, (_, name))| overlap.with(name))?;
        let (_, name) = fullest.remove(position);
        overlap.add(name);
        Some(name.to_owned())
    };
    std::iter::from_fn(next).take(count).collect()
}

/// The pods of one workload move in turn, so nodes that share few workloads are emptied soonest.
struct Overlap<'a> {
    /// By node, the workload of each pod, and the thousandths of that workload's pods which it stands for.
    pods: HashMap<&'a str, Vec<(&'a str, usize)>>,
    /// By workload, the thousandths of its pods that are on the chosen nodes.
    chosen: HashMap<&'a str, usize>,
}

impl<'a> Overlap<'a> {
    fn new(snapshot: &'a Snapshot<'a>) -> Self {
        let mut pods = HashMap::<_, Vec<_>>::new();
        for workload in snapshot.workloads.values() {
            for pod in &workload.to_move {
                let share = 1000 / workload.to_move.len();
                pods.entry(pod.spec.node_name.as_str()).or_default().push((workload.uid, share));
            }
        }
        Self { pods, chosen: HashMap::new() }
    }

    fn with(&self, node: &str) -> usize {
        self.pods.get(node).into_iter().flatten().filter_map(|(workload, _)| self.chosen.get(workload)).sum()
    }

    fn add(&mut self, node: &str) {
        for (workload, share) in self.pods.get(node).into_iter().flatten() {
            *self.chosen.entry(workload).or_default() += share;
        }
    }
}

/// By node, as far as its pods decide.
fn costs<'a>(snapshot: &'a Snapshot<'a>, destination: Destination, policy: Policy) -> HashMap<&'a str, Cost> {
    let capacity = Capacity::new(snapshot, When::Drained, &[]);
    let has_another_node = |pod: &'a Pod| {
        let mut own_group = snapshot.drained.iter().filter(|node| node.name() != pod.spec.node_name);
        destination == Destination::AnyNode
            && own_group.any(|node| pod.suits(node, snapshot.cache, Taints::Lasting).is_ok())
            || capacity.margin(pod, OldPod::Stops, &pod.requests(), 1) > 0
    };
    let mut costs = HashMap::<_, Cost>::new();
    for workload in snapshot.workloads.values() {
        for pod in &workload.to_move {
            let can_release = rules::can_start_new_pod_first(snapshot, workload, pod, policy);
            let cost = costs.entry(pod.spec.node_name.as_str()).or_default();
            cost.has_pod_that_cannot_move |= rules::obstacle(snapshot, workload, pod, can_release).is_some()
                || rules::pinned(workload, pod).is_some()
                || !pod.ends_by_itself() && !has_another_node(pod);
            cost.slow_pods += usize::from(pod.ends_by_itself() || pod.asks_not_to_be_evicted());
            cost.pods_with_volumes += usize::from(pod.claim_names().next().is_some());
            cost.pods += 1;
        }
    }
    costs
}
