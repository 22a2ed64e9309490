//! The updates that take pods off their nodes: a shrink, and a `NoExecute` taint. The pods are moved first.

use std::time::Duration;

use nodegroup_drain::{Destination, Session, Taint, Timestamp, undo::Records};

use super::{Reason, execute::Executor, goal::Goal, observe::Observer, progress::next_look, scaling, surge::Due, undo};
use crate::{
    Cloud, Error, Grace, Group, Result, Run, Spec, Step, TaintEffect,
    client::Client,
    model::{drain::DrainRules, sizes},
    update::table::Effect,
};

/// How long a cloud gets to put a taint on the nodes, once it has taken the update.
const TAINT_LIMIT: Duration = Duration::from_secs(10 * 60);

/// What an update would do to the pods.
pub struct Disruption {
    /// How many nodes the group is to have, if it may have more now.
    pub shrinks_to: Option<u32>,
    /// The `NoExecute` taints that the running nodes get.
    pub taints: Vec<Taint>,
    /// The bounds that the group is to have.
    bounds: Due,
    /// All the taints that the group is to have.
    all_taints: Vec<crate::Taint>,
}

impl Disruption {
    /// `nodes` is the group's real number of nodes.
    pub fn of<C: Cloud>(update: &Step<'_, C>, nodes: u32) -> Self {
        let Step { live, target, changes, .. } = update;
        let (spread, bounds) = (C::spread(target), target.sizes());
        // A cloud that does not tell its size has no change of it to show for a lower bound.
        let size = if changes.has(sizes::DESIRED) { bounds.size } else { bounds.max };
        let is_resized = changes.has(sizes::DESIRED) || !live.size_is_live && changes.has(sizes::BOUNDS[1]);
        let keeps_zones = spread.zones == C::spread(&live.spec).zones;
        let is_live = changes.under("taints").any(|change| matches!(change.effect, Effect::Live(_)));
        let is_new = |taint: &&crate::Taint| is_live && !live.spec.taints.contains(taint);
        let added = target.taints.iter().filter(is_new).filter(|taint| taint.effect == TaintEffect::NoExecute);
        Self {
            shrinks_to: Some(spread.to_nodes(size)).filter(|size| is_resized && keeps_zones && *size < nodes),
            taints: added.filter(|_| live.may_serve()).map(Taint::from).collect(),
            bounds: Due::new(bounds, spread, nodes),
            all_taints: target.taints.clone(),
        }
    }

    pub fn is_none(&self) -> bool {
        self.shrinks_to.is_none() && self.taints.is_empty()
    }
}

/// Why the drain for an update has failed.
pub struct FailedDrain {
    pub error: Error,
    /// Whether the cloud was asked to change the group, so that state has to record it anew.
    pub has_written: bool,
}

/// Moves the pods, removes the machines and sets the taints. The group ends with its new bounds.
/// `group` is as last seen afterwards, whatever the outcome.
pub async fn move_pods_for_update<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    last_applied: &Spec<C>,
    rules: &DrainRules,
    disruption: &Disruption,
) -> Result<(), FailedDrain> {
    let mut executor = Executor::new(client, group, Some(last_applied), rules, Reason::Update);
    let outcome = Box::pin(executor.update(run, disruption)).await;
    let Executor { group: last_seen, log, .. } = executor;
    *group = last_seen;
    let Err(error) = outcome else { return Ok(()) };
    let has_written = log.is_frozen;
    Box::pin(log.undo(client, run, group, Reason::Update)).await;
    Err(FailedDrain { error, has_written })
}

impl<C: Cloud> Executor<'_, C> {
    async fn update(&mut self, run: &Run<'_>, disruption: &Disruption) -> Result<()> {
        let session = self.client.connect(run, &self.group.spec, self.rules).await?;
        self.log.session = Some(session.clone());
        let mut observer = Observer::new(self.client, run, &self.group, None, true).await?;
        let selector = C::nodes(&self.group);
        // The taint goes first: after a shrink its pods would have to move twice.
        let goal = Goal::Taint(disruption.taints.clone());
        let needs_drain = !disruption.taints.is_empty() && {
            let cache = session.cache();
            let snapshot = goal.snapshot(&cache, Timestamp::now(), &selector, |_| None);
            // An earlier run may have moved the last pod, whose replacement still has to be waited for.
            !snapshot.pods.is_empty() || snapshot.drained.iter().any(|node| node.has_move_records())
        };
        if needs_drain {
            let run = &run.with_time_for(self.rules.timeout(self.group.size));
            self.drain(run, &mut observer, goal).await?;
            scaling::set_taints(self.client, run, &mut self.group, &disruption.all_taints).await?;
            self.await_taints(run, &session, &disruption.taints).await?;
            undo::restore(run, &session, &selector, &[], Records::Remove).await?;
        }
        if let Some(size) = disruption.shrinks_to.filter(|_| C::REMOVES_MACHINES) {
            self.shrink_to(run, &mut observer, &session, size, Destination::AnyNode).await?;
            undo::restore(run, &session, &selector, &self.log.removed_machines, Records::Remove).await?;
        }
        if self.log.is_frozen {
            let before = self.log.spec_before_freeze.clone();
            let thawed = scaling::with_bounds(&self.group, before, disruption.bounds);
            scaling::thaw(self.client, &run.with_time_for(Duration::ZERO), &mut self.group, thawed, false).await?;
        }
        Ok(())
    }

    /// The nodes stay cordoned until they have the taints, or the pods that were moved could come back to be evicted.
    async fn await_taints(&self, run: &Run<'_>, session: &Session, taints: &[Taint]) -> Result<()> {
        let (selector, mut changes, mut late) = (C::nodes(&self.group), session.changes(), Grace::new(TAINT_LIMIT));
        loop {
            let are_tainted = {
                let cache = session.cache();
                let mut nodes = cache.nodes.all().filter(|node| node.is_in(&selector) && node.is_ready());
                nodes.all(|node| taints.iter().all(|taint| node.spec.taints.contains(taint)))
            };
            if are_tainted {
                return Ok(());
            }
            if late.is_over(true) {
                run.context.warn(format!("{} has not put the new taints on all the nodes yet", C::TITLE));
                return Ok(());
            }
            run.context.progress("waiting for the nodes to show their taints");
            run.guard(async {
                next_look(Some(&mut changes), Duration::from_millis(2)).await;
                Ok(())
            })
            .await?;
        }
    }
}
