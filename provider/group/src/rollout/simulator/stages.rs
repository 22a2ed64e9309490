//! The drains that make up one process's change, and what it does in the cloud between them.

use std::collections::BTreeSet;

use nodegroup_drain::{Cache, Destination, Policy, Snapshot, Taint, choose_nodes, kube::objects::Node, undo::Records};

use super::{
    objects::timestamp,
    process::{restore, selector},
    scenario::Change,
    world::{TAINT, World},
};
use crate::rollout::{
    goal::Goal,
    surge::{Counts, Due, Limits, SurgeStep, next_step},
};

pub enum Next {
    Drain(Goal),
    /// For old machines to go, or for new ones to be Ready.
    Wait,
    Done,
}

/// The cloud says which of the nodes still have a machine.
fn has_machine(world: &World<'_>, node: &Node) -> bool {
    world.nodes.iter().any(|(id, it)| format!("n{id}") == node.name() && it.gone_at.is_none())
}

impl World<'_> {
    /// Grows the successor as far as it may and can, and returns what comes next.
    pub fn next_goal(&mut self, cache: &Cache, group: usize, successor: Option<usize>, policy: Policy) -> Next {
        let choose = |world: &Self, count: usize, destination| {
            let group = selector(world, group);
            let snapshot = Snapshot::new(cache, timestamp(world.now), |node| node.is_in(&group), |_| None);
            let candidates = snapshot.drained.iter().copied().filter(|node| has_machine(world, node));
            choose_nodes(&snapshot, &candidates.collect::<Vec<_>>(), count, destination, policy)
        };
        let ahead = |world: &Self| {
            let (index, group, most) = (group, selector(world, group), world.scenario.spare_machines as usize);
            let has_machine = |node: &Node| has_machine(world, node);
            let goal = Goal::next_batch(cache, timestamp(world.now), &group, has_machine, most, policy)?;
            let has_pods = !goal.snapshot(cache, timestamp(world.now), &group, |_| None).pods.is_empty();
            let has_had_a_batch = world.size(index) < world.scenario.nodes;
            (has_pods && has_had_a_batch).then_some(goal)
        };
        match (self.scenario.change, successor) {
            (Change::Shrink | Change::Split, _) => {
                let surplus = self.size(group) - self.scenario.nodes;
                if surplus == 0 {
                    Next::Done
                } else {
                    Next::Drain(Goal::Shrink(choose(self, surplus, Destination::AnyNode)))
                }
            }
            (Change::Taint, _) => {
                let taint = Taint { key: TAINT.into(), value: String::new(), effect: "NoExecute".into() };
                if self.groups[group].is_tainted { Next::Done } else { Next::Drain(Goal::Taint(vec![taint])) }
            }
            _ if self.groups[group].gone_at.is_some() => Next::Done,
            _ if self.scenario.change.has_batches() && self.nodes.values().any(|node| node.gone_at.is_some()) => {
                Next::Wait
            }
            (Change::ReplacementUnderQuota | Change::ReplacementWithSurge, Some(successor)) => {
                let step = self.next_batch(group, successor);
                let has_joined = |id: &usize| cache.nodes.get(&format!("n{id}")).is_some_and(|node| node.is_ready());
                let is_unseen = |id: &usize| cache.nodes.get(&format!("n{id}")).is_none();
                match step {
                    // The executor removes machines that have not joined first, which this model leaves out.
                    _ if self.nodes.iter().any(|(id, node)| node.group == group && is_unseen(id)) => Next::Wait,
                    _ if !self.nodes.iter().all(|(id, node)| node.group != successor || has_joined(id)) => {
                        ahead(self).map_or(Next::Wait, Next::Drain)
                    }
                    SurgeStep::Batch(nodes) => {
                        Next::Drain(Goal::Batch(choose(self, nodes as usize, Destination::OtherGroups)))
                    }
                    SurgeStep::Finish => Next::Drain(Goal::DeleteGroup),
                    _ => Next::Wait,
                }
            }
            _ => Next::Drain(Goal::DeleteGroup),
        }
    }

    fn next_batch(&mut self, group: usize, successor: usize) -> SurgeStep {
        let (size, spare) = (self.scenario.nodes as u32, self.scenario.spare_machines);
        let due = Due { min: size, size, max: size, autoscaling: false, old_nodes: size };
        let has_quota = self.scenario.change == Change::ReplacementUnderQuota;
        let limits = Limits { max_surge: (!has_quota).then_some(spare), max_unavailable: 0, step: 1 };
        let counts = |world: &Self| {
            let ready = world.nodes.values().filter(|node| node.group == successor && node.is_ready).count() as u32;
            Counts { old: world.size(group) as u32, other_old: 0, new: world.size(successor) as u32, ready }
        };
        let step = next_step(due, limits, counts(self), false);
        let SurgeStep::Grow(nodes) = step else { return step };
        while self.size(successor) < nodes as usize && !(has_quota && self.nodes.len() as u32 >= size + spare) {
            self.launch(successor, self.scenario.boot_ms);
        }
        self.require(self.nodes.len() as u32 <= size + spare, || {
            "there are more machines than the surge allows".into()
        });
        next_step(due, limits, counts(self), true)
    }

    /// Does in the cloud what a drain was for, and returns when that is done.
    pub fn reach(&mut self, goal: &Goal, group: usize) -> u64 {
        let own = self.nodes.iter().filter(|(_, node)| node.group == group).map(|(id, _)| *id).collect::<BTreeSet<_>>();
        let done_at = self.now + self.rng.u64(..2000);
        match goal {
            Goal::DeleteGroup => {
                self.judge_removal(group, &own);
                self.groups[group].gone_at = Some(done_at);
            }
            Goal::Shrink(names) | Goal::Batch(names) => {
                let chosen = own.into_iter().filter(|id| names.contains(&format!("n{id}"))).collect();
                self.judge_removal(group, &chosen);
                self.nodes
                    .iter_mut()
                    .filter(|(id, _)| chosen.contains(id))
                    .for_each(|(_, node)| node.gone_at = Some(done_at));
                self.judge_zones(group);
            }
            Goal::NextBatch(_) => {}
            Goal::Taint(_) => {
                self.judge_taint(group);
                self.groups[group].is_tainted = true;
                restore(self, group, Records::Remove);
                own.into_iter().for_each(|id| self.publish_node(id, true));
            }
        }
        done_at
    }
}
