//! Carries out the planner's actions, and notes what there is to undo.

use std::{collections::HashSet, sync::Arc, time::Duration};

use nodegroup_drain::{EvictionTracker, Session, Timestamp, count};
use tokio::time::Instant;

use super::{
    Action, Ending, Failure, Kubernetes, Observed, Reason, Rollout,
    goal::Goal,
    messages,
    observe::Observer,
    plan::Planner,
    progress::{Progress, next_look},
    scaling,
    undo::UndoLog,
};
use crate::{
    Cloud, Error, ErrorKind, Group, Result, Run, Selector, Spec, Status,
    client::{Client, Cluster, count_nodes},
    model::drain::DrainRules,
};

/// How long a freeze waits for a busy group. One that is short of machines may stay busy until it is deleted.
const REST_LIMIT: Duration = Duration::from_secs(30);

/// One group whose nodes are drained.
pub(super) struct Executor<'a, C: Cloud> {
    pub client: &'a Client<C>,
    pub cluster: Arc<Cluster>,
    /// As last seen.
    pub group: Group<C>,
    pub declared: Option<&'a Spec<C>>,
    pub rules: &'a DrainRules,
    pub reason: Reason,
    /// The group's values of the inputs that follow something, such as `version: "1.33"`. Going back takes these.
    pub pinned_inputs: Vec<String>,
    pub log: UndoLog<C>,
    has_tried_freeze: bool,
    /// What the last batch has learnt of the new nodes.
    tracker: EvictionTracker,
}

/// Logs a non-fatal error as a warning. An interrupt or a timeout still propagates.
pub(super) fn warn_on_error<T>(run: &Run<'_>, consequence: &str, outcome: Result<T>) -> Result<Option<T>> {
    match outcome {
        Err(error) if error.kind != ErrorKind::Stopped => run.context.warn(format!("{consequence}: {error}")),
        other => return other.map(Some),
    }
    Ok(None)
}

impl<'a, C: Cloud> Executor<'a, C> {
    pub fn new(
        client: &'a Client<C>,
        group: &Group<C>,
        declared: Option<&'a Spec<C>>,
        rules: &'a DrainRules,
        reason: Reason,
    ) -> Self {
        let (cluster, group) = (client.cluster(&group.spec), group.clone());
        let (pinned_inputs, log, has_tried_freeze, tracker) = Default::default();
        Self { client, cluster, group, declared, rules, reason, pinned_inputs, log, has_tried_freeze, tracker }
    }

    /// Moves the pods that stand in the goal's way, in the cluster of `log.session`.
    pub async fn drain(&mut self, run: &Run<'_>, observer: &mut Observer<'_, C>, goal: Goal) -> Result<Ending> {
        let session = self.log.session.clone();
        let has_joined = self.reason != Reason::FailedSuccessor && self.group.status == Status::Active;
        self.log.goal = goal.clone();
        let rollout = Rollout {
            from: C::nodes(&self.group),
            goal,
            expected_nodes: if has_joined { self.group.expected_nodes() } else { 0 },
            reason: self.reason,
            policy: self.rules.policy(),
            timeout: self.rules.timeout(count_nodes(&self.group, session.as_deref())),
            has_load_balancers: match &session {
                Some(session) => run.guard(async { Ok(session.may_have_load_balancers().await) }).await?,
                None => false,
            },
        };
        let mut planner = Planner::new(rollout, Timestamp::now());
        planner.tracker = self.tracker.for_next_batch();
        let ending = match Box::pin(self.follow_planner(run, &mut planner, observer, session.as_deref())).await {
            Ok(Ok(ending)) => ending,
            Ok(Err(Failure::UnhealthySuccessor(message))) => return Err(Error::refused(message)),
            Ok(Err(failure)) => {
                return Err(self.given_up(messages::failure(&planner.rollout, failure, &planner.waiting)));
            }
            Err(error) if error.kind == ErrorKind::Stopped => {
                return Err(self.given_up(messages::interrupted(error, &planner.waiting)));
            }
            Err(error) => return Err(self.given_up(error)),
        };
        messages::warning(&planner.rollout, &ending).into_iter().for_each(|warning| run.context.warn(warning));
        if matches!(planner.rollout.goal, Goal::Batch(_) | Goal::NextBatch(_)) {
            self.tracker = planner.tracker;
        }
        Ok(ending)
    }

    /// The error of a rollout that is given up, with the ways on.
    pub fn given_up(&self, error: Error) -> Error {
        messages::group_stays(self.reason, &self.pinned_inputs, error)
    }

    /// Observes, plans and acts until the planner has a verdict.
    async fn follow_planner(
        &mut self,
        run: &Run<'_>,
        planner: &mut Planner,
        observer: &mut Observer<'_, C>,
        session: Option<&Session>,
    ) -> Result<Result<Ending, Failure>> {
        let (mut changes, mut progress) = (session.map(Session::changes), Progress::new(run.context));
        let mut deleted_here = self.deleted_here();
        let mut cloud = observer.view(&self.group, session, &deleted_here);
        loop {
            let started = Instant::now();
            let action = {
                let cache = session.map(Session::cache);
                let kubernetes = match cache.as_deref().map(|cache| (cache, cache.health())) {
                    None => Kubernetes::Unused,
                    Some((cache, Some(Ok(())))) => Kubernetes::Watched(cache),
                    Some((_, health)) => Kubernetes::Failing(
                        health.and_then(Result::err).map(|error| error.to_string()).unwrap_or_default(),
                    ),
                };
                planner.next(&Observed { now: Timestamp::now(), cloud: &cloud, kubernetes })
            };
            let took = started.elapsed();
            progress.update(planner.pods_left, &planner.waiting);
            let asks_cloud = matches!(action, Action::ReadCloud | Action::Grow(_) | Action::Freeze);
            match (action, session) {
                (Action::Finish(ending), _) => return Ok(Ok(ending)),
                (Action::Undo(failure), _) => return Ok(Err(failure)),
                (Action::ReadCloud, _) => match observer.read_again(run, &self.group).await {
                    Err(error) if error.kind == ErrorKind::Unanswered => run.pause(Duration::from_secs(1)).await?,
                    other => other?,
                },
                (Action::Grow(nodes), _) => {
                    self.grow(run, observer, nodes).await?;
                    planner.extend(started.elapsed());
                }
                (Action::Freeze, _) => {
                    self.freeze_once(run).await?;
                    planner.extend(started.elapsed());
                }
                (Action::Write(writes), Some(session)) => {
                    // Not cut short by an interrupt: a write that arrived after its undo would stay.
                    for (write, outcome) in session.send(writes).await {
                        planner.tracker.note(&write, outcome, Timestamp::now());
                    }
                }
                (Action::Confirm(left_behind), Some(session)) => {
                    let answer =
                        run.guard(async { Ok(is_empty(session, &planner.rollout, &left_behind).await) }).await?;
                    match answer {
                        Ok(is_empty) => planner.is_confirmed = is_empty,
                        Err(error) => planner.tracker.api_error = Some(format!("the Kubernetes API fails: {error}")),
                    }
                }
                _ => {}
            }
            let rest = async {
                if let Some(session) = session.filter(|_| !self.rules.force) {
                    session.check_credentials().await?;
                }
                if !asks_cloud && !planner.is_confirmed {
                    next_look(changes.as_mut(), took).await;
                }
                Ok(())
            };
            run.guard(rest).await?;
            if asks_cloud || deleted_here != self.deleted_here() {
                deleted_here = self.deleted_here();
                cloud = observer.view(&self.group, session, &deleted_here);
            }
        }
    }

    fn deleted_here(&self) -> Vec<Selector> {
        self.cluster.leaving.lock().iter().cloned().collect()
    }

    /// Growth has no undo: the new nodes may have pods by then, and the autoscaler removes them if they stay idle.
    async fn grow(&self, run: &Run<'_>, observer: &mut Observer<'_, C>, nodes: u32) -> Result<()> {
        if let Some(successor) = &mut observer.successor {
            let name = successor.group.spec.name().to_owned();
            run.context.info(format!(
                "grows its successor {name} to {}, as far as its bounds allow",
                count(nodes as usize, "node")
            ));
            let grown = scaling::grow(self.client, run, &mut successor.group, nodes).await;
            match grown.map_err(|error| error.during(format!("growing its successor {name}"))) {
                failed if self.rules.force => drop(warn_on_error(run, "drain.force goes on", failed)?),
                other => other?,
            }
        }
        observer.read_again(run, &self.group).await
    }

    pub async fn freeze_once(&mut self, run: &Run<'_>) -> Result<()> {
        if !std::mem::replace(&mut self.has_tried_freeze, true) {
            let frozen = Box::pin(self.freeze(run)).await;
            // An update has more to write afterwards, so credentials that may not write stop it before a pod moves.
            if let (Reason::Update, true, Err(error)) = (self.reason, self.log.is_frozen, &frozen)
                && error.kind == ErrorKind::Refused
            {
                return Err(self.given_up(error.clone()));
            }
            warn_on_error(run, "the drain goes on without its freeze or label", frozen)?;
        }
        Ok(())
    }

    async fn freeze(&mut self, run: &Run<'_>) -> Result<()> {
        if !matches!(self.group.status, Status::Active | Status::Updating) {
            return Ok(());
        }
        // The autoscaler may have grown the group while its successor was waited for.
        let spec = self.declared.unwrap_or(&self.group.spec).clone();
        let rested = tokio::time::timeout(REST_LIMIT, self.client.settle(run, &mut self.group, &spec)).await;
        rested.unwrap_or_else(|_| Err(Error::refused(self.group.condition())))?;
        self.log.spec_before_freeze = scaling::unfrozen(&self.group, self.declared);
        self.log.is_frozen = self.reason.may_stay() || self.log.spec_before_freeze.is_some();
        let nodes = count_nodes(&self.group, self.log.session.as_deref());
        scaling::freeze(self.client, run, &mut self.group, nodes, self.reason.may_stay()).await
    }
}

/// Asks the API server itself, since a step that cannot be undone must not rest on the watches alone.
async fn is_empty(
    session: &Session,
    rollout: &Rollout,
    left_behind: &HashSet<String>,
) -> nodegroup_drain::Result<bool> {
    let mut nodes = session.list_nodes().await?;
    nodes.retain(|node| rollout.goal.cordons(&rollout.from, node));
    let pods = session.list_pods_on(&nodes).await?;
    Ok(nodes.iter().all(|node| node.spec.unschedulable)
        && pods.iter().all(|pod| !pod.must_move() || !rollout.goal.moves(pod) || left_behind.contains(pod.uid())))
}
