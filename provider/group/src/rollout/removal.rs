//! Deletes a group once its pods have moved.

use std::sync::Arc;

use nodegroup_drain::Session;

use super::{
    Ending, Reason,
    execute::{Executor, warn_on_error},
    goal::Goal,
    machines,
    observe::Observer,
    scaling, undo,
};
use crate::{
    Cloud, Error, ErrorKind, Group, Result, Run, Spec, Status,
    client::{Client, Cluster, count_nodes, half_deleted, unreachable},
    model::drain::DrainRules,
    state::{lineage, run_context::Turn},
};

/// Moves a group's pods away, and then deletes it. After a failure it undoes the marks, the releases and the freeze,
/// unless the cloud has begun the delete. A successor that was grown keeps its size.
pub async fn remove_group<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &Group<C>,
    declared: Option<&Spec<C>>,
    rules: &DrainRules,
    reason: Reason,
    pinned_inputs: Vec<String>,
) -> Result<()> {
    let (cluster, selector) = (client.cluster(&group.spec), C::nodes(group));
    let mut turn = None;
    if reason == Reason::DeleteFirst && rules.evicts && group.may_serve() {
        turn = Some(wait_for_turn(run, &cluster, rules).await?);
    }
    note_leaving(client, run, &cluster, group).await?;
    let mut executor = Executor::new(client, group, declared, rules, reason);
    executor.pinned_inputs = pinned_inputs;
    let Err(error) = Box::pin(executor.drain_and_delete(run)).await else {
        if let Some(mut turn) = turn {
            *turn = Some(group.spec.name().into());
            client.run_context.leave_turn_for_create(&run.context.urn, turn);
        }
        return Ok(());
    };

    let Executor { mut group, log, .. } = executor;
    if log.has_asked_for_delete {
        let spec = group.spec.clone();
        client.last_look(&mut group, &spec).await;
    }
    if !matches!(group.status, Status::Deleting | Status::DeleteFailed) {
        cluster.leaving.lock().remove(&selector);
        Box::pin(log.undo(client, run, &mut group, reason)).await;
    }
    Err(error)
}

/// Records that the group is going, unless the cloud would refuse its delete once the pods have moved.
async fn note_leaving<C: Cloud>(client: &Client<C>, run: &Run<'_>, cluster: &Cluster, group: &Group<C>) -> Result<()> {
    let required = run.ask(|| client.cloud.required_kind(group)).await?;
    // One lock covers the look and the entry, or the last two of a kind could each count on the other.
    let mut leaving = cluster.leaving.lock();
    if let Some(required) = required.filter(|required| required.others.iter().all(|other| leaving.contains(other))) {
        return Err(Error::refused(required.refusal).during("the group stays, and no pod was moved"));
    }
    leaving.insert(C::nodes(group));
    Ok(())
}

/// Two delete-first groups that went together would leave each other's pods nowhere to go.
async fn wait_for_turn(run: &Run<'_>, cluster: &Cluster, rules: &DrainRules) -> Result<Turn> {
    if cluster.turn.try_lock().is_err() {
        run.context.progress("waiting for another DELETE_FIRST group of the cluster to be replaced");
    }
    let turn = run.guard(async { Ok(cluster.turn.clone().lock_owned().await) }).await?;
    match &*turn {
        Some(other) if !rules.force => Err(Error::refused(format!(
            "the group stays, because {other} was deleted first and its successor failed. Mend that, and run `pulumi up` again"
        ))),
        _ => Ok(turn),
    }
}

impl<C: Cloud> Executor<'_, C> {
    async fn drain_and_delete(&mut self, run: &Run<'_>) -> Result<()> {
        let client = self.client;
        let successor = match self.reason {
            Reason::FailedSuccessor => None,
            _ if self.rules.force => warn_on_error(
                run,
                "drain.force goes on without a successor",
                lineage::successor(client, run, &self.group).await,
            )?
            .flatten(),
            _ => lineage::successor(client, run, &self.group).await?,
        };
        let session = self.connect(run).await?;
        let nodes = count_nodes(&self.group, session.as_deref());
        client.run_context.note_predecessor(&run.context.urn, |noted| {
            noted.size = if noted.id == self.group.id { nodes } else { noted.size };
        });
        let neighbour = successor.as_ref().filter(|successor| successor.group.spec.is_in_cluster_of(&self.group.spec));
        self.log.held = neighbour.map(|successor| C::nodes(&successor.group));
        let mut observer = Observer::new(client, run, &self.group, successor, session.is_some()).await?;
        self.log.session.clone_from(&session);

        let made_room = Box::pin(self.make_room(run, &mut observer, session.as_ref())).await;
        if self.rules.force || !self.rules.evicts {
            warn_on_error(run, "the delete goes on although its successor is not at its full size", made_room)?;
        } else {
            made_room?;
        }
        let run = &run.with_time_for(self.rules.timeout(nodes));
        let ending = self.drain(run, &mut observer, Goal::DeleteGroup).await?;
        self.delete(run, &ending).await
    }

    /// The way into the cluster, unless there is nothing to drain or the cloud is to do it.
    async fn connect(&self, run: &Run<'_>) -> Result<Option<Arc<Session>>> {
        if !self.rules.evicts || !self.group.may_serve() && !self.has_machines_beyond_its_size(run).await? {
            return Ok(None);
        }
        match self.client.connect(run, &self.group.spec, self.rules).await {
            Ok(session) => Ok(Some(session)),
            Err(error) if error.kind == ErrorKind::Stopped => Err(error),
            Err(_) if self.group.status == Status::CreateFailed => Ok(None),
            Err(error) => Err(unreachable(&self.group, &error)),
        }
    }

    /// A size of zero may be a goal that the cloud has failed to reach, or lag behind the autoscaler.
    async fn has_machines_beyond_its_size(&self, run: &Run<'_>) -> Result<bool> {
        if matches!(self.group.status, Status::Deleting | Status::DeleteFailed) {
            return Ok(false);
        }
        match machines::fleet(self.client, run, &self.group).await {
            // An empty group's removal needs no permission to list machines.
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => Ok(false),
            fleet => Ok(fleet?.size() > 0),
        }
    }

    async fn delete(&mut self, run: &Run<'_>, ending: &Ending) -> Result<()> {
        let has_pods = match ending {
            Ending::Emptied { left_behind } => !left_behind.is_empty(),
            Ending::NotDrained => self.rules.force && self.group.may_serve(),
            Ending::LastNodes { .. } | Ending::Forced { .. } => true,
        };
        // A delete that a budget has failed leaves pods on a group that no longer counts as serving.
        if has_pods || self.rules.force && self.group.status == Status::DeleteFailed {
            self.client.cloud.give_up_pods(&self.group);
        }
        if has_pods {
            self.log.spec_before_ignoring_budgets = Some(self.group.spec.clone());
            let ignored = scaling::ignore_budgets(self.client, run, &mut self.group).await;
            warn_on_error(run, "the cloud's delete may wait for disruption budgets", ignored)?;
        }
        if let Some((session, successor)) = self.log.session.as_ref().zip(self.log.held.as_ref())
            && !self.cluster.leaving.lock().contains(successor)
            && let Err(cause) = undo::release_holds(run, session, successor).await
        {
            undo::warn_of_marks(run, &cause, false);
        }
        self.log.has_asked_for_delete = true;
        self.client.remove(run, &self.group, self.declared).await.map_err(half_deleted)
    }
}
