//! Chooses a rollout's next action, with no I/O and no clock.
//!
//! The phase is worked out from the cloud and the cluster each time, because a Delete cannot save state. What the
//! planner remembers only saves work or times a wait, and a resumed run starts without it.

use std::{ops::ControlFlow, time::Duration};

use nodegroup_drain::{
    EvictionTracker, Mark, NodePatches, NodeSource, Pass, Reasons, Room, Snapshot, Timestamp, check_room, elapsed,
    kube::objects::Node, undo,
};

use super::{Action, Ending, Failure, Health, Kubernetes, Observed, Reason, Rollout, successor, teardown};

/// The time between the two looks that a verdict needs.
const SECOND_LOOK: Duration = Duration::from_secs(2);
/// How old the cloud's answer may be while a wait depends on it.
const CLOUD_POLL: Duration = Duration::from_secs(3);
/// How far apart the deletes of one destroy may start.
const DESTROY_SKEW: Duration = Duration::from_secs(1);
/// How long a replacement may be unschedulable with no node on its way.
const STUCK_LIMIT: Duration = Duration::from_secs(25);
/// The same where an autoscaler needs no group, since no listing shows the node that it has launched.
const GROUPLESS_STUCK_LIMIT: Duration = Duration::from_secs(3 * 60);
/// How long load balancers get to let go of the emptied nodes.
const DEREGISTRATION: Duration = Duration::from_secs(20);
/// How long past the timeout a rollout may take that only has to confirm a verdict.
const OVERTIME: Duration = Duration::from_secs(60);
/// How often the successor may be grown. After that the drain goes on with the nodes that it has.
const MOST_GROWTHS: u32 = 10;

/// A phase either has an action, or lets the next phase go on.
type Phase = ControlFlow<Action>;
const GO_ON: Phase = ControlFlow::Continue(());

pub(super) struct Planner {
    pub rollout: Rollout,
    pub tracker: EvictionTracker,
    /// What the last action waits for.
    pub waiting: Reasons,
    /// How many pods are still on the nodes, once they have begun to move.
    pub pods_left: Option<usize>,
    /// Whether the API server has just confirmed that the nodes are empty.
    pub is_confirmed: bool,
    timeout_counts_from: Timestamp,
    /// When the checks were passed, and the drain began.
    checks_passed_at: Option<Timestamp>,
    has_frozen: bool,
    has_moved: bool,
    growths: u32,
    /// The verdict that held at the last look, and since when.
    verdict: Option<(Verdict, Timestamp)>,
    /// Whether this step only rechecks a decision or waits for load balancers, which the timeout does not cut short.
    may_run_overtime: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Verdict {
    UnhealthySuccessor,
    LastNodes,
    Blocked,
}

impl Planner {
    pub fn new(rollout: Rollout, now: Timestamp) -> Self {
        Self {
            rollout,
            tracker: EvictionTracker::default(),
            waiting: Reasons::default(),
            pods_left: None,
            is_confirmed: false,
            timeout_counts_from: now,
            checks_passed_at: None,
            has_frozen: false,
            has_moved: false,
            growths: 0,
            verdict: None,
            may_run_overtime: false,
        }
    }

    /// Does not count the time that the cloud took over an action against the drain.
    pub fn extend(&mut self, by: Duration) {
        self.timeout_counts_from += by;
    }

    pub fn next(&mut self, seen: &Observed<'_>) -> Action {
        self.may_run_overtime = false;
        let action = self.run_phases(seen).break_value().unwrap_or(Action::Wait);
        self.is_confirmed = false;
        if !self.may_run_overtime {
            self.verdict = None;
        }
        let limit = self.rollout.timeout + if self.may_run_overtime { OVERTIME } else { Duration::ZERO };
        match action {
            Action::Finish(_) | Action::Undo(_) => action,
            _ if elapsed(self.timeout_counts_from, seen.now) < limit => action,
            _ if self.rollout.policy.force => {
                Action::Finish(Ending::Forced { pods: self.waiting.clone(), timed_out: true })
            }
            _ => Action::Undo(Failure::TimedOut),
        }
    }

    fn run_phases(&mut self, seen: &Observed<'_>) -> Phase {
        self.await_successor(seen)?;
        let cache = match &seen.kubernetes {
            Kubernetes::Unused => return ControlFlow::Break(Action::Finish(Ending::NotDrained)),
            Kubernetes::Failing(error) => return self.wait(format!("the Kubernetes API fails: {error}")),
            Kubernetes::Watched(cache) => cache,
        };
        // The cloud knows of the successor's nodes and of groups that are being deleted. For the rest, marks decide.
        let is_leaving = |node: &Node| {
            if is_successors(seen, node) {
                Some(false)
            } else {
                teardown::is_being_deleted(seen.cloud, node).then_some(true)
            }
        };
        let mut snapshot = self.rollout.goal.snapshot(cache, seen.now, &self.rollout.from, is_leaving);
        self.tracker.reconcile(&mut snapshot);
        let snapshot = &snapshot;

        self.check_nodes_are_found(seen, snapshot)?;
        self.announce(seen, snapshot)?;
        self.check_for_teardown(seen, snapshot)?;
        self.rescue_stuck_pods(seen, snapshot)?;
        self.check_that_pods_can_move(seen, snapshot)?;
        self.freeze(snapshot)?;
        self.cordon(snapshot)?;
        let pass = self.move_pods(seen, snapshot)?;
        self.finish(snapshot, pass)
    }

    /// The successor must be healthy in its cloud, and as large as the old group.
    fn await_successor(&mut self, seen: &Observed<'_>) -> Phase {
        let is_awaited = self.checks_passed_at.is_none() && self.rollout.goal.waits_for_successor();
        let Some(successor) = seen.cloud.successor.as_ref().filter(|_| is_awaited) else { return GO_ON };
        match &successor.health {
            Health::Healthy if successor.size < successor.target_size && self.growths == 0 => {
                self.grow(successor.target_size)
            }
            Health::Healthy => GO_ON,
            Health::Busy(condition) => {
                // The cloud's own pace is not the drain's, so only a forced drain's time runs meanwhile.
                if !self.rollout.policy.force {
                    self.timeout_counts_from = seen.now;
                }
                self.wait_on_cloud(seen, format!("its successor {}: {condition}", successor.name).into())
            }
            Health::Unhealthy(_) if self.rollout.policy.force => GO_ON,
            Health::Unhealthy(problem) => {
                // In a destroy, the successor's own Delete may be a moment behind.
                if self.rollout.reason == Reason::Destroy {
                    self.look_twice(Verdict::UnhealthySuccessor, seen)?;
                }
                ControlFlow::Break(Action::Undo(Failure::UnhealthySuccessor(problem.clone())))
            }
        }
    }

    /// A group whose nodes are not found would seem to be drained already.
    fn check_nodes_are_found(&self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> Phase {
        let Rollout { expected_nodes, policy, .. } = &self.rollout;
        if !snapshot.drained.is_empty() || *expected_nodes == 0 || policy.force || self.checks_passed_at.is_some() {
            return GO_ON;
        }
        // Its successor's nodes show that this is the right cluster. If every node is another group's, none ever joined.
        let is_anothers = |node: &Node| {
            seen.cloud.supply.groups.iter().any(|group| node.is_in(&group.template.selector))
                || teardown::is_being_deleted(seen.cloud, node)
        };
        if snapshot.staying.iter().any(|node| is_successors(seen, node))
            && teardown::other_nodes(snapshot).all(is_anothers)
        {
            return GO_ON;
        }
        ControlFlow::Break(Action::Undo(Failure::NodesNotFound))
    }

    /// Tells other drains that these nodes are no room for them, and keeps the autoscaler off the successor's empty ones.
    fn announce(&mut self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> Phase {
        let (mut patches, now) = (NodePatches::default(), seen.now);
        let has_other_nodes = teardown::other_nodes(snapshot).any(|node| !teardown::is_being_deleted(seen.cloud, node));
        for node in snapshot.drained.iter().filter(|_| has_other_nodes) {
            // Our cordon says the same, and needs no renewing.
            if !Mark::Cordoned.is_on(node) {
                patches.mark(node, Mark::Leaving, now);
            }
            if self.rollout.reason == Reason::Destroy {
                patches.mark(node, Mark::Teardown, now);
            }
        }
        snapshot
            .staying
            .iter()
            .filter(|node| is_successors(seen, node))
            .for_each(|node| patches.mark(node, Mark::Held, now));
        undo::reopen_avoided_nodes(snapshot, elapsed(self.timeout_counts_from, now), &mut patches);
        self.write(patches, snapshot)
    }

    fn check_for_teardown(&mut self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> Phase {
        if teardown::are_last_nodes(self.rollout.reason, seen.cloud, snapshot) {
            self.look_twice(Verdict::LastNodes, seen)?;
            return ControlFlow::Break(Action::Finish(Ending::LastNodes { has_pods: !snapshot.pods.is_empty() }));
        }
        if self.rollout.reason == Reason::Destroy
            && self.checks_passed_at.is_none()
            && elapsed(self.timeout_counts_from, seen.now) < DESTROY_SKEW
        {
            return ControlFlow::Break(Action::Wait);
        }
        GO_ON
    }

    /// A moved pod that finds no node gets a new one, or gets the old nodes back.
    fn rescue_stuck_pods(&mut self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> Phase {
        for pod in self.tracker.stuck_pods(snapshot, &seen.cloud.supply) {
            let limit =
                if pod.source == Some(NodeSource::GrouplessAutoscaler) { GROUPLESS_STUCK_LIMIT } else { STUCK_LIMIT };
            if pod.source == Some(NodeSource::Successor) && pod.waited >= SECOND_LOOK {
                self.grow_by(seen, 1)?;
            }
            if pod.waited >= limit && !self.rollout.policy.force {
                return ControlFlow::Break(Action::Undo(Failure::Stuck(pod.title)));
            }
            if elapsed(seen.cloud.read_at, seen.now) >= CLOUD_POLL {
                return ControlFlow::Break(Action::ReadCloud);
            }
        }
        GO_ON
    }

    /// Before the first pod moves, the new nodes must be there, and no pod may be certain to fail.
    fn check_that_pods_can_move(&mut self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> Phase {
        if self.checks_passed_at.is_none() && !snapshot.pods.is_empty() {
            let supply = &seen.cloud.supply;
            let successor =
                supply.groups.iter().find(|group| group.is_successor && self.rollout.goal.waits_for_successor());
            if let Some(reason) =
                successor.and_then(|group| successor::still_starting(snapshot, group, self.rollout.timeout))
            {
                return self.wait_on_cloud(seen, reason.into());
            }
            let room = check_room(snapshot, supply, self.rollout.policy);
            if !self.rollout.policy.force {
                self.give_up_on(seen, &room.blocked)?;
            }
            self.get_nodes(seen, room)?;
        }
        self.checks_passed_at.get_or_insert(seen.now);
        GO_ON
    }

    fn freeze(&mut self, snapshot: &Snapshot<'_>) -> Phase {
        // The freeze also labels a group that may stay, so that a later run finds its cordons.
        let is_needed = !snapshot.pods.is_empty() || self.rollout.reason.may_stay() && !snapshot.drained.is_empty();
        if is_needed && !std::mem::replace(&mut self.has_frozen, true) {
            ControlFlow::Break(Action::Freeze)
        } else {
            GO_ON
        }
    }

    /// Every leaving node is cordoned before a pod moves, so that none moves twice.
    fn cordon(&mut self, snapshot: &Snapshot<'_>) -> Phase {
        let (mut patches, now) = (NodePatches::default(), snapshot.now);
        for node in &snapshot.drained {
            patches.mark(node, Mark::Cordoned, now);
            patches.mark(node, Mark::Held, now);
        }
        if !patches.is_empty() {
            self.waiting = self.tracker.api_error.clone().unwrap_or("the nodes are being cordoned".into()).into();
            self.write(patches, snapshot)?;
            return ControlFlow::Break(Action::Wait);
        }
        // Other drains get a quarter of the timeout to cordon their nodes.
        let waits_for_other_cordons =
            !snapshot.pods.is_empty() && elapsed(self.timeout_counts_from, now) < self.rollout.timeout / 4;
        match snapshot.leaving.iter().find(|node| node.is_open() && waits_for_other_cordons) {
            Some(node) => self.wait(format!("the node {}, which is going too, is not cordoned yet", node.name())),
            None => GO_ON,
        }
    }

    fn move_pods(&mut self, seen: &Observed<'_>, snapshot: &Snapshot<'_>) -> ControlFlow<Action, Pass> {
        if let Some(error) = self.tracker.fatal_error.take().filter(|_| !self.rollout.policy.force) {
            return ControlFlow::Break(Action::Undo(Failure::Refused(error)));
        }
        let mut pass = self.tracker.plan(snapshot, &seen.cloud.supply, self.rollout.policy);
        let still_to_move = snapshot.pods.iter().filter(|pod| !pass.left_behind_uids.contains(pod.uid()));
        let occupied = still_to_move.map(|pod| pod.spec.node_name.as_str()).collect::<Vec<_>>();
        self.pods_left = Some(occupied.len());
        // A node leaves its load balancers only after its pods, which may serve through it until then.
        let occupied = occupied.into_iter().collect::<std::collections::HashSet<_>>();
        for node in self.going(snapshot).filter(|node| !occupied.contains(node.name())) {
            pass.patches.mark(node, Mark::Excluded, seen.now);
        }

        self.waiting = self.tracker.api_error.clone().map(Reasons::from).unwrap_or_default();
        [&pass.room.blocked, &pass.room.waiting, &pass.waiting]
            .into_iter()
            .for_each(|reasons| self.waiting.append(reasons.clone()));
        let has_patches = !pass.patches.is_empty();
        let mut writes = self.tracker.sendable_patches(std::mem::take(&mut pass.patches), snapshot);
        self.has_moved |= !pass.moves.is_empty();
        writes.append(&mut pass.moves);
        if !writes.is_empty() {
            return ControlFlow::Break(Action::Write(writes));
        }
        if pass.room.grow_by > 0 {
            self.grow_by(seen, pass.room.grow_by)?;
        }
        let depends_on_cloud = !pass.room.waiting.is_empty() || pass.room.grow_by > 0 || snapshot.staying.is_empty();
        if pass.is_active() && depends_on_cloud && elapsed(seen.cloud.read_at, seen.now) >= CLOUD_POLL {
            return ControlFlow::Break(Action::ReadCloud);
        }
        if pass.is_active() || has_patches {
            return ControlFlow::Break(Action::Wait);
        }
        if self.rollout.policy.force && !pass.room.blocked.is_empty() {
            return ControlFlow::Break(Action::Finish(Ending::Forced { pods: pass.room.blocked, timed_out: false }));
        }
        self.give_up_on(seen, &pass.room.blocked)?;
        ControlFlow::Continue(pass)
    }

    /// The workloads are back. The machines go once nothing else depends on them.
    fn finish(&mut self, snapshot: &Snapshot<'_>, pass: Pass) -> Phase {
        if let Some(node) = snapshot.node_with_attached_volume(self.going(snapshot)) {
            return self.wait(format!("a volume is still attached to the node {}", node.name()));
        }
        self.may_run_overtime = true;
        let excluded_for = self.going(snapshot).filter_map(|node| Mark::Excluded.age_on(node, snapshot.now)).min();
        if self.rollout.has_load_balancers && excluded_for.is_some_and(|time| time < DEREGISTRATION) {
            return self.wait("load balancers are letting go of the nodes".into());
        }
        self.verdict = None;
        ControlFlow::Break(if self.is_confirmed {
            Action::Finish(Ending::Emptied { left_behind: pass.left_behind })
        } else {
            Action::Confirm(pass.left_behind_uids)
        })
    }

    /// The nodes whose machines go once they are empty.
    fn going<'s>(&self, snapshot: &Snapshot<'s>) -> impl Iterator<Item = &'s Node> {
        snapshot.drained.iter().copied().filter(|node| self.rollout.goal.removes(node))
    }

    fn get_nodes(&mut self, seen: &Observed<'_>, room: Room) -> Phase {
        if !room.waiting.is_empty() {
            return self.wait_on_cloud(seen, room.waiting);
        }
        if room.grow_by > 0 { self.grow_by(seen, room.grow_by) } else { GO_ON }
    }

    fn grow_by(&mut self, seen: &Observed<'_>, nodes: u32) -> Phase {
        match &seen.cloud.successor {
            Some(successor) if self.growths < MOST_GROWTHS => self.grow(successor.size + nodes),
            _ => GO_ON,
        }
    }

    fn grow(&mut self, size: u32) -> Phase {
        self.growths += 1;
        ControlFlow::Break(Action::Grow(size))
    }

    fn give_up_on(&mut self, seen: &Observed<'_>, blocked: &Reasons) -> Phase {
        if blocked.is_empty() {
            return GO_ON;
        }
        if self.rollout.reason == Reason::Update && seen.cloud.is_adding_nodes && self.checks_passed_at.is_none() {
            // The cloud's own pace is not the drain's.
            self.timeout_counts_from = seen.now;
            return self.wait_on_cloud(seen, String::from("this run is adding nodes to another group").into());
        }
        self.waiting = blocked.clone();
        self.look_twice(Verdict::Blocked, seen)?;
        ControlFlow::Break(Action::Undo(Failure::Blocked(blocked.clone(), self.has_moved)))
    }

    /// Goes on only when the verdict has held at every look for a while, and after the cloud has been asked again.
    fn look_twice(&mut self, verdict: Verdict, seen: &Observed<'_>) -> Phase {
        let since = self.verdict.filter(|(last, _)| *last == verdict).map_or(seen.now, |(_, since)| since);
        (self.verdict, self.may_run_overtime) = (Some((verdict, since)), true);
        if seen.cloud.read_at >= since + SECOND_LOOK {
            return GO_ON;
        }
        ControlFlow::Break(if seen.now >= since + SECOND_LOOK { Action::ReadCloud } else { Action::Wait })
    }

    fn write(&self, patches: NodePatches, snapshot: &Snapshot<'_>) -> Phase {
        let writes = self.tracker.sendable_patches(patches, snapshot);
        if writes.is_empty() { GO_ON } else { ControlFlow::Break(Action::Write(writes)) }
    }

    fn wait(&mut self, reason: String) -> Phase {
        self.waiting = reason.into();
        ControlFlow::Break(Action::Wait)
    }

    /// Waits for something that only the cloud may show.
    fn wait_on_cloud(&mut self, seen: &Observed<'_>, reasons: Reasons) -> Phase {
        self.waiting = reasons;
        ControlFlow::Break(if elapsed(seen.cloud.read_at, seen.now) >= CLOUD_POLL {
            Action::ReadCloud
        } else {
            Action::Wait
        })
    }
}

fn is_successors(seen: &Observed<'_>, node: &Node) -> bool {
    seen.cloud.supply.groups.iter().any(|group| group.is_successor && node.is_in(&group.template.selector))
}
