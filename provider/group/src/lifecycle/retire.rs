//! Takes a living group out of service: its successor first, then its pods, and only then the cloud's delete.

use std::{sync::Arc, time::Duration};

use futures::FutureExt;
use nodegroup_drain::{Cluster, Drain, Ending, Session, Work};
use tokio::time::Instant;

use super::{
    Lifecycle, adjust,
    kubernetes::{WAYS_OUT, node_count, out_of_reach},
    reinstate::{NEXT_UP_REINSTATES, marks_remain, persistently},
    removal::half_deleted,
};
use crate::{
    Cloud, Error, ErrorKind, Group, Result, Run, Spec, Status,
    model::{drain::DrainRules, marker},
};

/// How long a freeze waits for a busy group. One that is short of machines may stay busy until it is deleted.
const REST_LIMIT: Duration = Duration::from_secs(30);
/// How long giving the group back to its autoscaler may take.
const THAW_LIMIT: Duration = Duration::from_secs(15 * 60);

/// One group on its way out.
struct Retirement<'a, C: Cloud> {
    live: Group<C>,
    declared: Option<&'a Spec<C>>,
    rules: &'a DrainRules,
    cluster: &'a Cluster,
    drain: Option<Drain<'a>>,
    /// Whether the program can still keep it. The engine asks for a replaced group's delete until that is done.
    may_stay: bool,
    /// Whether a freeze or a label has been asked for.
    is_frozen: bool,
    /// What to restore then if the group stays, where an autoscaler is to own it.
    unfrozen: Option<Spec<C>>,
}

/// A failure that a drain can do without is only told.
fn tolerate(run: &Run<'_>, what: &str, outcome: Result<()>) -> Result<()> {
    match outcome {
        Err(error) if error.kind != ErrorKind::Stopped => run.context.warn(format!("{what}: {error}")),
        other => return other,
    }
    Ok(())
}

/// A fault of the successor stops the delete, unless that is forced.
fn unless_forced<T: Default>(run: &Run<'_>, rules: &DrainRules, outcome: Result<T>) -> Result<T> {
    match outcome {
        Err(error) if rules.force => {
            tolerate(run, "drain.force goes on without a successor", Err(error)).map(|()| T::default())
        }
        other => other,
    }
}

/// `None` if the drain's own time runs out first.
async fn until<T>(
    run: &Run<'_>,
    deadline: Instant,
    step: impl Future<Output = nodegroup_drain::Result<T>>,
) -> Result<Option<T>> {
    run.guard(async { tokio::time::timeout_at(deadline, step).await.ok().transpose().map_err(Error::refused) }).await
}

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn retire(
        &self,
        run: &Run<'_>,
        live: &Group<C>,
        declared: Option<&Spec<C>>,
        rules: &DrainRules,
    ) -> Result<()> {
        let (cluster, selector) = (self.cluster(&live.spec), C::nodes(live));
        let may_stay = self.memory.recall(&run.context.urn).current_id.is_none_or(|id| id == live.id);
        let mut retirement = Retirement {
            live: live.clone(),
            declared,
            rules,
            cluster: &cluster,
            drain: None,
            may_stay,
            is_frozen: false,
            unfrozen: None,
        };
        let Err(error) = self.hand_over_and_remove(run, &mut retirement).await else { return Ok(()) };

        let Retirement { mut live, drain, is_frozen, unfrozen, .. } = retirement;
        let spec = live.spec.clone();
        self.last_look(&mut live, &spec).await;
        if matches!(live.status, Status::Deleting | Status::DeleteFailed) {
            return Err(error);
        }
        cluster.set_leaving(&selector, false);
        self.memory.note_deleting(&live.id, false);
        let Some(drain) = drain else { return Err(error) };
        let undone = persistently(|| drain.undo(true)).await;
        if is_frozen
            && let Err(cause) = self.thaw(&run.aftermath(THAW_LIMIT), &mut live, unfrozen, undone.is_err()).await
        {
            let advice = if may_stay { NEXT_UP_REINSTATES } else { "The next `pulumi up` goes on with its delete" };
            run.context.warn(format!("{} is still frozen for its drain: {cause}. {advice}", spec.name()));
        }
        if let Err(cause) = undone {
            marks_remain(run, &cause, marker::is_draining(&live.spec));
        }
        Err(error)
    }

    async fn hand_over_and_remove<'a>(&self, run: &Run<'a>, retirement: &mut Retirement<'a, C>) -> Result<()> {
        let Retirement { live, rules, cluster, .. } = &*retirement;
        let mut heir = unless_forced(run, rules, self.heir(run, live).await)?;
        // Both at once, or another delete of this run could take the cluster's last nodes to be going.
        cluster.set_leaving(&C::nodes(live), true);
        if let Some(heir) = heir.as_ref().filter(|heir| heir.brings_nodes_for(live)) {
            cluster.expect(C::nodes(&heir.group));
        }

        let session = self.session_to_drain(run, live, rules).await?;
        let nodes = node_count(live, session.as_deref());
        self.memory.note_outgoing_size(&run.context.urn, nodes);
        let limit = rules.timeout(nodes);
        let run = &run.extended(limit);
        if let Some(heir) = &mut heir {
            let ready = self.ready_heir(run, heir, nodes, session.as_deref());
            let ready = tokio::time::timeout(if rules.force { limit } else { Duration::MAX }, ready).await;
            unless_forced(run, rules, ready.unwrap_or(Err(Error::refused("it is not ready in time"))))?;
        }

        let mut is_empty = !live.may_serve();
        if let Some(session) = session {
            let order = self.order(run, live, heir.as_ref(), &session, rules).await?;
            retirement.drain = Some(Drain::new(cluster, session.clone(), order, run.context));
            is_empty = self.empty(run, retirement, &session, limit).await?;
        }

        let Retirement { live, declared, rules, drain, .. } = retirement;
        if !is_empty && (rules.evicts || rules.force) {
            tolerate(run, "the cloud's delete may wait for disruption budgets", self.lower_guard(run, live).await)?;
        }
        if let Some(drain) = drain
            && let Err(cause) = persistently(|| drain.undo(false)).await
        {
            marks_remain(run, &cause, false);
        }
        self.remove(run, live, *declared).await.map_err(half_deleted)
    }

    /// The way into the cluster, unless there is nothing to drain or the cloud is to do it.
    async fn session_to_drain(
        &self,
        run: &Run<'_>,
        live: &Group<C>,
        rules: &DrainRules,
    ) -> Result<Option<Arc<Session>>> {
        if !rules.evicts || !live.may_serve() {
            return Ok(None);
        }
        match self.connect(run, &live.spec, rules).await {
            Ok(session) => Ok(Some(session)),
            Err(error) if error.kind == ErrorKind::Stopped => Err(error),
            Err(_) if live.status == Status::CreateFailed => Ok(None),
            Err(error) => Err(out_of_reach(live, &error)),
        }
    }

    /// Drains the group, and says whether it is empty now. If not, it is to be deleted with its pods.
    async fn empty(
        &self,
        run: &Run<'_>,
        retirement: &mut Retirement<'_, C>,
        session: &Session,
        limit: Duration,
    ) -> Result<bool> {
        let Retirement { live, declared, rules, drain: Some(drain), may_stay, is_frozen, unfrozen, .. } = retirement
        else {
            return Ok(true);
        };
        let steps = async {
            let mut deadline = Instant::now() + limit;
            let Some(work) = until(run, deadline, drain.prepare()).await? else { return Ok(None) };
            let freezes = match work {
                Work::Nothing { has_pods } => return Ok(Some(Ending::LastNodes { has_pods })),
                Work::Cordon => *may_stay && session.count(&C::nodes(live)) > 0,
                Work::Evict => true,
            };
            if freezes && matches!(live.status, Status::Active | Status::Updating) {
                let started = Instant::now();
                let frozen = async {
                    // The autoscaler may have grown it while the successor was waited for.
                    let spec = declared.unwrap_or(&live.spec).clone();
                    let rested = tokio::time::timeout(REST_LIMIT, self.settle(run, live, &spec)).await;
                    rested.unwrap_or_else(|_| Err(Error::refused(live.condition())))?;
                    *unfrozen = adjust::unfrozen(live, *declared);
                    *is_frozen = *may_stay || unfrozen.is_some();
                    self.freeze(run, live, node_count(live, Some(session)), *may_stay).await
                };
                tolerate(run, "the drain goes on without its freeze or label", frozen.await)?;
                deadline += started.elapsed();
            }
            until(run, deadline, drain.evict(deadline.saturating_duration_since(Instant::now()) / 4)).await
        };
        let outcome: Result<_> = steps.await;
        let late =
            format!("the drain timed out after {} (drain.timeout sets the limit)", humantime::format_duration(limit));
        let waiting = Some(drain.waiting_for())
            .filter(|reasons| !reasons.is_empty())
            .map_or(String::new(), |reasons| format!(": {reasons}"));
        let cause = match outcome {
            Ok(Some(Ending::Emptied)) => {
                return run.guard(drain.let_balancers_go().map(|()| Ok(true))).await;
            }
            // Pods that the other last groups lose may yet land here.
            Ok(Some(Ending::LastNodes { has_pods: false })) => return Ok(false),
            Ok(Some(Ending::LastNodes { has_pods: true })) => {
                run.context.warn("no Ready node is left outside the groups being deleted, so the pods go with their nodes, unevicted");
                return Ok(false);
            }
            Ok(None) if rules.force => {
                run.context
                    .warn(format!("{late}, and drain.force deletes the group with the pods that are left{waiting}"));
                return Ok(false);
            }
            Ok(None) => format!("{late}{waiting}"),
            Err(error) if error.kind == ErrorKind::Stopped => format!("the drain was stopped, {error}{waiting}"),
            Err(error) => error.message,
        };
        Err(Error::refused(format!("{cause}. The group stays, and the next `pulumi up` goes on from here. {WAYS_OUT}")))
    }
}
