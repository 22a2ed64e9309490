//! A simulated provider process: the real planner, with an executor that acts on the simulated world.

use std::time::Duration;

use nodegroup_drain::{
    Cache, Error, Mark, NodePatches, NodeTemplate, Policy, Snapshot, StayingGroup, Supply, Write,
    kube::{cache::Table, objects},
    undo::{self, MoveBack, Records},
};

use super::{
    objects::timestamp,
    scenario::{Change, Fault},
    stages::Next,
    world::{GROUP_LABEL, Log, World},
};
use crate::{
    Selector,
    rollout::{
        Action, CloudView, Health, Kubernetes, Observed, Reason, Rollout, SuccessorView, goal::Goal, plan::Planner,
    },
};

/// The most that a watch lags behind the API server.
const WATCH_LAG_MS: u64 = 600;

pub enum Phase {
    Draining,
    /// Between two drains.
    InCloud,
    MovingBack(Box<MoveBack>),
    Done,
    GaveUp,
    Killed,
}

pub struct Process {
    pub group: usize,
    successor: Option<usize>,
    planner: Planner,
    cloud: CloudView,
    cache: Cache,
    /// How far the watches of nodes, pods and budgets have got.
    cursors: [usize; 3],
    /// Until when the cloud keeps it waiting.
    busy_until: u64,
    /// When it started, or a node was last on its way.
    hopeful_at: u64,
    /// How many more requests it makes before it is killed.
    pub requests_left: Option<u32>,
    pub phase: Phase,
}

pub fn selector(world: &World<'_>, group: usize) -> Selector {
    Selector { key: GROUP_LABEL, value: world.groups[group].name.clone() }
}

/// Delivers a table's changes up to this time.
fn follow<K: objects::Kind>(table: &mut Table<K>, log: &Log<objects::Object<K>>, cursor: &mut usize, until: u64) {
    while let Some((_, object, exists)) = log.get(*cursor).filter(|(at, _, _)| *at <= until) {
        if *exists {
            table.put(object.clone())
        } else {
            table.remove(object)
        }
        *cursor += 1;
    }
}

/// What a Create does when it goes back to a group, and what an undo begins with.
pub fn restore(world: &mut World<'_>, group: usize, records: Records) {
    let nodes = world
        .nodes
        .iter()
        .filter(|(_, node)| node.group == group && node.gone_at.is_none())
        .map(|(id, _)| world.node_object(*id))
        .collect::<Vec<_>>();
    let (nodes, mut patches) = (nodes.iter().collect::<Vec<_>>(), NodePatches::default());
    let pods = world.pods.keys().map(|id| world.pod_object(*id)).collect::<Vec<_>>();
    undo::restore_nodes(&nodes, records, &mut patches);
    for write in undo::undo_releases(&nodes, &pods) {
        drop(world.apply(&write, group));
        // This stands for the executor's pause, in which the ReplicaSet deletes its extra pod.
        world.run_controllers();
    }
    for write in patches.into_writes() {
        drop(world.apply(&write, group));
    }
}

impl Process {
    pub fn start(world: &World<'_>, group: usize, successor: Option<usize>, reason: Reason, timeout: Duration) -> Self {
        let policy = Policy { new_pod_first: world.scenario.new_pod_first, force: false };
        let from = selector(world, group);
        let rollout = Rollout {
            from,
            goal: Goal::DeleteGroup,
            expected_nodes: 0,
            reason,
            policy,
            timeout,
            has_load_balancers: world.scenario.seed.is_multiple_of(8),
        };
        let mut process = Self {
            group,
            successor,
            planner: Planner::new(rollout, timestamp(world.now)),
            cloud: CloudView::default(),
            cache: world.controllers_and_volumes(),
            cursors: [0; 3],
            busy_until: world.now,
            hopeful_at: world.now,
            requests_left: None,
            phase: Phase::InCloud,
        };
        process.watch(world, [world.now; 3]);
        process.read_cloud(world);
        process
    }

    pub fn is_running(&self) -> bool {
        matches!(self.phase, Phase::Draining | Phase::InCloud | Phase::MovingBack(_))
    }

    fn watch(&mut self, world: &World<'_>, until: [u64; 3]) {
        world.jobs().for_each(|job| self.cache.jobs.put(job));
        let [nodes, pods, budgets] = &mut self.cursors;
        follow(&mut self.cache.nodes, &world.node_log, nodes, until[0]);
        follow(&mut self.cache.pods, &world.pod_log, pods, until[1]);
        follow(&mut self.cache.budgets, &world.budget_log, budgets, until[2]);
    }

    fn read_cloud(&mut self, world: &World<'_>) {
        let template = |group| NodeTemplate { selector: selector(world, group), ..NodeTemplate::default() };
        let has_groupless_autoscaler = world.scenario.change == Change::RemovalToGrouplessAutoscaler;
        let supply = Supply { drained: template(self.group), groups: Vec::new(), has_groupless_autoscaler };
        self.cloud = CloudView { read_at: timestamp(world.now), supply, ..CloudView::default() };
        for (index, group) in
            world.groups.iter().enumerate().filter(|(index, group)| group.is_listed && *index != self.group)
        {
            let (size, is_successor) = (world.size(index) as u32, self.successor == Some(index));
            if group.gone_at.is_some() {
                self.cloud.leaving.push(selector(world, index));
                continue;
            }
            self.cloud.occupied.extend((size > 0 || group.max > 0).then(|| selector(world, index)));
            let mut template = template(index);
            template.machine =
                Some(crate::Machine { cpus: 2.0, zones: vec!["z0".into(), "z1".into()], ..Default::default() });
            self.cloud.supply.groups.push(StayingGroup {
                template,
                size,
                can_grow: (size as usize) < group.max,
                is_successor,
            });
            if is_successor {
                self.cloud.successor =
                    Some(SuccessorView { name: group.name.clone(), health: Health::Healthy, size, target_size: size });
            }
        }
    }

    /// Takes one look and one action. Returns whether it only waited.
    pub fn step(&mut self, world: &mut World<'_>) -> bool {
        let lags = [(); 3].map(|()| world.now.saturating_sub(world.rng.u64(..WATCH_LAG_MS)));
        self.watch(world, lags);
        if world.is_node_on_its_way() || world.now < self.busy_until {
            self.hopeful_at = world.now;
        }
        if world.now < self.busy_until {
            return true;
        }
        if matches!(self.phase, Phase::MovingBack(_)) {
            return self.move_back(world);
        }
        if matches!(self.phase, Phase::InCloud) {
            self.begin_next_drain(world);
            return true;
        }
        world.judge_waiting_pods(self.group, self.hopeful_at);
        let seen =
            Observed { now: timestamp(world.now), cloud: &self.cloud, kubernetes: Kubernetes::Watched(&self.cache) };
        let action = self.planner.next(&seen);
        if !matches!(action, Action::Write(_)) {
            world.tell(|| format!("{}: {action:?} ({})", world.groups[self.group].name, self.planner.waiting));
        }
        match action {
            Action::Wait => return true,
            Action::ReadCloud => self.read_cloud(world),
            Action::Freeze => self.busy_until = world.now + world.rng.u64(..3000),
            Action::Grow(size) => {
                let successor = self.successor.expect("only a successor is grown");
                while world.size(successor) < world.groups[successor].max.min(size as usize) {
                    world.launch(successor, world.scenario.boot_ms);
                }
                world.happened.insert("move: grow the successor".into());
                self.read_cloud(world);
            }
            Action::Write(writes) => {
                for (write, outcome) in self.send(world, writes) {
                    self.planner.tracker.note(&write, outcome, timestamp(world.now));
                }
            }
            Action::Confirm(left_behind) => {
                let Rollout { from, goal, .. } = &self.planner.rollout;
                let is_drained = |node| goal.cordons(from, &world.node_object(node));
                let pods = world.pods.iter().filter(|(_, pod)| pod.node.is_some_and(is_drained));
                let mut pods = pods.filter(|(id, _)| goal.moves(&world.pod_object(**id)));
                self.planner.is_confirmed = pods.all(|(id, _)| left_behind.contains(&format!("p{id}")));
                // The executor looks again at once.
                if self.planner.is_confirmed {
                    return self.step(world);
                }
            }
            Action::Finish(_) => {
                let done_at = world.reach(&self.planner.rollout.goal, self.group);
                self.phase = Phase::InCloud;
                if matches!(self.planner.rollout.goal, Goal::Batch(_) | Goal::NextBatch(_)) {
                    self.busy_until = done_at + 1;
                } else {
                    self.begin_next_drain(world);
                }
            }
            Action::Undo(_) => self.give_up(world, Duration::ZERO),
        }
        false
    }

    fn begin_next_drain(&mut self, world: &mut World<'_>) {
        let Rollout { policy, timeout, .. } = self.planner.rollout;
        let goal = match world.next_goal(&self.cache, self.group, self.successor, policy) {
            Next::Drain(goal) => goal,
            Next::Wait if world.now < self.busy_until + timeout.as_millis() as u64 => return,
            Next::Wait => return self.give_up(world, Duration::ZERO),
            Next::Done => {
                self.release_holds(world);
                self.phase = Phase::Done;
                return;
            }
        };
        let tracker = self.planner.tracker.for_next_batch();
        self.planner = Planner::new(Rollout { goal, ..self.planner.rollout.clone() }, timestamp(world.now));
        (self.planner.tracker, self.phase, self.hopeful_at) = (tracker, Phase::Draining, world.now);
        self.read_cloud(world);
    }

    /// Sends requests in random order. Some may be lost on the way there or back, and the process may die between two.
    fn send(&mut self, world: &mut World<'_>, mut writes: Vec<Write>) -> Vec<(Write, nodegroup_drain::Result<()>)> {
        world.rng.shuffle(&mut writes);
        let mut outcomes = Vec::new();
        for write in writes {
            if self.requests_left == Some(0) {
                world.tell(|| format!("{}: killed", world.groups[self.group].name));
                world.happened.insert("blow: kill".into());
                self.phase = Phase::Killed;
                break;
            }
            self.requests_left = self.requests_left.map(|left| left - 1);
            let lost = || Err(Error::Unanswered("lost".into()));
            let outcome = match (world.fault, world.rng.u32(..8)) {
                (Fault::RequestsFail, 0) => lost(),
                (Fault::RequestsFail, 1) => world.apply(&write, self.group).and(lost()),
                (Fault::RequestsFail, 2) => {
                    Err(Error::Refused { code: 500, message: "down".into(), causes: Vec::new(), retry_after: None })
                }
                _ => world.apply(&write, self.group),
            };
            outcomes.push((write, outcome));
        }
        outcomes
    }

    pub fn give_up(&mut self, world: &mut World<'_>, patience: Duration) {
        restore(world, self.group, Records::Keep);
        self.phase = Phase::MovingBack(Box::new(MoveBack::new(timestamp(world.now), patience, GROUP_LABEL)));
    }

    fn move_back(&mut self, world: &mut World<'_>) -> bool {
        let Phase::MovingBack(moving) = &mut self.phase else { return true };
        let Rollout { from, goal, .. } = &self.planner.rollout;
        let snapshot = Snapshot::new(&self.cache, timestamp(world.now), |node| goal.cordons(from, node), |_| None);
        let Some(writes) = moving.next(&snapshot) else {
            let mut patches = NodePatches::default();
            undo::forget_finished_moves(&snapshot, &mut patches);
            for node in
                world.nodes.keys().map(|id| world.node_object(*id)).filter(|node| moving.avoided.contains(node.name()))
            {
                undo::reopen(&node, &mut patches);
            }
            patches.into_writes().iter().for_each(|write| drop(world.apply(write, self.group)));
            self.release_holds(world);
            self.phase = Phase::GaveUp;
            return false;
        };
        let is_idle = writes.is_empty();
        world.happened.extend((!is_idle).then(|| "move: back".into()));
        for (write, _) in self.send(world, writes).iter().filter(|(_, outcome)| outcome.is_err()) {
            if let Phase::MovingBack(moving) = &mut self.phase {
                moving.note_refusal(write);
            }
        }
        is_idle
    }

    fn release_holds(&self, world: &mut World<'_>) {
        let mut patches = NodePatches::default();
        for (id, _) in world.nodes.iter().filter(|(_, node)| Some(node.group) == self.successor) {
            patches.unmark(&world.node_object(*id), Mark::Held);
        }
        patches.into_writes().iter().for_each(|write| drop(world.apply(write, self.group)));
    }
}
