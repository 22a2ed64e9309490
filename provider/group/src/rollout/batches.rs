//! Replaces a group a few machines at a time, while its successor has less than the size that it is due.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use nodegroup_drain::{Destination, Session, Timestamp, count, kube::objects::Node, undo::Records};

use super::{
    execute::Executor,
    goal::Goal,
    machines,
    observe::Observer,
    preflight::GroupToDrain,
    scaling, successor,
    surge::{Counts, Due, Limits, SurgeStep, next_step},
    undo,
};
use crate::{
    Cloud, Error, Fleet, Grace, Group, Result, Run, Status,
    client::{Client, gone},
};

/// The pause between two requests for machines, while the cloud has none. It starts short, since another group's batch
/// may be about to free some.
const ROOM_RETRIES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(30));
/// For this long after a refusal, only the machines that a batch has freed are asked for. A cloud may limit the requests
/// to one group, and count those that it refuses.
const REFUSAL_HOLDS: Duration = Duration::from_secs(10 * 60);

impl<C: Cloud> Executor<'_, C> {
    /// Trades the group's machines for the successor's, until the rest of the group can go at once.
    pub(super) async fn make_room(
        &mut self,
        run: &Run<'_>,
        observer: &mut Observer<'_, C>,
        session: Option<&Arc<Session>>,
    ) -> Result<()> {
        let (client, notes) = (self.client, self.client.run_context.notes(&run.context.urn));
        let Some((due, mut new)) = observer.successor.as_ref().and_then(|it| Some((it.due?, it.group.clone()))) else {
            return Ok(());
        };
        let upgrade = notes.checked.as_ref().map(|inputs| inputs.upgrade()).unwrap_or_default();
        let limits = Limits::new(upgrade, due, C::spread(&new.spec));
        let other_old = other_predecessors(client, run, &self.group.id).await?.iter().map(|group| group.size).sum();
        let timeout = self.rules.timeout(self.group.size);
        let (mut has_just_grown, mut shortage, mut last_batch) = (false, None, 0);
        let (mut without_room, mut pause) = (Grace::new(timeout), ROOM_RETRIES.0);
        let (mut refused_at, mut freed) = (None::<Instant>, 0);
        loop {
            let run = &run.with_time_for(timeout);
            let spec = new.spec.clone();
            client.join(run, &mut new, &spec).await?;
            let old_fleet = machines::await_terminations(client, run, &self.group, &[]).await?;
            let (old, launched) = (old_fleet.size(), machines::fleet(client, run, &new).await?.size());
            let ready = match session {
                // Which old nodes can be emptied depends on where the new ones are.
                Some(session) if has_just_grown || launched >= limits.allowed(due, old + other_old) => {
                    self.await_nodes(run, session, &new).await.map_err(|error| self.given_up(error))?
                }
                _ => launched,
            };
            let counts = Counts { old, other_old, new: launched, ready };
            let step = next_step(due, limits, counts, has_just_grown);
            has_just_grown = matches!(step, SurgeStep::Grow(_));
            let (removed, destination, session) = match (step, session) {
                (SurgeStep::Grow(nodes), _) => {
                    let most = std::mem::take(&mut last_batch);
                    let fitting = std::mem::take(&mut freed) / limits.step * limits.step;
                    let is_short = fitting > 0 && refused_at.is_some_and(|at| at.elapsed() < REFUSAL_HOLDS);
                    let nodes = if is_short { nodes.min(launched + fitting) } else { nodes };
                    let (grown, drained) = tokio::join!(
                        Box::pin(machines::grow(client, run, &mut new, due, nodes)),
                        Box::pin(self.drain_next_batch(run, observer, &old_fleet, most))
                    );
                    drained?;
                    let growing = format!("growing its successor {}", new.spec.name());
                    let lacking = grown.map_err(|error| self.given_up(error.during(growing)))?;
                    if lacking.as_ref().is_some_and(|lacking| lacking.is_refusal) {
                        refused_at = Some(Instant::now());
                    }
                    let lacking = lacking.map(|lacking| lacking.reason);
                    if let (None, Some(reason)) = (&shortage, &lacking) {
                        run.context.info(format!("goes on with the machines that {} gives: {reason}", C::TITLE));
                    }
                    shortage = lacking.or(shortage);
                    continue;
                }
                (SurgeStep::Finish, _) | (_, None) => break,
                (SurgeStep::AwaitRoom, _) => {
                    if ready < launched {
                        let (name, nodes) = (new.spec.name(), count(launched as usize, "node"));
                        return Err(
                            self.given_up(Error::refused(format!("its successor {name} has {ready} of {nodes} Ready")))
                        );
                    }
                    let reason = shortage.clone().unwrap_or("upgrade.maxSurge and maxUnavailable allow none".into());
                    if without_room.is_over(true) || shortage.is_none() {
                        return Err(self.given_up(Error::refused(format!(
                            "its successor {} gets no more machines: {reason}. Raise the quota, or set \
                             upgrade.maxUnavailable so that old nodes go first",
                            new.spec.name()
                        ))));
                    }
                    run.context.progress(format!("waiting for a machine: {reason}"));
                    run.pause(pause).await.map_err(|error| self.given_up(error))?;
                    pause = (pause * 2).min(ROOM_RETRIES.1);
                    continue;
                }
                (SurgeStep::Batch(nodes), Some(session)) => {
                    last_batch = nodes;
                    (nodes, Destination::OtherGroups, session)
                }
                (SurgeStep::FreeUp(nodes), Some(session)) => {
                    undo::restore(run, session, &C::nodes(&self.group), &self.log.removed_machines, Records::Keep)
                        .await?;
                    (nodes, Destination::AnyNode, session)
                }
            };
            (without_room, pause, freed) = (Grace::new(timeout), ROOM_RETRIES.0, removed);
            let pods = count(session.count_pods(&C::nodes(&self.group)), "pod");
            let old_nodes = count(old as usize, "old node");
            run.context.progress(format!("{old_nodes}, {} of {} new, {pods} left", counts.new, due.size));
            observer.read_again(run, &self.group).await?;
            self.shrink_to(run, observer, session, old - removed, destination).await?;
        }
        if new.size >= due.size {
            scaling::give_due_bounds(client, run, &mut new, due).await?;
        }
        observer.read_again(run, &self.group).await
    }

    /// Uses the time in which new machines boot to empty as many as `most` old nodes, if there is room for their pods.
    /// Going further ahead than one batch would crowd the first new nodes, and leave the last ones empty.
    async fn drain_next_batch(
        &mut self,
        run: &Run<'_>,
        observer: &mut Observer<'_, C>,
        old_fleet: &Fleet,
        most: u32,
    ) -> Result<()> {
        let has_machine = |node: &Node| old_fleet.launched.contains(&node.spec.provider_id);
        let (group, policy) = (C::nodes(&self.group), self.rules.policy());
        let goal = self.log.session.as_ref().and_then(|session| {
            Goal::next_batch(&session.cache(), Timestamp::now(), &group, has_machine, most as usize, policy)
        });
        if let Some(goal) = goal {
            self.drain(run, observer, goal).await?;
        }
        Ok(())
    }

    /// Gives the successor's nodes time to start, and returns how many take pods.
    async fn await_nodes(&self, run: &Run<'_>, session: &Arc<Session>, new: &Group<C>) -> Result<u32> {
        let (group, rules) = (self.group.clone(), self.rules.clone());
        let old = GroupToDrain { group, session: session.clone(), rules, deletes_first: false };
        successor::wait_for_nodes(self.client, run, new, &old).await?;
        let selector = C::nodes(new);
        Ok(session.cache().nodes.all().filter(|node| node.is_in(&selector) && node.is_ready()).count() as u32)
    }
}

/// The groups, other than `deleted`, that the resource's current group has replaced and that still exist.
async fn other_predecessors<C: Cloud>(client: &Client<C>, run: &Run<'_>, deleted: &str) -> Result<Vec<Group<C>>> {
    let mut groups = Vec::new();
    for id in client.run_context.notes(&run.context.urn).ways_back {
        if id != deleted && C::recognises(&id) {
            groups.extend(client.current(run, &id, None).await?.filter(|group| group.status != Status::Deleting));
        }
    }
    Ok(groups)
}

/// Gives a successor all that it is due, once its last predecessor, `deleted`, is out of its way.
pub async fn complete_successor<C: Cloud>(client: &Client<C>, run: &Run<'_>, deleted: &str) -> Result<()> {
    let notes = client.run_context.notes(&run.context.urn);
    let Some((due, id)) = notes.due.zip(notes.current_id).filter(|(_, id)| id != deleted && C::recognises(id)) else {
        return Ok(());
    };
    if other_predecessors(client, run, deleted).await?.is_empty() {
        let mut group = client.current(run, &id, None).await?.ok_or_else(gone)?;
        if let Some(shortage) = grow_to_full_size(client, run, &mut group, due).await? {
            let (name, nodes) = (group.spec.name(), count(due.size as usize, "node"));
            return Err(Error::refused(format!(
                "its successor {name} has {} of its {nodes}: {shortage}. The next `pulumi up` asks for the rest",
                group.size
            )));
        }
    }
    Ok(())
}

/// Asks for all that a successor is due. If the cloud gives fewer machines, the shortage is returned.
pub(super) async fn grow_to_full_size<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    due: Due,
) -> Result<Option<String>> {
    if group.size < due.size
        && let Some(shortage) = machines::grow(client, run, group, due, due.size).await?
    {
        return Ok(Some(shortage.reason));
    }
    scaling::give_due_bounds(client, run, group, due).await.map(|()| None)
}
