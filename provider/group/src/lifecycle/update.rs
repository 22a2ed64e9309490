//! Update: one call at a time, each planned from the group as it is now, and confirmed by reading back.

use std::time::{Duration, Instant};

use nodegroup_plugin::{ChangeRequest, Context, Failure, State, Stored};

use super::{
    Lifecycle, WRITE_LIMIT,
    diff::Compared,
    sent,
    state::{self, Awaited, Unrolled, VOLATILE},
    wait::gone,
};
use crate::{
    Changes, Cloud, Error, ErrorKind, Faults, Group, Path, READ_LAG, Result, Run, Spec, Status,
    model::marker,
    plan::{announce, steps::Plan},
};

/// What a roll may take for each node, on top of the usual limit.
const ROLL_LIMIT_PER_NODE: Duration = Duration::from_secs(20 * 60);

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn update_group(&self, context: &Context, request: ChangeRequest) -> Result<State, Failure> {
        let mut compared = self.compare(context, &request).await?;
        let doing = format!("updating {}", compared.held.name());
        let replacing = compared.changes.replacing();
        if !replacing.is_empty() && !context.preview {
            return Err(format!("{doing}: only a replacement can change {}", announce::names(&replacing)).into());
        }
        let run = self.run(context, WRITE_LIMIT);
        let fresh = if context.preview { self.memory.recent() } else { self.memory.just_now() };
        let found = run.ask(|| self.cloud.read(&request.stored.id, Some(&compared.news.spec), fresh)).await;
        let found = found.and_then(|found| found.filter(|group| group.status != Status::Deleting).ok_or_else(gone));
        let mut live = found.map_err(|error| error.during(&doing))?;

        let resumed = Awaited::of(&compared.outputs.json);
        let was_healthy = live.status == Status::Active || live.status.is_passing();
        let awaited = resumed.unwrap_or(if was_healthy || C::ECHOES_WRITES { Awaited::Ready } else { Awaited::Rest });
        let may_roll = compared.changes.rolls() || resumed.is_some();
        let run = run.extended(if may_roll { ROLL_LIMIT_PER_NODE * live.size } else { Duration::ZERO });
        let stop =
            |error: Error, live: &Group<C>, reached: &Spec<C>, unrolled: Unrolled, sent, compared: &Compared<C>| {
                let advice = format!(
                    "What was done to the group is in the stack, and {}",
                    state::status_after(live.status, &compared.outputs.json).outlook("goes on from there")
                );
                let mut outputs =
                    self.outputs(live, Some(reached), &[&compared.news.props, &compared.olds, &compared.outputs]);
                sent::note(&mut outputs, &sent);
                state::partial(
                    Error::new(error.kind, format!("{doing}: {error}. {advice}")),
                    &live.id,
                    unrolled.note_in(outputs),
                    awaited,
                )
            };
        let was_draining = marker::is_draining(&live.spec);
        if was_draining {
            self.reinstate(&run, &live, &compared.news.spec).await.map_err(|error| error.during(&doing))?;
        }
        // What the last run did went on without it or was never recorded, so state does not say what is left to do.
        if resumed.is_some() || was_draining {
            let mut unrolled = Unrolled::of(&compared.outputs.json);
            if !context.preview
                && !Plan::new(&compared.news.spec, &compared.changes).overtakes(&live)?
                && let Err(error) = self.catch_up(&run, &mut live, &compared.news.spec, &mut unrolled).await
            {
                return Err(stop(error, &live, &compared.held, unrolled, Changes(Vec::new()), &compared));
            }
            let outputs = unrolled.note_in(self.outputs(&live, Some(&compared.held), &[&compared.outputs])).join();
            compared = self
                .compare(context, &ChangeRequest { stored: Stored { outputs, ..request.stored }, ..request })
                .await?;
        }

        let Compared { news, changes, .. } = &compared;
        let mut plan = Plan::new(&news.spec, changes);
        if plan.moves_bounds()
            && let Some(nodes) = self.count_untold(&run, &live, &news.spec).await?
        {
            plan.keep_nodes(&live, nodes);
        }
        self.vet(&run, &compared, &plan, &live).await?;
        if context.preview {
            return Ok(self.preview_update(&compared, &live));
        }
        if resumed.is_none() && plan.is_idle() {
            return Ok(self.state(&live, news, &compared.outputs));
        }
        let outcome = self.carry_out(&run, &mut live, &mut plan, &news.spec).await;
        self.memory.note_write();
        let (error, reached) = match outcome {
            Ok(()) if live.status == Status::Active || awaited == Awaited::Rest => {
                if live.status != Status::Active {
                    context.warn(format!("the change is made, and as before {}", live.condition()));
                }
                return Ok(self.state(&live, news, &compared.outputs));
            }
            Ok(()) => (Error::refused(live.condition()), news.spec.clone()),
            Err(error) => {
                self.last_look(&mut live, &news.spec).await;
                (error, plan.reached()?)
            }
        };
        Err(stop(error, &live, &reached, Unrolled::left_by(&plan), plan.sent(&live), &compared))
    }

    /// Waits for what the last run left running, and learns how its roll ended.
    async fn catch_up(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        declared: &Spec<C>,
        unrolled: &mut Unrolled,
    ) -> Result<()> {
        if unrolled.operation.is_none() {
            return self.join(run, live, declared).await;
        }
        match self.follow(run, &live.id, unrolled.operation.clone(), "waiting for the roll of the last run").await {
            Err(error) if error.kind == ErrorKind::Refused => {
                run.context.warn(format!("the roll of the last run failed: {error}"))
            }
            Err(error) if error.kind == ErrorKind::NotFound => {
                run.context.warn(format!("{} no longer tells how the roll of the last run ended", C::TITLE))
            }
            Err(error) => return Err(error),
            Ok(()) => unrolled.paths.clear(),
        }
        unrolled.operation = None;
        self.settle(run, live, declared).await
    }

    /// Waits for whatever the cloud is already doing to the group.
    pub(super) async fn join(&self, run: &Run<'_>, live: &mut Group<C>, declared: &Spec<C>) -> Result<()> {
        if !live.status.is_passing() {
            return Ok(());
        }
        run.context.progress(format!("waiting for {}: {}", live.spec.name(), live.condition()));
        self.settle(run, live, declared).await
    }

    /// Says what the update does, and makes the checks that need the cloud.
    async fn vet(&self, run: &Run<'_>, compared: &Compared<C>, plan: &Plan<'_, C>, live: &Group<C>) -> Result<()> {
        let update = plan.remaining(live)?;
        announce::effects(run.context, &compared.changes, &update.changes);
        announce::evictions(run.context, &update);
        let vet = || async {
            let mut faults = Faults::new(&compared.news.props.unknowns, run.context.preview);
            self.cloud.vet(&update, &mut faults).await.map(|()| faults)
        };
        let mut faults = run.ask(vet).await.map_err(|error| error.during(format!("planning {}", live.spec.name())))?;
        self.check_roll(run, &update, &mut faults).await?;
        faults.finish(run.context)
    }

    /// Makes the plan's calls. `live` is as last seen afterwards, whatever the outcome.
    pub(super) async fn carry_out(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        plan: &mut Plan<'_, C>,
        wanted: &Spec<C>,
    ) -> Result<()> {
        if !plan.overtakes(live)? {
            self.join(run, live, wanted).await?;
        }
        let mut backoff = run.backoff();
        while let Some((call, step)) = plan.next(live)? {
            run.pause(Duration::ZERO).await?;
            match self.cloud.apply(call, &step).await {
                Ok(operation) => {
                    let verb = if step.changes.rolls() { "rolling the nodes for" } else { "changing" };
                    let changes = step.changes;
                    let doing = format!("{verb} {}", announce::names(&changes));
                    self.follow(run, &live.id, operation.clone(), &doing).await.inspect_err(|error| {
                        if C::SHOWS_FAILED_ROLLS && changes.rolls() {
                            plan.record_failed_roll(&changes);
                            plan.unseen_roll = operation.filter(|_| error.kind != ErrorKind::Refused);
                        }
                    })?;
                    plan.record(changes);
                }
                Err(error) => backoff.after_write(error).await?,
            }
            self.settle(run, live, wanted).await?;
        }

        let started = Instant::now();
        while !plan.unconfirmed(live).is_empty() {
            if started.elapsed() > READ_LAG {
                let names = announce::names(&plan.unconfirmed(live));
                return Err(Error::refused(format!(
                    "{} accepted the change of {names} but does not show it",
                    C::TITLE
                )));
            }
            run.pause(started.elapsed()).await?;
            self.settle(run, live, wanted).await?;
        }
        Ok(())
    }

    fn preview_update(&self, Compared { news, changes, .. }: &Compared<C>, live: &Group<C>) -> State {
        let mut outputs = self.outputs(live, Some(&news.spec), &[&news.props]);
        changes.apply_to(&mut outputs.json);
        let mut open = Vec::new();
        if changes.iter().any(|change| change.effect.call().is_some()) {
            open.extend(VOLATILE.iter().chain(C::VOLATILE).map(|path| Path::from(*path)));
        }
        // The cloud reports a version in full.
        open.extend(changes.under("version").map(|change| change.path.clone()));
        State { id: live.id.clone(), outputs: state::preview(outputs, &news.props, open), inputs: None }
    }
}
