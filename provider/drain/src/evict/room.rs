//! What to do about pods that have no room on the nodes that stay.

use std::{cell::OnceCell, collections::HashSet, time::Duration};

use super::{Policy, rules};
use crate::{
    NodePatches, NodeSource, Reasons, Snapshot, Supply,
    kube::objects::{Node, Pod},
    schedule::{
        capacity::{Capacity, OldPod, When},
        index::PodIndex,
        packing::batches,
        predicates::{Misfit, Taints},
        supply::find_future_node,
    },
    snapshot::Fate,
};

/// What stands between the pods and a node.
#[derive(Debug, Default)]
pub struct Room {
    /// The pods that wait for a node which is on its way.
    pub waiting: Reasons,
    /// The pods that cannot move.
    pub blocked: Reasons,
    /// How many more nodes the successor needs.
    pub grow_by: u32,
}

/// A replacement for which the scheduler finds no node.
#[derive(Debug)]
pub struct StuckPod {
    /// Its namespace and name.
    pub title: String,
    /// Where a node for it could come from.
    pub source: Option<NodeSource>,
    /// How long it has waited with no node on its way.
    pub waited: Duration,
}

/// Looks for nodes that do not take pods yet.
pub(crate) struct FutureNodes<'a> {
    capacity: &'a Capacity<'a>,
    supply: &'a Supply,
    nodes: OnceCell<Vec<(NodeSource, Node)>>,
}

impl<'a> FutureNodes<'a> {
    pub fn new(capacity: &'a Capacity<'a>, supply: &'a Supply) -> Self {
        Self { capacity, supply, nodes: OnceCell::new() }
    }

    fn find(&self, pod: &Pod) -> Option<&(NodeSource, Node)> {
        find_future_node(
            self.capacity,
            self.nodes.get_or_init(|| self.supply.future_nodes(self.capacity.snapshot)),
            pod,
        )
    }

    pub fn source_for(&self, pod: &Pod) -> Option<NodeSource> {
        if self.supply.may_warm_up_for(self.capacity.snapshot, pod) {
            return Some(NodeSource::OnItsWay);
        }
        self.find(pod).map(|(source, _)| *source)
    }

    /// How much of a new node one such pod takes.
    fn share_of_node(&self, pod: &Pod) -> f64 {
        let holds = self.find(pod).map_or(1.0, |(_, node)| node.status.allocatable.holds(&pod.requests()).floor());
        let wants_own_node =
            pod.shares_host_port(pod) || pod.anti_affinity_terms().iter().any(|term| term.selects(pod, pod));
        if wants_own_node { 1.0 } else { 1.0 / holds.clamp(1.0, 100.0) }
    }
}

/// Whether all the pods can move, told before the first one does. Only what is certain to fail is `blocked`.
pub fn check_room(snapshot: &Snapshot<'_>, supply: &Supply, policy: Policy) -> Room {
    let mut room = Room::default();
    for workload in snapshot.workloads.values() {
        for pod in &workload.to_move {
            let can_release = rules::can_start_new_pod_first(snapshot, workload, pod, policy);
            if let Some(reason) =
                rules::obstacle(snapshot, workload, pod, can_release).or_else(|| rules::pinned(workload, pod))
            {
                room.blocked.add_once(workload.uid, || format!("pod {}: {reason}", pod.title()));
            }
        }
    }
    let (capacity, batches) = (Capacity::new(snapshot, When::Drained, &[]), batches(snapshot));
    let (future, mut nodes_needed) = (FutureNodes::new(&capacity, supply), 0.0);
    for unplaced in capacity.best_order(&batches).1.iter().filter(|it| !batches[it.batch].is_in_flight) {
        let pods = &batches[unplaced.batch].pods;
        match future.source_for(pods[0]) {
            Some(NodeSource::OnItsWay) => {
                room.waiting.add_once(snapshot.workload_of(pods[0]), || waits_for_node(pods[0], &unplaced.misfit))
            }
            Some(NodeSource::Autoscaler | NodeSource::GrouplessAutoscaler) => {}
            _ if !capacity.is_certain(&batches, unplaced) => {}
            Some(NodeSource::Successor) => nodes_needed += unplaced.pods as f64 * future.share_of_node(pods[0]),
            None => {
                for pod in &pods[pods.len() - unplaced.pods..] {
                    let line = || format!("pod {}: {}", pod.title(), unplaced.misfit);
                    room.blocked.add_once(snapshot.workload_of(pod), line);
                }
            }
        }
    }
    room.grow_by = (nodes_needed - 1e-6).ceil() as u32;
    room
}

/// Whether all the pods can move to the nodes that take pods now.
pub fn has_room_already(snapshot: &Snapshot<'_>, policy: Policy) -> bool {
    let (_, unplaced) = Capacity::new(snapshot, When::Drained, &[]).best_order(&batches(snapshot));
    unplaced.is_empty() && check_room(snapshot, &Supply::default(), policy).blocked.is_empty()
}

pub(super) fn waits_for_node(pod: &Pod, misfit: impl std::fmt::Display) -> String {
    format!("pod {} waits for a node that is still starting ({misfit})", pod.title())
}

/// Whether the pod's replacement would push out another pod, rather than wait for an autoscaler to add a node.
pub(super) fn would_preempt(snapshot: &Snapshot<'_>, pod: &Pod) -> bool {
    // Preemption cannot open a node where the pod conflicts with one of equal or higher priority.
    let is_in_its_way = |other: &&Pod| {
        other.spec.priority >= pod.spec.priority
            && other.uid() != pod.uid()
            && other.must_move()
            && !other.is_terminating()
            && (pod.shares_host_port(other) || pod.anti_affinity_terms().iter().any(|term| term.selects(pod, other)))
    };
    let closed = snapshot.cache.pods.all().filter(is_in_its_way).map(|it| &it.spec.node_name).collect::<HashSet<_>>();
    let is_victim = |other: &Pod| {
        // Pods of negative priority with no budget are placeholders, which exist to be preempted.
        let matters = || {
            other.spec.priority >= 0
                || snapshot.cache.budgets.in_namespace(other.namespace()).any(|it| it.selects(other))
        };
        let is_in_reach = |node: &Node| {
            (node.is_open() || pod.tolerates_cordon()) && pod.suits(node, snapshot.cache, Taints::All).is_ok()
        };
        other.spec.priority < pod.spec.priority
            && !closed.contains(&other.spec.node_name)
            && other.must_move()
            && snapshot.node_of(other).is_some_and(is_in_reach)
            && matters()
    };
    pod.spec.preemption_policy != "Never" && snapshot.cache.pods.all().any(is_victim)
}

/// Whether a pod that goes with its node comes back without preempting another. `others` pods are left behind already.
pub(super) fn harms_no_other_pod<'a>(snapshot: &'a Snapshot<'a>, pod: &'a Pod, others: usize) -> bool {
    let margin = || Capacity::new(snapshot, When::Drained, &[]).margin(pod, OldPod::Stops, &pod.requests(), others + 1);
    !would_preempt(snapshot, pod) || margin() > others
}

/// A cordoned node still counts as a domain of a hard topology spread, so an emptied one can block a pod for ever.
/// Takes such domains out of the spread, and returns whether there were any.
pub(super) fn hide_leaving_domains<'a>(
    capacity: &Capacity<'a>,
    supply: &Supply,
    pod: &'a Pod,
    old_pod: OldPod,
    patches: &mut NodePatches,
) -> bool {
    if pod.hard_spreads().next().is_none() {
        return false;
    }
    let snapshot = capacity.snapshot;
    let (needs, neighbours) = (pod.requests(), capacity.neighbours(pod, old_pod, &PodIndex::default()));
    let skewed = capacity.slots.iter().find_map(|slot| match capacity.fits(pod, &needs, &neighbours, slot) {
        // The drained nodes are found by their group's label, so that one must stay.
        Err(Misfit::Skew(key)) if key != supply.drained.selector.key => {
            let staying = snapshot.staying.iter().filter_map(|node| node.label(key)).collect::<HashSet<_>>();
            let cordoned = snapshot.drained.iter().chain(&snapshot.leaving).filter(|node| node.spec.unschedulable);
            let nodes = cordoned
                .filter(|node| node.label(key).is_some_and(|domain| !staying.contains(domain)))
                .collect::<Vec<_>>();
            (!nodes.is_empty()).then_some((key, nodes))
        }
        _ => None,
    });
    let Some((key, nodes)) = skewed else { return false };
    nodes.into_iter().for_each(|node| patches.hide_label(node, key));
    true
}

/// Whether a pod is about to leave room on a node that stays.
pub(super) fn is_room_being_freed(snapshot: &Snapshot<'_>) -> bool {
    let mut terminating = snapshot.cache.pods.all().filter(|pod| pod.is_terminating());
    terminating.any(|pod| snapshot.fate(pod) == Some(Fate::Staying) && snapshot.will_never_end(pod).is_none())
}
