//! AKS's operations. They cannot be listed, and one read for each waiter would outrun their token bucket. So a wait
//! watches the pool in the shared answer about its cluster, and reads the operation only where that leaves a doubt.

use std::{collections::HashMap, time::Duration};

use nodegroup_group::{Error, ErrorKind, Fresh, Progress, Result};
use nodegroup_http::Url;

use crate::{
    Aks,
    errors::Failure,
    id::PoolId,
    quota::Refusal,
    read::JUST_NOW,
    wire::{self, Record, SUCCEEDED},
};

/// How often a roll is asked how far it has come.
const PROGRESS_PAUSE: Duration = Duration::from_secs(30);
/// How much older an answer may be for each other pool that this run changes. Waits start with quick polls, which would
/// add up where many start one after another.
const SLACK_FOR_EACH_WAIT: Duration = Duration::from_millis(100);

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Create,
    Update,
    DeleteMachines,
    Delete,
}

#[derive(Clone)]
struct Operation {
    kind: Kind,
    /// When AKS accepted it.
    started: Fresh,
    link: Option<Url>,
    /// Whether the pool has shown it. Until then, a pool at rest may be as it was before.
    has_shown: bool,
    has_ended: bool,
    failure: Option<Failure>,
}

/// What this run knows of a pool, and AKS's answer about it does not tell.
#[derive(Clone, Default)]
pub struct Notes {
    /// The last that this run has started.
    operation: Option<Operation>,
    /// Fresh enough to show our last write, which may have arrived even if it failed.
    pub written: Fresh,
    /// The last growth that was refused for lack of quota.
    pub refusal: Option<Refusal>,
    pub has_given_up_pods: bool,
}

pub type NotesByPool = parking_lot::Mutex<HashMap<PoolId, Notes>>;

impl Notes {
    pub fn last_write(&self) -> Option<Kind> {
        Some(self.operation.as_ref()?.kind)
    }

    /// The kind of the operation that has not been seen to end, if there is one.
    pub fn running(&self) -> Option<Kind> {
        self.operation.as_ref().filter(|operation| !operation.has_ended).map(|operation| operation.kind)
    }

    /// Why the pool has failed, if it has and that is known.
    pub fn failure_of(&self, record: &Record) -> Option<Failure> {
        let of_operation = self.operation.as_ref().and_then(|operation| operation.failure.clone());
        of_operation.or_else(|| record.failure()).filter(|_| record.has_failed())
    }
}

/// How an operation stands by its own word, or by its pool's.
enum Standing {
    Running(Option<String>),
    Succeeded,
    /// With its last status.
    Failed(String, Option<Failure>),
}

impl Standing {
    /// An operation can have an `error` while it runs and after it has succeeded, so only its status counts.
    fn of_operation(operation: &nodegroup_group::Json) -> Option<Self> {
        Some(match operation["status"].as_str()? {
            SUCCEEDED => Self::Succeeded,
            status if wire::is_at_rest(status) => Self::Failed(status.into(), Failure::read(&operation["error"])),
            status => Self::Running(status.split_once(": ").map(|(_, how_far)| how_far.into())),
        })
    }

    fn of_pool(record: &Record, kind: Option<Kind>) -> Self {
        if record.has_failed() {
            Self::Failed(record.state().into(), record.failure())
        } else if record.is_busy() || kind == Some(Kind::Delete) {
            Self::Running(None)
        } else {
            Self::Succeeded
        }
    }
}

impl Aks {
    pub(crate) fn notes(&self, id: &PoolId) -> Notes {
        self.notes.lock().get(id).cloned().unwrap_or_default()
    }

    pub(crate) fn note(&self, id: &PoolId, change: impl FnOnce(&mut Notes)) {
        change(self.notes.lock().entry(id.clone()).or_default());
    }

    fn note_operation(&self, id: &PoolId, change: impl FnOnce(&mut Operation)) {
        self.note(id, |notes| notes.operation.as_mut().map_or((), change));
    }

    /// Records an operation that AKS has accepted, and returns its name. The signed link stays out of state, so a later
    /// run goes by the pool alone.
    pub(crate) fn started(&self, id: &PoolId, kind: Kind, link: Option<Url>) -> String {
        let name = link.as_ref().and_then(|link| link.path().rsplit('/').next()).unwrap_or("unnamed").to_owned();
        let operation =
            Operation { kind, started: Fresh::now(), link, has_shown: false, has_ended: false, failure: None };
        self.note(id, |notes| {
            notes.operation = Some(operation);
            notes.has_given_up_pods &= kind != Kind::Create;
        });
        name
    }

    /// Makes a write, and records its operation.
    pub(crate) async fn start(
        &self,
        id: &PoolId,
        kind: Kind,
        write: impl Future<Output = Result<Option<Url>>>,
    ) -> Result<String> {
        let link = write.await;
        self.note(id, |notes| notes.written = Fresh::now());
        Ok(self.started(id, kind, link?))
    }

    /// How much older than asked an answer may be.
    pub(crate) fn slack(&self) -> Duration {
        let written = self.notes.lock().values().filter(|notes| notes.operation.is_some()).count() as u32;
        JUST_NOW.min(SLACK_FOR_EACH_WAIT * written.saturating_sub(1))
    }

    /// How the last operation on a pool stands.
    pub(crate) async fn progress(&self, id: &PoolId, fresh: Fresh) -> Result<Progress> {
        let operation = self.notes(id).operation;
        let kind = operation.as_ref().map(|operation| operation.kind);
        let progress = match self.standing(id, operation, fresh.min(Fresh::within(self.slack()))).await? {
            Standing::Running(how_far) => return Ok(Progress::Running(how_far)),
            Standing::Succeeded => Ok(Progress::Done),
            Standing::Failed(status, failure) => {
                self.note_operation(id, |operation| operation.failure.clone_from(&failure));
                match failure {
                    // A smaller pool may find room.
                    Some(failure) if failure.is_shortage() && kind == Some(Kind::Create) => {
                        Err(Error::new(ErrorKind::Shortage, format!("AKS reports: {}", failure.describe())))
                    }
                    Some(failure) => Ok(Progress::Failed(failure.describe())),
                    None => Ok(Progress::Failed(format!("the operation ended as {status}"))),
                }
            }
        };
        self.note_operation(id, |operation| operation.has_ended = true);
        progress
    }

    async fn standing(&self, id: &PoolId, operation: Option<Operation>, fresh: Fresh) -> Result<Standing> {
        let Some(operation) = operation else {
            return Ok(Standing::of_pool(&self.find_pool(id, fresh).await?.1, None));
        };
        let cluster = Error::optional(self.cluster(&id.cluster, fresh).await)?;
        if cluster.as_ref().is_some_and(|cluster| cluster.asked < operation.started) {
            return Ok(Standing::Running(None));
        }
        let record = match cluster.as_ref().and_then(|cluster| cluster.pool(&id.name)) {
            Some(record) => record.clone(),
            None if operation.kind == Kind::Delete => return Ok(Standing::Succeeded),
            None => self.find_pool(id, fresh).await?.1,
        };
        if record.is_busy() {
            self.note_operation(id, |operation| operation.has_shown = true);
            return Ok(Standing::Running(self.how_far(id, &record, &operation).await));
        }
        let by_pool = Standing::of_pool(&record, Some(operation.kind));
        if operation.has_shown && operation.kind != Kind::DeleteMachines && matches!(by_pool, Standing::Succeeded) {
            return Ok(by_pool);
        }
        Ok(self.read_operation(id, &operation).await?.unwrap_or(by_pool))
    }

    /// `None` if it cannot be read: that takes a permission outside the cluster, which a role may lack.
    async fn read_operation(&self, id: &PoolId, operation: &Operation) -> Result<Option<Standing>> {
        let Some(link) = operation.link.clone() else { return Ok(None) };
        match self.api.operation(id, link).await {
            Ok(answer) => Ok(Standing::of_operation(&answer)),
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The nodes that a roll has done. It is only a hint, so a failure to find out is none.
    async fn how_far(&self, id: &PoolId, record: &Record, operation: &Operation) -> Option<String> {
        if !record.state().starts_with("Upgrading") {
            return None;
        }
        let ask = async {
            Ok(match self.read_operation(id, operation).await {
                Ok(Some(Standing::Running(how_far))) => how_far,
                _ => None,
            })
        };
        let fresh = Fresh::within(PROGRESS_PAUSE).max(operation.started);
        self.rolls.get(id.clone(), fresh, ask).await.ok()?.as_ref().clone()
    }
}
