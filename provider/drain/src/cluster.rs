//! What all the groups of one cluster share in a run: its connection, and who is leaving or arriving.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
    time::Duration,
};

use futures::future::try_join_all;
use k8s_openapi::api::authorization::v1::{ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec};
use kube::Api;
use parking_lot::{Mutex, MutexGuard};
use tokio::{task::JoinSet, time::Instant};

use crate::{
    Credentials, Prospect, Result, Selector,
    access::Connection,
    marks::{self, Mark},
    objects::Node,
    pace::Ledger,
    view::Watched,
};

/// How long a failure to connect is taken to hold, so that many groups do not each wait for it.
const FAILURE_LASTS: Duration = Duration::from_secs(20);
/// How long the API server may fail in a passing way before it counts as out of reach.
const PATIENCE: Duration = Duration::from_secs(3);

/// Each verb, API group, resource and subresource that a drain needs.
const PERMISSIONS: [(&[&str], &str, &str, &str); 6] = [
    (&["list", "watch", "patch"], "", "nodes", ""),
    (&["list", "watch"], "", "pods", ""),
    (&["create"], "", "pods", "eviction"),
    (&["list", "watch"], "policy", "poddisruptionbudgets", ""),
    (&["list", "watch"], "", "persistentvolumeclaims", ""),
    (&["list", "watch"], "", "persistentvolumes", ""),
];

type Opened = (Instant, Result<Arc<Session>>);

/// One cluster, for one run. It connects on first use.
#[derive(Default)]
pub struct Cluster {
    /// By the user's kubeconfig, if any.
    sessions: tokio::sync::Mutex<HashMap<Option<String>, Opened>>,
    state: Mutex<State>,
}

#[derive(Default)]
pub(crate) struct State {
    /// Whether each group that this run has tried to delete is still on its way out.
    leaving: HashMap<Selector, bool>,
    /// Those of them whose drain is ready to cordon, and has not ended.
    pub closing: HashSet<Selector>,
    /// The groups that are to bring new nodes.
    arriving: HashSet<Selector>,
    new_prospects: Vec<Prospect>,
    pub ledger: Ledger,
}

impl State {
    pub fn is_leaving(&self, group: &Selector) -> bool {
        self.leaving.get(group) == Some(&true)
    }

    /// Another provider process tells through a mark, which counts if it is from about the time of this drain.
    pub fn has_leaving(&self, node: &Node, since: i64) -> bool {
        let known = self.leaving.iter().find(|(group, _)| node.is_in(group));
        known.map_or_else(|| marks::is_leaving(node, since), |(_, is_leaving)| *is_leaving)
    }

    /// The group of this node, if its drain has yet to cordon it, so that a pod which landed there would move again.
    pub fn about_to_close(&self, node: &Node) -> Option<&Selector> {
        self.closing.iter().find(|group| !node.spec.unschedulable && node.is_in(group))
    }

    /// Whether this run has said what becomes of the node's group.
    pub fn knows(&self, node: &Node) -> bool {
        self.leaving.keys().any(|group| node.is_in(group))
    }

    pub fn arriving(&self) -> impl Iterator<Item = &Selector> {
        self.arriving.iter().filter(|group| !self.is_leaving(group))
    }
}

impl Cluster {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock()
    }

    /// Records that a group is being deleted, or that it stays after all.
    pub fn set_leaving(&self, group: &Selector, is_leaving: bool) {
        self.state().leaving.insert(group.clone(), is_leaving);
    }

    /// Records that a group brings nodes, so that pods have somewhere to go even if those are not Ready yet.
    pub fn expect(&self, group: Selector) {
        self.state().arriving.insert(group);
    }

    /// Records that a group has been created, perhaps under the name of one that has left.
    pub fn welcome(&self, group: Selector, has_nodes: bool, prospect: Option<Prospect>) {
        self.set_leaving(&group, false);
        self.state().new_prospects.extend(prospect);
        if has_nodes {
            self.expect(group);
        }
    }

    /// Those of the groups created in this run that an autoscaler can grow.
    pub fn new_prospects(&self) -> Vec<Prospect> {
        self.state().new_prospects.clone()
    }

    /// A connection that has been seen to answer, with the permissions of a drain and a whole view of the cluster.
    pub async fn open(&self, credentials: Credentials) -> Result<Arc<Session>> {
        let key = if let Credentials::Kubeconfig(text) = &credentials { Some(text.clone()) } else { None };
        let mut sessions = self.sessions.lock().await;
        if sessions.get(&key).is_none_or(|(at, session)| session.is_err() && at.elapsed() > FAILURE_LASTS) {
            let session = Session::open(credentials).await.map(Arc::new);
            sessions.insert(key.clone(), (Instant::now(), session));
        }
        let session = sessions[&key].1.clone()?;
        session.until_whole().await.map(|()| session)
    }
}

/// A connection to a cluster, and its watches.
pub struct Session {
    pub(crate) connection: Arc<Connection>,
    pub(crate) watched: Arc<Watched>,
    _watches: JoinSet<()>,
}

impl Session {
    /// How many nodes a group has.
    pub fn count(&self, group: &Selector) -> u32 {
        self.watched.view().nodes.all().filter(|node| node.is_in(group)).count() as u32
    }

    /// Takes every mark of ours off a group's nodes.
    pub async fn reinstate(&self, group: &Selector) -> Result<()> {
        self.connection.unmark(group, &Mark::ALL).await
    }

    /// Fails if a group that its cloud has `counted` nodes in has none here. It would seem to be drained already.
    pub fn check_count(&self, group: &Selector, counted: u32) -> Result<()> {
        if counted == 0 || self.count(group) > 0 {
            return Ok(());
        }
        Err(format!(
            "the cloud counts {counted} nodes in the group, but Kubernetes has none with the label {group}, so its pods cannot be found"
        ))
    }

    async fn open(credentials: Credentials) -> Result<Self> {
        let connection = Arc::new(Connection::new(credentials));
        connection.client(None).await?;
        let watched = Arc::<Watched>::default();
        let session = Self { _watches: watched.start(&connection), connection, watched };
        let asked = PERMISSIONS
            .iter()
            .flat_map(|(verbs, group, resource, part)| verbs.iter().map(move |verb| [*verb, group, resource, part]));
        let missing = try_join_all(asked.map(|permission| session.lacks(permission)).collect::<Vec<_>>()).await?;
        match missing.into_iter().flatten().collect::<Vec<_>>().as_slice() {
            [] => Ok(session),
            missing => Err(format!("the credentials lack the cluster-wide RBAC permission to {}", missing.join(", "))),
        }
    }

    async fn lacks(&self, [verb, group, resource, part]: [&str; 4]) -> Result<Option<String>> {
        let attributes = ResourceAttributes {
            verb: Some(verb.into()),
            group: Some(group.into()),
            resource: Some(resource.into()),
            subresource: Some(part.into()),
            ..Default::default()
        };
        let spec = SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..Default::default() };
        let review = &SelfSubjectAccessReview { spec, ..Default::default() };
        let started = Instant::now();
        let answer = loop {
            match self
                .connection
                .request(|client| async move { Api::all(client).create(&Default::default(), review).await })
                .await
            {
                Err(refusal)
                    if refusal.code.is_none_or(|code| code == 429 || code >= 500) && started.elapsed() < PATIENCE =>
                {
                    tokio::time::sleep(PATIENCE / 4).await;
                }
                other => break other?,
            }
        };
        let is_allowed = answer.status.is_some_and(|status| status.allowed);
        Ok((!is_allowed).then(|| format!("{verb} {resource}/{part}").trim_end_matches('/').into()))
    }

    async fn until_whole(&self) -> Result<()> {
        let (mut changed, started) = (self.watched.changed.subscribe(), Instant::now());
        loop {
            let health = self.watched.view().health();
            match health {
                Some(Ok(())) => return Ok(()),
                Some(Err(error)) if started.elapsed() > PATIENCE * 3 => return Err(error),
                _ => drop(changed.changed().await),
            }
        }
    }
}
