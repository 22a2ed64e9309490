//! The cluster as its watches show it.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use futures::StreamExt;
use kube::{
    Api,
    runtime::watcher::{self, Event},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::{sync::watch, task::JoinSet, time::Instant};

use crate::{
    Result,
    access::{Connection, Refusal},
    objects::{BudgetSpec, ClaimSpec, DiskSpec, Kind, NodeSpec, Object, PodSpec},
};

const FIRST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(4);

/// The objects of one kind, by title.
#[derive(Default)]
pub struct Table<K: Kind> {
    pub objects: BTreeMap<String, Arc<Object<K>>>,
    /// `None` until the first list has ended, and an error while the watch is broken.
    health: Option<Result<()>>,
}

impl<K: Kind> Table<K> {
    pub fn all(&self) -> impl Iterator<Item = &Arc<Object<K>>> {
        self.objects.values()
    }
}

#[derive(Default)]
pub struct View {
    pub nodes: Table<NodeSpec>,
    pub pods: Table<PodSpec>,
    pub budgets: Table<BudgetSpec>,
    pub claims: Table<ClaimSpec>,
    pub disks: Table<DiskSpec>,
}

impl View {
    /// Whether it can be believed. `None` while the first lists are on their way.
    pub fn health(&self) -> Option<Result<()>> {
        let all =
            [&self.nodes.health, &self.pods.health, &self.budgets.health, &self.claims.health, &self.disks.health];
        all.into_iter().flatten().find(|health| health.is_err()).cloned().or_else(|| all.into_iter().cloned().collect())
    }
}

/// A view, and a signal for each change of it.
#[derive(Default)]
pub struct Watched {
    view: Mutex<View>,
    pub changed: watch::Sender<()>,
}

impl Watched {
    pub fn view(&self) -> MutexGuard<'_, View> {
        self.view.lock()
    }

    /// Starts the watches, which end when the returned tasks are dropped.
    pub fn start(self: &Arc<Self>, connection: &Arc<Connection>) -> JoinSet<()> {
        let mut tasks = JoinSet::new();
        tasks.spawn(self.clone().keep(connection.clone(), |view| &mut view.nodes));
        tasks.spawn(self.clone().keep(connection.clone(), |view| &mut view.pods));
        tasks.spawn(self.clone().keep(connection.clone(), |view| &mut view.budgets));
        tasks.spawn(self.clone().keep(connection.clone(), |view| &mut view.claims));
        tasks.spawn(self.clone().keep(connection.clone(), |view| &mut view.disks));
        tasks
    }

    /// After any error it lists anew, since only the end of a list shows that the table is whole again.
    async fn keep<K: Kind>(self: Arc<Self>, connection: Arc<Connection>, table: fn(&mut View) -> &mut Table<K>) {
        let (mut pause, mut refused) = (FIRST_PAUSE, None);
        loop {
            let started = Instant::now();
            let Err(refusal) = self.follow(&connection, refused, table).await;
            refused = (refusal.code == Some(401)).then(Instant::now);
            table(&mut self.view()).health = Some(Err(refusal.message));
            self.changed.send_replace(());
            pause = if started.elapsed() > LONGEST_PAUSE { FIRST_PAUSE } else { (pause * 2).min(LONGEST_PAUSE) };
            tokio::time::sleep(pause).await;
        }
    }

    async fn follow<K: Kind>(
        &self,
        connection: &Connection,
        refused: Option<Instant>,
        table: fn(&mut View) -> &mut Table<K>,
    ) -> std::result::Result<std::convert::Infallible, Refusal> {
        let api = Api::<Object<K>>::all(connection.client(refused).await?);
        let mut events = watcher::watcher(api, watcher::Config::default()).boxed();
        let mut listed = BTreeMap::new();
        while let Some(event) = events.next().await {
            match event.map_err(refusal)? {
                Event::Init => listed.clear(),
                Event::InitApply(object) => drop(listed.insert(object.title(), Arc::new(object))),
                Event::InitDone => {
                    connection.note_let_in();
                    *table(&mut self.view()) = Table { objects: std::mem::take(&mut listed), health: Some(Ok(())) }
                }
                Event::Apply(object) => drop(table(&mut self.view()).objects.insert(object.title(), Arc::new(object))),
                Event::Delete(object) => drop(table(&mut self.view()).objects.remove(&object.title())),
            }
            self.changed.send_replace(());
        }
        Err(format!("the watch of {} ended", K::PLURAL).into())
    }
}

fn refusal(error: watcher::Error) -> Refusal {
    match error {
        watcher::Error::InitialListFailed(error)
        | watcher::Error::WatchStartFailed(error)
        | watcher::Error::WatchFailed(error) => error.into(),
        other => other.to_string().into(),
    }
}
