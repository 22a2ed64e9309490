//! Decides which pods may be evicted now. It does no I/O.

#[cfg(test)]
mod tests;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use tokio::time::Instant;

use crate::{
    objects::{Budget, Pod},
    rooms::{Place, Rooms},
    scene::Scene,
    view::View,
};

/// How long after a refusal an eviction is tried again, if nothing changes before.
const RETRY: Duration = Duration::from_secs(5);
/// How long an eviction counts as under way without a watch showing it: longer than a request can take.
const UNDER_WAY: Duration = Duration::from_secs(65);
/// How long an owner must show no sign of a replacement before it may be taken to want none.
const QUIET: Duration = Duration::from_secs(5);

/// The evictions of a run, over all its groups, so that two drains never take two pods of one owner.
#[derive(Default)]
pub struct Ledger {
    /// By the pod's UID.
    attempts: HashMap<String, Attempt>,
    /// By the budget's UID: the version of it that an eviction was sent against, and until when that counts.
    spent: HashMap<String, (Option<String>, Instant)>,
    /// By the owner's UID.
    debts: HashMap<String, Debt>,
}

struct Attempt {
    until: Instant,
    refusal: Option<String>,
    /// Why the attempt before this one failed.
    earlier_refusal: Option<String>,
    budget: Option<String>,
}

/// An owner that has fewer Ready pods than before we evicted some.
struct Debt {
    ready_before: usize,
    /// The last pod evicted, which its replacement will be like.
    sample: Arc<Pod>,
    /// Its pods as last seen, to notice one going that we did not evict.
    members: HashSet<String>,
    /// Whether that has happened, as in a scale-down or a rollout, so that the old count may never return.
    is_shrinking: bool,
    quiet_since: Option<Instant>,
}

/// The pods of one owner.
#[derive(Default)]
struct Family<'a> {
    /// Those that are neither finished, terminating nor being evicted.
    members: Vec<&'a Pod>,
    ready: usize,
    /// Those that are not Ready, and are not on a node that is leaving.
    starting: Vec<&'a Pod>,
    stopping: Option<&'a Pod>,
}

/// What to do now.
#[derive(Default)]
pub struct Pass {
    pub evict: Vec<Arc<Pod>>,
    /// Why each of the other pods has to wait.
    pub waiting: Vec<String>,
}

fn owner_uid(pod: &Pod) -> &str {
    pod.owner().map_or("", |owner| &owner.uid)
}

fn spent_budget(budget: &Budget) -> String {
    let status = &budget.status;
    let (healthy, needed) = (status.current_healthy, status.desired_healthy);
    let why = match status.disrupted_pods.keys().next() {
        Some(pod) => format!("an eviction of {pod} was begun, and holds it for up to two minutes"),
        None if status.disruptions_allowed > 0 => "it has yet to show the last one".into(),
        None => format!("{healthy} pods are healthy, and it needs {needed}"),
    };
    format!("the PodDisruptionBudget {} allows no eviction now ({why})", budget.title())
}

impl Ledger {
    fn is_going(&self, pod: &Pod, now: Instant) -> bool {
        pod.is_terminating()
            || self.attempts.get(pod.uid()).is_some_and(|attempt| attempt.refusal.is_none() && now < attempt.until)
    }

    fn families<'a>(&self, view: &'a View, leaving: &HashSet<&str>, now: Instant) -> HashMap<&'a str, Family<'a>> {
        let mut families = HashMap::<_, Family<'_>>::new();
        for pod in view.pods.all().filter(|pod| pod.must_move()) {
            let family = families.entry(owner_uid(pod)).or_default();
            if self.is_going(pod, now) {
                family.stopping = Some(pod);
                continue;
            }
            family.members.push(pod);
            if pod.is_ready() {
                family.ready += 1;
            } else if !leaving.contains(pod.spec.node_name.as_str()) {
                family.starting.push(pod);
            }
        }
        families
    }

    /// Forgets the debts that are paid. An owner that merely fails to create a pod keeps its debt.
    fn settle(&mut self, families: &HashMap<&str, Family<'_>>, now: Instant) {
        let (attempts, nobody) = (&self.attempts, Family::default());
        self.debts.retain(|owner, debt| {
            let family = families.get(owner.as_str()).unwrap_or(&nobody);
            let members = family.members.iter().map(|pod| pod.uid().to_owned()).collect::<HashSet<_>>();
            debt.is_shrinking |= debt.members.difference(&members).any(|uid| !attempts.contains_key(uid));
            let is_quiet =
                family.starting.is_empty() && family.stopping.is_none() && (debt.is_shrinking || members.is_empty());
            debt.members = members;
            debt.quiet_since = is_quiet.then(|| debt.quiet_since.unwrap_or(now));
            family.ready < debt.ready_before && debt.quiet_since.is_none_or(|since| now < since + QUIET)
        });
    }

    /// Chooses among `pods`, and records those chosen as being evicted.
    pub fn choose<'a>(
        &mut self,
        scene: &'a Scene<'a>,
        mut rooms: Rooms<'a>,
        pods: &[&'a Arc<Pod>],
        promised: &'a [Arc<Pod>],
        now: Instant,
    ) -> Pass {
        let mut families = self.families(scene.view, &scene.leaving, now);
        // One Pending pod tells an autoscaler to grow. If none is running, no second pod is lost to it.
        let mut is_autoscaler_asked = promised.iter().filter(|pod| rooms.place(pod) != Ok(Place::Existing)).count() > 0;
        let mut staying = pods.iter().copied().filter(|pod| !self.is_going(pod, now)).collect::<Vec<_>>();
        // An owner with other replicas can better afford to wait for a node.
        staying.sort_by_key(|pod| families[owner_uid(pod)].ready == 1);

        let mut pass = Pass::default();
        for pod in staying {
            let Some(family) = families.get_mut(owner_uid(pod)) else { continue };
            if let Some(blocker) = scene.blocker(pod) {
                pass.waiting.push(blocker);
                continue;
            }
            let budget = scene.budgets(pod).first().copied();
            let reason = self.reason_to_wait(pod, budget, family, now).or_else(|| match rooms.place(pod) {
                Ok(Place::Existing) => None,
                Ok(Place::ToBeAdded) if !std::mem::replace(&mut is_autoscaler_asked, true) => None,
                Ok(Place::ToBeAdded) => Some("it waits for an autoscaler to add a node".into()),
                Err(misfit) => Some(misfit.to_string()),
            });
            match reason {
                Some(reason) => pass.waiting.push(format!("pod {}: {reason}", pod.title())),
                None => {
                    self.record(pod, budget, family, now);
                    pass.evict.push(pod.clone());
                }
            }
        }
        let retried = pods.iter().filter(|pod| self.is_going(pod, now)).filter_map(|pod| {
            let refusal = self.attempts.get(pod.uid())?.earlier_refusal.as_ref()?;
            Some(format!("pod {}: its eviction is tried again, after: {refusal}", pod.title()))
        });
        pass.waiting.splice(..0, retried);
        pass
    }

    fn reason_to_wait(&self, pod: &Pod, budget: Option<&Budget>, family: &Family<'_>, now: Instant) -> Option<String> {
        let refusal = self
            .attempts
            .get(pod.uid())
            .filter(|attempt| now < attempt.until)
            .and_then(|attempt| attempt.refusal.clone());
        // A pod that is not Ready serves nobody, and the API server knows when its budget lets it go.
        if refusal.is_some() || !pod.is_ready() {
            return refusal;
        }
        if let Some(budget) = budget {
            let is_unchanged = |(version, until): &(Option<String>, Instant)| {
                *version == budget.metadata.resource_version && now < *until
            };
            let is_spent =
                budget.status.disruptions_allowed <= 0 || self.spent.get(budget.uid()).is_some_and(is_unchanged);
            return is_spent.then(|| spent_budget(budget));
        }
        let starting = family.starting.first().filter(|_| !pod.owner_is("Job"));
        let stopping = family.stopping.filter(|_| pod.owner_is("StatefulSet"));
        let has_unready_member = family.ready < family.members.len() && !pod.owner_is("Job");
        match (starting, stopping, self.debts.get(owner_uid(pod))) {
            (Some(other), _, _) => Some(format!("it waits for {} of the same owner to be Ready", other.name())),
            (_, Some(other), _) => Some(format!("it waits for {} of the same owner to come back", other.name())),
            (_, _, Some(debt)) => Some(format!("it waits for its owner to replace {}", debt.sample.name())),
            _ => {
                has_unready_member.then(|| "it waits for the pods of its owner that are not Ready to move first".into())
            }
        }
    }

    fn record<'a>(&mut self, pod: &'a Arc<Pod>, budget: Option<&Budget>, family: &mut Family<'a>, now: Instant) {
        let budget = budget.filter(|_| pod.is_ready());
        let earlier_refusal =
            self.attempts.remove(pod.uid()).and_then(|earlier| earlier.refusal.or(earlier.earlier_refusal));
        let attempt = Attempt {
            until: now + UNDER_WAY,
            refusal: None,
            earlier_refusal,
            budget: budget.map(|budget| budget.uid().into()),
        };
        self.attempts.insert(pod.uid().into(), attempt);
        // Evictions under one budget go one after another: at once, they would only conflict in the API server.
        self.spent.extend(
            budget.map(|budget| (budget.uid().into(), (budget.metadata.resource_version.clone(), now + RETRY))),
        );
        family.stopping = Some(pod);
        if pod.is_ready() {
            let debt = Debt {
                ready_before: 0,
                sample: pod.clone(),
                members: HashSet::new(),
                is_shrinking: false,
                quiet_since: None,
            };
            let debt = self.debts.entry(owner_uid(pod).into()).or_insert(debt);
            debt.ready_before = debt.ready_before.max(family.ready);
            debt.members.extend(family.members.iter().map(|member| member.uid().to_owned()));
            family.ready -= 1;
        }
    }

    /// Records that an eviction was turned away. If a budget did that, its next change is the time to try again.
    pub fn refused(&mut self, pod: &Pod, reason: String, by_budget: bool, now: Instant) {
        if let Some(attempt) = self.attempts.get_mut(pod.uid()) {
            attempt.until = if by_budget && attempt.budget.is_some() { now } else { now + RETRY };
            attempt.refusal = Some(reason);
        }
    }

    /// Records that an eviction got no answer. It counts as under way for a while, and is then tried again.
    pub fn unanswered(&mut self, pod: &Pod, now: Instant) {
        self.attempts.entry(pod.uid().into()).and_modify(|attempt| attempt.until = now + RETRY);
    }

    /// Brings the debts up to date. Returns a stand-in for each replacement that has no node yet, and, by
    /// owner, what each debt waits for.
    pub fn review(&mut self, scene: &Scene<'_>, now: Instant) -> (Vec<Arc<Pod>>, HashMap<String, String>) {
        let families = self.families(scene.view, &scene.leaving, now);
        self.settle(&families, now);
        let (mut promised, mut awaited, nobody) = (Vec::new(), HashMap::new(), Family::default());
        for (owner, debt) in &self.debts {
            let family = families.get(owner.as_str()).unwrap_or(&nobody);
            let bound = family.starting.iter().filter(|pod| !pod.spec.node_name.is_empty()).count();
            promised.extend(std::iter::repeat_n(
                debt.sample.clone(),
                debt.ready_before.saturating_sub(family.ready + bound),
            ));
            let state = family
                .starting
                .first()
                .map_or("does not exist yet".into(), |pod| format!("{} is not Ready", pod.name()));
            awaited
                .insert(owner.clone(), format!("pod {} was evicted, and its replacement {state}", debt.sample.title()));
        }
        (promised, awaited)
    }
}
