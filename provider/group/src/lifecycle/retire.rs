//! Takes a living group out of service: its successor first, then its pods, and only then the cloud's delete.

use std::time::Duration;

use nodegroup_drain::{Cluster, Drain, Ending, Order};
use tokio::time::Instant;

use super::{
    Lifecycle, adjust,
    kubernetes::{WAYS_OUT, out_of_reach},
};
use crate::{Cloud, Error, ErrorKind, Group, Result, Run, Spec, Status, model::drain::DrainRules};

/// How long giving the nodes back may be tried for, while the Kubernetes API fails.
const UNDO_LIMIT: Duration = Duration::from_secs(30);
/// How long giving the group back to its autoscaler may take.
const THAW_LIMIT: Duration = Duration::from_secs(15 * 60);

/// One group on its way out.
struct Retirement<'a, C: Cloud> {
    live: Group<C>,
    declared: Option<&'a Spec<C>>,
    rules: &'a DrainRules,
    cluster: &'a Cluster,
    drain: Option<Drain<'a>>,
    /// What to restore if the group stays, once it has been frozen.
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
        let mut retirement =
            Retirement { live: live.clone(), declared, rules, cluster: &cluster, drain: None, unfrozen: None };
        let Err(error) = self.hand_over_and_remove(run, &mut retirement).await else { return Ok(()) };

        let Retirement { mut live, drain, unfrozen, .. } = retirement;
        let spec = live.spec.clone();
        self.last_look(&mut live, &spec).await;
        if matches!(live.status, Status::Deleting | Status::DeleteFailed) {
            return Err(error);
        }
        cluster.set_leaving(&selector, false);
        self.memory.note_deleting(&live.id, false);
        if let Some(drain) = drain {
            undo(run, &drain, true).await;
        }
        if let Some(unfrozen) = unfrozen
            && let Err(cause) = self.thaw(&run.aftermath(THAW_LIMIT), &mut live, &unfrozen).await
        {
            run.context.warn(format!("{} is still frozen at its size: {cause}", spec.name()));
        }
        Err(error)
    }

    async fn hand_over_and_remove<'a>(&self, run: &Run<'a>, retirement: &mut Retirement<'a, C>) -> Result<()> {
        let Retirement { live, rules, cluster, .. } = &*retirement;
        let has_duties = !matches!(live.status, Status::CreateFailed | Status::Deleting | Status::DeleteFailed);
        let mut successor = if has_duties { self.successor(run, live).await } else { Ok(None) };
        if let Err(error) = &successor
            && rules.force
        {
            successor = tolerate(run, "drain.force goes on without a successor", Err(error.clone())).map(|()| None);
        }
        let mut successor = successor?;
        let is_near = |other: &&Group<C>| Self::are_neighbours(&other.spec, &live.spec);
        cluster.set_leaving(&C::nodes(live), true);
        if let Some(successor) = successor.as_ref().filter(is_near).filter(|successor| successor.size > 0) {
            cluster.expect(C::nodes(successor));
        }

        let mut session = None;
        if rules.evicts && live.may_serve() {
            match self.connect(run, &live.spec, rules).await {
                Ok(opened) => session = Some(opened),
                Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
                Err(error) if live.status == Status::CreateFailed => {
                    tracing::debug!("a failed group goes undrained: {error}")
                }
                Err(error) => return Err(out_of_reach(live, &error)),
            }
        }
        let count = |group: &Group<C>| {
            session
                .as_ref()
                .filter(|_| !C::TELLS_LIVE_SIZE)
                .map_or(group.size, |session| session.count(&C::nodes(group)))
        };
        let nodes = count(live);
        let limit = rules.timeout(nodes);
        let run = &run.extended(limit);
        if let Some(successor) = &mut successor {
            // A cloud that tells no live size may have more nodes than its record says, and a resize would take them away.
            let lacking = if count(successor) < nodes { nodes } else { 0 };
            let ready = self.ready_successor(run, successor, lacking);
            match rules.force {
                false => ready.await?,
                true => {
                    let ready = tokio::time::timeout(limit, ready)
                        .await
                        .unwrap_or(Err(Error::refused("it is not ready in time")));
                    tolerate(run, "drain.force goes on without a successor", ready)?;
                }
            }
        }

        let mut is_empty = !live.may_serve();
        if let Some(opened) = &session {
            let successor = successor.as_ref().filter(is_near).filter(|successor| successor.status == Status::Active);
            let mut prospects = self.prospects(run, live).await?;
            prospects.retain(|prospect| successor.is_none_or(|successor| prospect.group != C::nodes(successor)));
            prospects.extend(successor.and_then(Group::prospect));
            let order = Order {
                group: C::nodes(live),
                successor: successor
                    .map(|successor| (C::nodes(successor), count(successor).max(1).min(successor.size))),
                prospects,
                force: rules.force,
            };
            let counted = opened.check_count(&order.group, live.counted_nodes());
            counted.or_else(
                |error| if rules.force { Ok(()) } else { Err(Error::refused(format!("{error}. {WAYS_OUT}"))) },
            )?;
            retirement.drain = Some(Drain::new(cluster, opened.clone(), order, run.context));
            is_empty = self.empty(run, retirement, nodes, limit).await?;
        }

        let Retirement { live, declared, rules, drain, .. } = retirement;
        if !is_empty && (rules.evicts || rules.force) {
            tolerate(run, "the cloud's delete may wait for disruption budgets", self.lower_guard(run, live).await)?;
        }
        if let Some(drain) = drain {
            undo(run, drain, false).await;
        }
        self.remove(run, live, *declared).await
    }

    /// Drains the group, and says whether it is empty now. If not, it is to be deleted with its pods.
    async fn empty(
        &self,
        run: &Run<'_>,
        retirement: &mut Retirement<'_, C>,
        nodes: u32,
        limit: Duration,
    ) -> Result<bool> {
        let Retirement { live, declared, rules, drain: Some(drain), unfrozen, .. } = retirement else {
            return Ok(true);
        };
        let steps = async {
            let mut deadline = Instant::now() + limit;
            let Some(has_pods) = until(run, deadline, drain.prepare()).await? else { return Ok(None) };
            if has_pods && live.status == Status::Active {
                let started = Instant::now();
                *unfrozen = adjust::unfrozen(live, *declared);
                tolerate(
                    run,
                    "the autoscaler may grow the group while it is drained",
                    self.freeze(run, live, nodes).await,
                )?;
                deadline += started.elapsed();
            }
            until(run, deadline, drain.evict()).await
        };
        let outcome: Result<_> = steps.await;
        let late =
            format!("the drain timed out after {} (drain.timeout sets the limit)", humantime::format_duration(limit));
        let waiting = Some(drain.waiting_for())
            .filter(|reasons| !reasons.is_empty())
            .map_or(String::new(), |reasons| format!(": {reasons}"));
        let cause = match outcome {
            Ok(Some(Ending::Emptied)) => {
                return run.guard(async { Ok(drain.let_balancers_go().await) }).await.map(|()| true);
            }
            Ok(Some(Ending::LastNodes)) => {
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

/// Takes our marks off the nodes that stay, even after an interrupt.
async fn undo(run: &Run<'_>, drain: &Drain<'_>, group_stays: bool) {
    let started = Instant::now();
    while let Err(error) = drain.undo(group_stays).await {
        if started.elapsed() > UNDO_LIMIT {
            let advice = "The next drain of the group removes them; each has an annotation under pulumi-nodegroup/";
            return run.context.warn(format!("cordons or holds of ours may remain on the nodes: {error}. {advice}"));
        }
        tokio::time::sleep(Duration::from_secs(1)).await;
    }
}
