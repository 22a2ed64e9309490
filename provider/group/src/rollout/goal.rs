//! Which nodes one drain cordons, which pods it moves, and which machines go afterwards.

use std::collections::HashSet;

use nodegroup_drain::{
    Cache, Destination, Policy, Snapshot, Taint, Timestamp, choose_nodes, has_room_already,
    kube::objects::{Node, Pod},
};

use crate::Selector;

/// The names of some nodes.
pub(super) type NodeSet = HashSet<String>;

#[derive(Clone, Debug)]
pub(super) enum Goal {
    DeleteGroup,
    /// These nodes go, and the group's others stay in service.
    Shrink(NodeSet),
    /// These nodes go, and the group's others will follow. All are cordoned, so that no pod moves twice.
    Batch(NodeSet),
    /// These nodes will be the next batch. Their pods move now, to the room that the cluster has already, while the
    /// machines that are to stand in for them boot. No machine goes.
    NextBatch(NodeSet),
    /// Every node stays, and gets these `NoExecute` taints once the pods that they would evict have moved.
    Taint(Vec<Taint>),
}

impl Goal {
    /// As many as `most` nodes of a group, if their pods need no node that is still to come. The machines are those
    /// that the cloud has for the group.
    pub fn next_batch(
        cache: &Cache,
        now: Timestamp,
        group: &Selector,
        has_machine: impl Fn(&Node) -> bool,
        most: usize,
        policy: Policy,
    ) -> Option<Self> {
        let whole_group = Snapshot::new(cache, now, |node| node.is_in(group), |_| None);
        let candidates = whole_group.drained.iter().copied().filter(|node| has_machine(node)).collect::<Vec<_>>();
        let mut count = most.min(candidates.len());
        while count > 0 {
            let goal =
                Self::NextBatch(choose_nodes(&whole_group, &candidates, count, Destination::OtherGroups, policy));
            if has_room_already(&goal.snapshot(cache, now, group, |_| None), policy) {
                return Some(goal);
            }
            count /= 2;
        }
        None
    }

    /// Whether no pod moves until the successor's machines have all started.
    pub fn waits_for_successor(&self) -> bool {
        !matches!(self, Self::NextBatch(_))
    }

    pub fn cordons(&self, group: &Selector, node: &Node) -> bool {
        match self {
            Self::Shrink(nodes) => nodes.contains(node.name()),
            _ => node.is_in(group),
        }
    }

    /// Whether a pod on a cordoned node has to leave it.
    pub fn moves(&self, pod: &Pod) -> bool {
        match self {
            Self::DeleteGroup | Self::Shrink(_) => true,
            Self::Batch(nodes) | Self::NextBatch(nodes) => nodes.contains(&pod.spec.node_name),
            Self::Taint(taints) => taints.iter().any(|taint| pod.is_evicted_by(taint)),
        }
    }

    /// Whether the machine of a cordoned node goes, now or with the next batch.
    pub fn removes(&self, node: &Node) -> bool {
        match self {
            Self::DeleteGroup => true,
            Self::Shrink(nodes) | Self::Batch(nodes) | Self::NextBatch(nodes) => nodes.contains(node.name()),
            Self::Taint(_) => false,
        }
    }

    /// The cluster as this drain of `group` sees it. `is_leaving` is as for [`Snapshot::new`].
    pub fn snapshot<'a>(
        &self,
        cache: &'a Cache,
        now: Timestamp,
        group: &Selector,
        is_leaving: impl Fn(&Node) -> Option<bool>,
    ) -> Snapshot<'a> {
        Snapshot::of_some_pods(cache, now, |node| self.cordons(group, node), is_leaving, |pod| self.moves(pod))
    }
}
