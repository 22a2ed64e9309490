//! The drain of one group: a pass over the cluster each time that it changes, until nothing is left.

mod confirm;
mod order;
mod pass;

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::{StreamExt, stream::FuturesUnordered};
use kube::{
    Api,
    api::{DeleteParams, EvictParams, Preconditions},
};
use nodegroup_plugin::Context;
use tokio::{sync::watch, time::Instant};

pub use self::order::{Ending, Order, Successor, Work};
use crate::{
    Cluster, Result, Session,
    marks::{self, Mark},
    objects::{Pod, Service},
    progress::Progress,
    scene::Scene,
};

/// How long a drain that cannot succeed waits to see whether the other groups are being deleted too.
const DESTROY_SKEW: Duration = Duration::from_secs(3);
/// The longest time between passes, for what is due by the clock.
const TICK: Duration = Duration::from_secs(1);
/// How long load balancers get to let go of the emptied nodes.
const DEREGISTRATION: Duration = Duration::from_secs(20);
const MOST_EVICTIONS_IN_FLIGHT: usize = 64;

/// A drain in progress. Its steps never time out by themselves, and may be dropped at any point.
pub struct Drain<'a> {
    cluster: &'a Cluster,
    session: Arc<Session>,
    order: Order,
    since: i64,
    changed: watch::Receiver<()>,
    progress: Progress<'a>,
    /// When each mark was last sent, since the watch shows it a moment later.
    marked: HashMap<(String, Mark), Instant>,
    /// The pods that were there at the start.
    original: HashSet<String>,
    /// The owners whose pods this drain has evicted.
    owners: HashSet<String>,
}

/// What one look at the cluster calls for.
#[derive(Default)]
struct Moves {
    marks: Vec<(String, Vec<Mark>)>,
    evictions: Vec<Arc<Pod>>,
    waiting: Vec<String>,
    left: usize,
    ending: Option<Ending>,
}

impl<'a> Drain<'a> {
    /// Changes nothing yet.
    pub fn new(cluster: &'a Cluster, session: Arc<Session>, order: Order, context: &'a Context) -> Self {
        let since = marks::now();
        let original = {
            let view = session.watched.view();
            Scene::new(&view, &order.group, &cluster.state(), since)
                .pods
                .iter()
                .map(|pod| pod.uid().to_owned())
                .collect()
        };
        let (changed, progress) = (session.watched.changed.subscribe(), Progress::new(context));
        Self {
            cluster,
            session,
            order,
            since,
            changed,
            progress,
            marked: HashMap::new(),
            original,
            owners: HashSet::new(),
        }
    }

    /// What the drain was last waiting for.
    pub fn waiting_for(&self) -> String {
        self.progress.reasons()
    }

    /// Waits for the successor's nodes, and makes sure that every pod can move before the first one does.
    pub async fn prepare(&mut self) -> Result<Work> {
        let work = self.find_work().await?;
        if !matches!(work, Work::Nothing { .. }) {
            self.cluster.state().closing.insert(self.order.group.clone());
        }
        Ok(work)
    }

    async fn find_work(&mut self) -> Result<Work> {
        let mut hopeless_since = None;
        loop {
            self.check_access().await?;
            let started = Instant::now();
            match self.look(|drain, scene| drain.outlook(scene)) {
                Some(Outlook::Clear(work)) => {
                    let marks = self.look(|drain, scene| drain.farewells(scene));
                    self.mark_or_wait(marks).await;
                    return Ok(work);
                }
                Some(Outlook::Hopeless(_)) if self.order.force => return Ok(Work::Evict),
                Some(Outlook::Waiting(reason)) => {
                    self.progress.wait(vec![reason]);
                    // Its nodes are empty, and so are just what an autoscaler removes.
                    let marks =
                        self.look(|drain, scene| drain.missing_marks(&drain.successor_nodes(scene), |_| &[Mark::Held]));
                    self.mark_or_wait(marks).await;
                }
                Some(Outlook::Hopeless(reasons)) if hopeless_since.get_or_insert(started).elapsed() > DESTROY_SKEW => {
                    return Err(format!("no pod was evicted, because some cannot move: {reasons}"));
                }
                Some(Outlook::Hopeless(reasons)) => {
                    self.progress.wait(vec![reasons]);
                    let marks = self.look(|drain, scene| drain.missing_marks(&scene.own, |_| &[Mark::Leaving]));
                    self.mark_or_wait(marks).await;
                }
                None => {}
            }
            next_pass(&mut self.changed, started).await;
        }
    }

    /// Cordons the nodes and evicts their pods, until these are Ready elsewhere. For as long as `patience`, it first
    /// waits for the cordons of the run's other drains.
    pub async fn evict(&mut self, patience: Duration) -> Result<Ending> {
        let patient_until = Instant::now() + patience;
        let (cluster, session) = (self.cluster, self.session.clone());
        let mut evictions = FuturesUnordered::new();
        loop {
            let started = Instant::now();
            let mut moves = self.look(|drain, scene| drain.moves(scene, started < patient_until));
            let pods = moves.iter_mut().flat_map(|moves| std::mem::take(&mut moves.evictions));
            evictions.extend(pods.map(|pod| evict(cluster, &session, pod)));
            {
                // An eviction that is left standing could hold the client, whose credentials it is renewing.
                let mut acting = std::pin::pin!(self.act(moves));
                let ending = loop {
                    tokio::select! {
                        Some(outcome) = evictions.next() => outcome?,
                        ending = &mut acting => break ending?,
                    }
                };
                if let Some(ending) = ending {
                    return Ok(ending);
                }
            }
            let mut pause = std::pin::pin!(next_pass(&mut self.changed, started));
            loop {
                tokio::select! {
                    Some(outcome) = evictions.next() => outcome?,
                    () = &mut pause, if evictions.len() < MOST_EVICTIONS_IN_FLIGHT => break,
                }
            }
        }
    }

    /// Makes the moves other than evictions, and says whether the drain has ended.
    async fn act(&mut self, moves: Option<Moves>) -> Result<Option<Ending>> {
        self.check_access().await?;
        let Some(moves) = moves else { return Ok(None) };
        self.progress.update(moves.left, moves.waiting);
        let ending = match (self.session.connection.mark(moves.marks, true).await, moves.ending) {
            (Ok(()), Some(Ending::Emptied)) => self.confirm().await.map(|is_empty| moves.ending.filter(|_| is_empty)),
            (Err(error), None | Some(Ending::Emptied)) => Err(error),
            (_, ending) => Ok(ending),
        };
        Ok(ending.inspect_err(|error| self.api_fails(error)).unwrap_or_default())
    }

    /// Gives load balancers time to stop sending to the emptied nodes, if the cluster may have any.
    pub async fn let_balancers_go(&self) {
        let is_external = |service: &Service| matches!(service.spec.r#type.as_str(), "LoadBalancer" | "NodePort");
        let excluded = self.marked.iter().filter(|((_, mark), _)| *mark == Mark::Excluded).map(|(_, at)| *at).max();
        if let Some(excluded) = excluded
            && self.session.connection.list(None).await.map_or(true, |services| services.iter().any(is_external))
        {
            self.progress.context.progress("waiting for load balancers to let go of the nodes");
            tokio::time::sleep_until(excluded + DEREGISTRATION).await;
        }
    }

    /// Gives the successor's nodes back to the autoscaler and, if the group `stays`, its own back to the scheduler.
    pub async fn undo(&self, stays: bool) -> Result<()> {
        self.cluster.state().closing.remove(&self.order.group);
        if stays {
            self.session.reinstate(&self.order.group).await?;
        }
        match &self.order.successor {
            Some(Successor { group: successor, .. }) if stays || !self.cluster.state().is_leaving(successor) => {
                self.session.connection.unmark(successor, &[Mark::Held]).await
            }
            _ => Ok(()),
        }
    }

    /// A forced drain waits all the same, since its caller goes on at the timeout.
    async fn check_access(&self) -> Result<()> {
        if self.order.force { Ok(()) } else { self.session.connection.check_access().await }
    }

    async fn mark_or_wait(&mut self, marks: Option<Vec<(String, Vec<Mark>)>>) {
        if let Err(error) = self.session.connection.mark(marks.unwrap_or_default(), true).await {
            self.api_fails(&error);
        }
    }

    fn api_fails(&mut self, error: &str) {
        self.progress.wait(vec![format!("the Kubernetes API fails: {error}")]);
    }

    /// Looks at the cluster, unless its watches are broken: then an empty node might only seem so.
    fn look<T>(&mut self, look: impl FnOnce(&mut Self, &Scene<'_>) -> T) -> Option<T> {
        self.changed.mark_unchanged();
        let watched = self.session.watched.clone();
        let view = watched.view();
        if let Err(error) = view.health()? {
            self.api_fails(&error);
            return None;
        }
        let scene = Scene::new(&view, &self.order.group, &self.cluster.state(), self.since);
        Some(look(self, &scene))
    }
}

/// How a drain would go if it began now.
enum Outlook {
    Clear(Work),
    Waiting(String),
    Hopeless(String),
}

/// Waits for a change, and long enough that passes take only a part of the time however fast changes come.
async fn next_pass(changed: &mut watch::Receiver<()>, started: Instant) {
    let rest = (started.elapsed() * 2).clamp(Duration::from_millis(10), TICK);
    let _ = tokio::join!(tokio::time::sleep(rest), tokio::time::timeout(TICK, changed.changed()));
}

/// The UID keeps a StatefulSet's new pod of the same name from being evicted in its place.
async fn evict(cluster: &Cluster, session: &Session, pod: Arc<Pod>) -> Result<()> {
    let preconditions = Some(Preconditions { uid: Some(pod.uid().into()), resource_version: None });
    let options = DeleteParams { preconditions, ..Default::default() };
    let (pod, parameters) = (pod.as_ref(), &EvictParams { delete_options: Some(options), ..Default::default() });
    let request = |client| async move {
        Api::<k8s_openapi::api::core::v1::Pod>::namespaced(client, pod.namespace()).evict(pod.name(), parameters).await
    };
    let Err(refusal) = session.connection.request(request).await else { return Ok(()) };
    let has_cause = |reason: &str| refusal.causes.iter().any(|cause| cause == reason);
    match refusal.code {
        Some(404 | 409) => {}
        Some(403) if !has_cause("NamespaceTerminating") => {
            return Err(format!("evicting {}: {}", pod.title(), refusal.message));
        }
        // Without an answer the pod may be going, so nothing else of its owner is evicted until that shows.
        None => cluster.state().ledger.unanswered(pod, Instant::now()),
        Some(_) => {
            cluster.state().ledger.refused(pod, refusal.message.clone(), has_cause("DisruptionBudget"), Instant::now())
        }
    }
    Ok(())
}
