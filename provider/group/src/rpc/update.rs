//! Update: one call at a time, each planned from the group as it is now, and confirmed by reading back.

use std::time::Duration;

use nodegroup_drain::undo::Records;
use nodegroup_plugin::{ChangeRequest, Context, Failure, State, Stored};

use super::{Handler, diff::Compared};
use crate::{
    Cloud, Error, ErrorKind, Faults, Group, Path, Result, Run, Spec, Status,
    client::{Cluster, count_nodes, gone},
    model::{drain::DrainRules, marker, sizes},
    rollout::{
        in_place::{self, Disruption, FailedDrain},
        undo, update_checks,
    },
    state::{
        hidden::{Awaited, Hidden},
        outputs::{self, VOLATILE},
    },
    update::{announce, steps::Plan},
};

/// What a roll may take for each node, on top of the usual limit.
const ROLL_LIMIT_PER_NODE: Duration = Duration::from_secs(20 * 60);

/// How long a roll waits for those of the cluster's other groups, each of which has its own limit.
const TURN_LIMIT: Duration = Duration::from_secs(7 * 24 * 3600);

impl<C: Cloud> Handler<C> {
    pub(super) async fn update_group(&self, context: &Context, request: ChangeRequest) -> Result<State, Failure> {
        let mut compared = self.compare(context, &request).await?;
        let doing = format!("updating {}", compared.observed.name());
        let replacing = compared.changes.replacing();
        if !replacing.is_empty() && !context.preview {
            return Err(format!("{doing}: only a replacement can change {}", announce::names(&replacing)).into());
        }
        // The turn comes before the read, so that nothing is planned from the group as it was hours ago.
        let cluster = self.client.cluster(&compared.observed);
        let _turn = match compared.changes.rolls() && !context.preview {
            true => Some(wait_for_turn_to_roll(&self.client.writing(context), &cluster).await?),
            false => None,
        };
        let run = self.client.writing(context);
        let fresh = if context.preview { self.run_context().recent() } else { self.run_context().just_now() };
        let found = run.ask(|| self.client.cloud.read(&request.stored.id, Some(&compared.news.spec), fresh)).await;
        let found = found.and_then(|found| found.filter(|group| group.status != Status::Deleting).ok_or_else(gone));
        let mut live = found.map_err(|error| error.during(&doing))?;

        if compared.hidden.due.is_some() {
            compared = self.review_due_sizes(context, &request, compared, &live).await?;
        }

        let is_resumed = compared.hidden.unfinished.is_some();
        let was_healthy = live.status == Status::Active || live.status.is_passing();
        // Where a read shows a change before it is made, only a healthy group confirms it.
        let needs_health = compared.changes.iter().any(|change| change.field.shown_early && !change.field.rolls());
        let awaited = compared.hidden.unfinished.unwrap_or(if was_healthy || needs_health {
            Awaited::Ready
        } else {
            Awaited::Rest
        });
        let may_roll = compared.changes.rolls() || is_resumed;
        let run = run.extended(if may_roll { ROLL_LIMIT_PER_NODE * live.size } else { Duration::ZERO });
        let record = |error: Error, live: &Group<C>, reached: &Spec<C>, mut hidden: Hidden, compared: &Compared<C>| {
            hidden.unfinished = Some(awaited);
            let sources = [&compared.news.props, &compared.olds, &compared.outputs];
            outputs::partial(
                error.during(&doing),
                &live.id,
                self.shapes.outputs_for(live, Some(reached), &sources, &hidden),
            )
        };
        let stop = |error: Error, live: &Group<C>, reached: &Spec<C>, hidden: Hidden, compared: &Compared<C>| {
            let next = hidden.status(live.status).outlook("goes on from there");
            record(
                error.advise(format!("What was done to the group is in the stack, and {next}")),
                live,
                reached,
                hidden,
                compared,
            )
        };

        let was_draining = marker::is_draining(&live.spec);
        if was_draining {
            context.info(format!("uncordons the nodes of {}, whose drain was cut short", live.spec.name()));
            // A drain that goes on has to wait for the pods that the last one moved.
            let drains =
                !Disruption::of(&Plan::new(&compared.news.spec, &compared.changes).remaining(&live)?, live.size)
                    .is_none();
            let records = if drains { Records::Keep } else { Records::Remove };
            undo::reinstate(&self.client, &run, &live, &compared.news.spec, records)
                .await
                .map_err(|error| error.during(&doing))?;
        }
        // What the last run did went on without it or was never recorded, so state does not say what is left to do.
        if is_resumed || was_draining {
            let mut hidden = compared.hidden.clone();
            if !context.preview
                && !Plan::new(&compared.news.spec, &compared.changes).overtakes(&live)?
                && let Err(error) = self.catch_up(&run, &mut live, &compared.news.spec, &mut hidden).await
            {
                return Err(stop(error, &live, &compared.observed, hidden, &compared));
            }
            compared = self.compare_again(context, &request, &compared, &live, &hidden).await?;
        }

        let plan = self.plan_update(&run, &compared, &live).await?;
        let disruption = Box::pin(self.check_update(&run, &compared, &plan, &live)).await?;
        if context.preview {
            return Ok(self.preview_update(&compared, &live));
        }
        if let Some(disruption) = disruption {
            let rules = DrainRules::new(compared.news.spec.drain.as_ref())?;
            let moving =
                in_place::move_pods_for_update(&self.client, &run, &mut live, &compared.observed, &rules, &disruption);
            let (observed, hidden) = (&compared.observed, compared.hidden.clone());
            match Box::pin(moving).await {
                Ok(()) => {}
                Err(FailedDrain { error, has_written: false }) => return Err(error.during(&doing).into()),
                Err(FailedDrain { error, .. }) => return Err(record(error, &live, observed, hidden, &compared)),
            }
            compared = match self.compare_again(context, &request, &compared, &live, &hidden).await {
                Ok(compared) => compared,
                Err(error) => return Err(stop(error, &live, observed, hidden, &compared)),
            };
            // The size is the autoscaler's again. Sent now, it could take away a node that has not been drained.
            if disruption.shrinks_to.is_some() && C::REMOVES_MACHINES && compared.news.spec.sizes().autoscaling {
                compared.changes.0.retain(|change| !change.is(sizes::DESIRED));
            }
        }

        let Compared { news, hidden, .. } = &compared;
        let run = run.with_time_for(Duration::ZERO);
        let mut plan = self.plan_update(&run, &compared, &live).await?;
        let grows = plan.remaining(&live)?.target.sizes().size > live.size_in_units();
        let _adding_nodes = grows.then(|| self.run_context().note_adding_nodes());
        // What is no longer secret in the inputs is no longer secret in the outputs.
        let finish = |live: &Group<C>| {
            outputs::state(
                &live.id,
                self.shapes.outputs_for(live, Some(&news.spec), &[&news.props], &hidden.clone().finished()),
            )
        };
        if !is_resumed && plan.is_idle() {
            return Ok(finish(&live));
        }
        let describe = || self.client.cloud.describe_to_autoscaler(&run, &live, &news.spec, Some(&compared.observed));
        if let Err(error) = run.persist(describe).await {
            return Err(stop(error, &live, &compared.observed, hidden.clone(), &compared));
        }
        let outcome = self.client.carry_out(&run, &mut live, &mut plan, &news.spec).await;
        self.run_context().note_write();
        let (error, reached) = match outcome {
            Ok(()) if live.status == Status::Active => return Ok(finish(&live)),
            Ok(()) if awaited == Awaited::Rest => {
                context.warn(format!("the change is made, and as before {}", live.condition()));
                return Ok(finish(&live));
            }
            Ok(()) => (Error::refused(live.condition()), news.spec.clone()),
            Err(error) => {
                self.client.last_look(&mut live, &news.spec).await;
                (error, plan.reached()?)
            }
        };
        let mut hidden = hidden.clone();
        let secrets =
            [&news.props, &compared.olds, &compared.outputs].into_iter().flat_map(|props| props.secrets.iter());
        hidden.add_sent(&plan.sent(&live), &secrets.cloned().collect());
        hidden.set_unrolled(&plan.unrolled(), plan.unseen_roll.clone());
        Err(stop(error, &live, &reached, hidden, &compared))
    }

    /// State shows the sizes that a successor is due. Once no Delete is going to give them, or the program asks for
    /// others, the real ones count, and the update makes up the difference.
    async fn review_due_sizes(
        &self,
        context: &Context,
        request: &ChangeRequest,
        compared: Compared<C>,
        live: &Group<C>,
    ) -> Result<Compared<C>> {
        let mut hidden = compared.hidden.clone();
        self.forget_deleted_predecessors(&mut hidden).await;
        hidden.due.take_if(|due| due.is_reached_by(live) || sizes::ALL.iter().any(|path| compared.changes.has(path)));
        if hidden.due.is_some() {
            return Ok(compared);
        }
        self.run_context().note(&context.urn, |notes| notes.due = None);
        self.compare_again(context, request, &compared, live, &hidden).await
    }

    /// Compares the program with the group as it is now, where state no longer says what is left to do.
    async fn compare_again(
        &self,
        context: &Context,
        request: &ChangeRequest,
        compared: &Compared<C>,
        live: &Group<C>,
        hidden: &Hidden,
    ) -> Result<Compared<C>> {
        let outputs = self.shapes.outputs_for(live, Some(&compared.observed), &[&compared.outputs], hidden).join();
        let stored = Stored { outputs, ..request.stored.clone() };
        Box::pin(self.compare(context, &ChangeRequest { stored, ..request.clone() })).await
    }

    async fn plan_update<'a>(&self, run: &Run<'_>, compared: &'a Compared<C>, live: &Group<C>) -> Result<Plan<'a, C>> {
        let desired = &compared.news.spec;
        let mut plan = Plan::new(desired, &compared.changes);
        if plan.moves_bounds() && !live.size_is_live && desired.sizes().autoscaling {
            let rules = DrainRules::new(desired.drain.as_ref())?;
            let session = if rules.evicts { self.client.connect(run, &live.spec, &rules).await.ok() } else { None };
            session.into_iter().for_each(|session| plan.keep_nodes(live, count_nodes(live, Some(&session))));
        }
        Ok(plan)
    }

    /// Waits for what the last run left running, and learns how its roll ended.
    async fn catch_up(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        declared: &Spec<C>,
        hidden: &mut Hidden,
    ) -> Result<()> {
        if hidden.rolling.is_none() {
            return self.client.join(run, live, declared).await;
        }
        match self.client.follow(run, &live.id, hidden.rolling.clone(), "waiting for the roll of the last run").await {
            Err(error) if error.kind == ErrorKind::Refused => {
                run.context.warn(format!("the roll of the last run failed: {error}"))
            }
            Err(error) if error.kind == ErrorKind::NotFound => {
                run.context.warn(format!("{} no longer tells how the roll of the last run ended", C::TITLE))
            }
            Err(error) => return Err(error),
            Ok(()) => hidden.set_unrolled(&[], None),
        }
        hidden.rolling = None;
        self.client.settle(run, live, declared).await
    }

    /// Says what the update does, makes the checks that need the cloud or the cluster, and returns what to drain first.
    async fn check_update(
        &self,
        run: &Run<'_>,
        compared: &Compared<C>,
        plan: &Plan<'_, C>,
        live: &Group<C>,
    ) -> Result<Option<Disruption>> {
        let update = plan.remaining(live)?;
        announce::effects(run.context, &compared.changes, &update.changes);
        announce::rolls::<C>(run.context, &update.changes);
        let check = || async {
            let mut faults = Faults::new(&compared.news.props.unknowns, run.context.preview);
            self.client.cloud.check_update(&update, &mut faults).await.map(|()| faults)
        };
        let mut faults =
            run.ask(check).await.map_err(|error| error.during(format!("planning {}", live.spec.name())))?;
        let disruption = update_checks::check_update(&self.client, run, &update, &mut faults).await?;
        faults.finish(run.context).map(|()| disruption)
    }

    fn preview_update(&self, Compared { news, changes, hidden, .. }: &Compared<C>, live: &Group<C>) -> State {
        let mut outputs = self.shapes.outputs_for(live, Some(&news.spec), &[&news.props], &hidden.only_due());
        changes.apply_to(&mut outputs.json);
        let mut open = Vec::new();
        if changes.iter().any(|change| change.effect.call().is_some()) {
            open.extend(VOLATILE.iter().chain(C::VOLATILE).map(|path| Path::from(*path)));
        }
        // The cloud reports a version in full.
        open.extend(changes.under("version").map(|change| change.path.clone()));
        State { id: live.id.clone(), outputs: outputs::preview(outputs, &news.props, open), inputs: None }
    }
}

async fn wait_for_turn_to_roll<'a>(run: &Run<'_>, cluster: &'a Cluster) -> Result<tokio::sync::MutexGuard<'a, ()>> {
    if cluster.roll.try_lock().is_err() {
        run.context.progress("waiting for another group of the cluster to be rolled");
    }
    run.with_time_for(TURN_LIMIT).guard(async { Ok(cluster.roll.lock().await) }).await
}
