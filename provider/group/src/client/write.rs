//! Creates and updates, each safe against a lost answer.

use std::time::{Duration, Instant};

use nodegroup_plugin::Context;

use super::Client;
use crate::{
    Accepted, Belonging, Cloud, Error, ErrorKind, Fresh, Group, Groups, Plan, READ_LAG, Result, Run, Spec, Unmodelled,
    model::marker::Marker, state::lineage::import_command, update::announce,
};

pub fn name_taken<C: Cloud>(context: &Context, existing: &Group<C>) -> Error {
    let command = import_command(context.name(), &existing.id);
    Error::refused(format!(
        "a group named {} already exists, and is left as it is. To manage it, run `{command}`; to create another, \
         change or remove name. To replace it under the same name, with downtime, set replaceStrategy to DELETE_FIRST \
         together with the deleteBeforeReplace option",
        existing.spec.name()
    ))
}

impl<C: Cloud> Client<C> {
    /// Asks for the group. When an answer is lost, the marker, which is new in each attempt, tells whether it was made.
    /// `belongings` are those that no other group has, and that are deleted if the request fails. They stay for the next
    /// try if the cloud has only refused a `carried` setting.
    pub async fn request(
        &self,
        run: &Run<'_>,
        spec: &Spec<C>,
        carried: &[Unmodelled],
        belongings: &[Belonging],
    ) -> Result<Accepted> {
        run.context.put_on_record(format!("asking {} for the group {}", C::TITLE, spec.name())).await;
        let (mut backoff, mut may_exist, mut was_unanswered) = (run.backoff(), false, false);
        let error = loop {
            let mut error = match run.persist(|| self.cloud.create(run, spec, carried)).await {
                Ok(accepted) => return Ok(accepted),
                Err(error) => error,
            };
            was_unanswered |= error.kind == ErrorKind::Unanswered;
            may_exist |= matches!(error.kind, ErrorKind::Unanswered | ErrorKind::NameTaken);
            match self.cloud.list(spec, spec.name.as_deref(), Fresh::now()).await.and_then(Groups::only) {
                Ok(Some(group)) if Marker::of(&group.spec) == Marker::of(spec) => {
                    return Ok(Accepted { id: group.id, operation: None });
                }
                Ok(Some(group)) => (error, may_exist) = (name_taken(run.context, &group), false),
                // A listing may lag behind a create whose answer was lost.
                Ok(None) if was_unanswered && error.kind == ErrorKind::NameTaken => error.kind = ErrorKind::Unanswered,
                Ok(None) => may_exist = was_unanswered && error.kind != ErrorKind::Refused,
                Err(_) if may_exist => error.kind = ErrorKind::Unanswered,
                Err(_) => {}
            }
            if let Err(error) = backoff.after_write(error).await {
                break error;
            }
        };
        if may_exist {
            let names = belongings.iter().map(Belonging::to_string).collect::<Vec<_>>().join(" and ");
            let beside = if names.is_empty() { names } else { format!("; if not, remove {names}") };
            let advice =
                format!("The request may have arrived: if the group appears, bring it in with `pulumi import`{beside}");
            return Err(error.advise(advice));
        }
        if !carried.iter().any(|setting| setting.is_refused_by(&error)) {
            self.clean_up_or_warn(run, spec, belongings).await;
        }
        Err(error)
    }

    /// Deletes these belongings of a group that is gone or was never made, and names each that stays.
    pub async fn clean_up_or_warn(&self, run: &Run<'_>, spec: &Spec<C>, belongings: &[Belonging]) {
        for belonging in belongings {
            if let Err(cause) = run.persist(|| self.cloud.clean_up(run, spec, belonging)).await {
                run.context.warn(format!("{belonging} is left behind: {cause}"));
            }
        }
    }

    /// Makes the plan's calls. `live` is as last seen afterwards, whatever the outcome.
    pub async fn carry_out(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        plan: &mut Plan<'_, C>,
        desired: &Spec<C>,
    ) -> Result<()> {
        let size_at_first = live.size_in_units();
        if !plan.overtakes(live)? {
            self.join(run, live, desired).await?;
            plan.drop_overtaken_growth(size_at_first, live);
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
                        if changes.iter().any(|change| change.field.rolls() && change.field.shown_early) {
                            plan.record_failed_roll(&changes);
                            plan.unseen_roll = operation.filter(|_| error.kind != ErrorKind::Refused);
                        }
                    })?;
                    plan.record(changes);
                }
                Err(error) => backoff.after_write(error).await?,
            }
            self.settle(run, live, desired).await?;
            plan.drop_overtaken_growth(size_at_first, live);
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
            self.settle(run, live, desired).await?;
        }
        Ok(())
    }
}
