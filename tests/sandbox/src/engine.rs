//! What happens behind every cloud's API: operations that take time, and the log of events.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use crate::fleet::Fleet;

/// Unix time in seconds.
pub fn now() -> f64 {
    jiff::Timestamp::now().as_microsecond() as f64 / 1e6
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum OperationKind {
    Create,
    /// A change that keeps the nodes.
    Update,
    /// A change that replaces the nodes.
    Roll,
    Delete,
}

impl OperationKind {
    fn name(self) -> &'static str {
        match self {
            Self::Create => "create",
            Self::Update => "update",
            Self::Roll => "roll",
            Self::Delete => "delete",
        }
    }
}

#[derive(Clone)]
pub struct Failure {
    pub code: String,
    pub message: String,
}

#[derive(Clone)]
pub struct Operation {
    pub id: Uuid,
    pub cloud: &'static str,
    pub group: String,
    pub kind: OperationKind,
    pub started_at: f64,
    pub due_at: f64,
    pub failure: Option<Failure>,
    held: bool,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum EventKind {
    OperationStarted,
    OperationSucceeded,
    OperationFailed,
    NodeAdded,
    NodeRemoved,
}

#[derive(Serialize)]
pub struct Event {
    time: f64,
    kind: EventKind,
    cloud: &'static str,
    group: String,
    subject: String,
}

/// How long the operations of one kind take: each draws its seconds evenly between the bounds.
#[derive(Clone)]
struct Durations {
    shortest: f64,
    longest: f64,
    random: fastrand::Rng,
}

impl Durations {
    fn fixed(seconds: f64) -> Self {
        Self { shortest: seconds, longest: seconds, random: fastrand::Rng::with_seed(0) }
    }

    fn draw(&mut self) -> f64 {
        self.shortest + (self.longest - self.shortest) * self.random.f64()
    }
}

/// What a test has planned for the next operations of one kind.
struct Plan {
    durations: Durations,
    /// Each failure, with how many operations it is still to hit.
    failures: Vec<(Failure, u32)>,
    holds: u32,
}

impl Default for Plan {
    fn default() -> Self {
        Self { durations: Durations::fixed(0.2), failures: Vec::new(), holds: 0 }
    }
}

#[derive(Default)]
pub struct Engine {
    plans: BTreeMap<OperationKind, Plan>,
    running: Vec<Operation>,
    pub fleet: Fleet,
    pub events: Vec<Event>,
    /// The groups whose delete a disruption budget holds up.
    pub forbidden_deletes: BTreeSet<String>,
}

impl Engine {
    pub fn set_duration(&mut self, kind: OperationKind, seconds: f64) {
        self.plans.entry(kind).or_default().durations = Durations::fixed(seconds);
    }

    pub fn draw_durations(&mut self, kind: OperationKind, shortest: f64, longest: f64, seed: u64) {
        let random = fastrand::Rng::with_seed(seed.wrapping_add(kind as u64));
        self.plans.entry(kind).or_default().durations = Durations { shortest, longest, random };
    }

    pub fn fail_next(&mut self, kind: OperationKind, failure: Failure, times: u32) {
        self.plans.entry(kind).or_default().failures.push((failure, times));
    }

    pub fn hold_next(&mut self, kind: OperationKind, times: u32) {
        let plan = self.plans.entry(kind).or_default();
        plan.holds = plan.holds.saturating_add(times);
    }

    pub fn release(&mut self) {
        self.plans.values_mut().for_each(|plan| plan.holds = 0);
        self.running.iter_mut().for_each(|operation| operation.held = false);
    }

    pub fn clear_planned_outcomes(&mut self) {
        self.plans.values_mut().for_each(|plan| *plan = Plan { durations: plan.durations.clone(), ..Plan::default() });
    }

    /// Begins an operation, which `Cloud::finish` will end. `doom` is a failure that the request itself has earned.
    pub fn start(&mut self, cloud: &'static str, group: &str, kind: OperationKind, doom: Option<Failure>) -> Operation {
        let plan = self.plans.entry(kind).or_default();
        let planned_failure = plan.failures.iter_mut().find(|(_, times)| *times > 0).map(|(failure, times)| {
            *times -= 1;
            failure.clone()
        });
        let held = plan.holds > 0;
        plan.holds = plan.holds.saturating_sub(1);

        let started_at = now();
        let operation = Operation {
            id: Uuid::new_v4(),
            cloud,
            group: group.to_owned(),
            kind,
            started_at,
            due_at: started_at + plan.durations.draw(),
            failure: planned_failure.or(doom),
            held,
        };
        self.record(EventKind::OperationStarted, cloud, group, kind.name());
        self.running.push(operation.clone());
        operation
    }

    /// Logs an operation that takes no time, and so cannot be held. Returns the failure that was planned for it.
    pub fn instantly(&mut self, cloud: &'static str, group: &str, kind: OperationKind) -> Option<Failure> {
        let Operation { failure, .. } = self.start(cloud, group, kind, None);
        self.running.pop();
        let end = if failure.is_some() { EventKind::OperationFailed } else { EventKind::OperationSucceeded };
        self.record(end, cloud, group, kind.name());
        failure
    }

    /// Keeps an operation from ending before this time.
    pub fn prolong(&mut self, operation: &Operation, until: f64) {
        if let Some(running) = self.running.iter_mut().find(|running| running.id == operation.id) {
            running.due_at = running.due_at.max(until);
        }
    }

    /// Ends an operation early, as a failure, and without `Cloud::finish`.
    pub fn cancel(&mut self, operation: &Operation) {
        self.running.retain(|running| running.id != operation.id);
        self.record(EventKind::OperationFailed, operation.cloud, &operation.group, operation.kind.name());
    }

    /// Ends one operation whose time has come.
    pub fn take_due(&mut self) -> Option<Operation> {
        let now = now();
        let forbidden = |o: &Operation| o.kind == OperationKind::Delete && self.forbidden_deletes.contains(&o.group);
        let index = self
            .running
            .iter()
            .position(|operation| !forbidden(operation) && !operation.held && operation.due_at <= now)?;
        let operation = self.running.remove(index);
        let end = if operation.failure.is_some() { EventKind::OperationFailed } else { EventKind::OperationSucceeded };
        self.record(end, operation.cloud, &operation.group, operation.kind.name());
        Some(operation)
    }

    /// Drops the nodes and operations of a group that is gone.
    pub fn forget(&mut self, cloud: &'static str, group: &str) {
        self.resize(cloud, group, 0);
        self.running.retain(|operation| operation.group != group);
    }

    pub fn record(&mut self, kind: EventKind, cloud: &'static str, group: &str, subject: &str) {
        self.events.push(Event { time: now(), kind, cloud, group: group.to_owned(), subject: subject.to_owned() });
    }
}
