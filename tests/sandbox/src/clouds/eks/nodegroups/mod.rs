//! A managed node group and the states that it moves through.

mod config;
pub mod create;
mod machines;
mod scaling_group;
pub mod tags;
pub mod update_config;
pub mod update_version;
mod view;
mod warm_pool;

use serde::Serialize;
use serde_json::Value;
use uuid::Uuid;

pub use self::scaling_group::Delays;
use self::{
    config::Config, create::RemoteAccess, machines::Machines, scaling_group::ScalingGroup, update_config::ConfigChange,
};
use super::{
    CLOUD, Settings,
    ec2::Ec2,
    error::{Error, Result},
    iam::Iam,
};
use crate::{
    cloud::{GroupEdit, StringMap},
    engine::{Engine, Failure, Operation, OperationKind, now},
};

/// What a request about a group is checked against.
pub(super) struct Surroundings<'a> {
    pub ec2: &'a Ec2,
    pub iam: &'a Iam,
    pub settings: &'a Settings,
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
enum Status {
    Creating,
    Active,
    Updating,
    Degraded,
    CreateFailed,
    Deleting,
    DeleteFailed,
}

/// What an update does to the group once it succeeds; until then the group reads as before.
enum Change {
    Config(ConfigChange),
    Machines(Machines),
}

pub struct Update {
    pub id: Uuid,
    kind: &'static str,
    params: Vec<Value>,
    created_at: f64,
    /// Absent once the update has ended.
    pending: Option<Change>,
    failure: Option<Failure>,
}

pub struct Nodegroup {
    pub name: String,
    pub arn: String,
    uuid: Uuid,
    cluster_name: String,
    cluster_arn: String,
    node_role: String,
    subnets: Vec<String>,
    zones: Vec<String>,
    capacity_type: String,
    disk_size: Option<u32>,
    remote_access: Option<RemoteAccess>,
    machines: Machines,
    pub(super) config: Config,
    scaling: ScalingGroup,
    /// The tags that a client has put on its Auto Scaling group.
    pub scaling_group_extra_tags: StringMap,
    tags: StringMap,
    status: Status,
    /// Until this time Describe still says `ACTIVE`, although an update or a delete has begun.
    looks_active_until: f64,
    health_issue: Option<Failure>,
    pub updates: Vec<Update>,
    /// Laid over the record, as an EKS that is newer than its client would answer.
    pub(super) overlay: Value,
    /// Whether a policy denies the caller a look at it.
    pub(super) is_hidden: bool,
    created_at: f64,
    modified_at: f64,
}

#[derive(PartialEq)]
pub enum Fate {
    Stays,
    Gone,
}

impl Nodegroup {
    fn require_active(&self) -> Result<()> {
        if self.status == Status::Active {
            return Ok(());
        }
        Err(Error::in_use("Nodegroup cannot be updated as it is currently not in Active State"))
    }

    fn begin(&mut self, status: Status, kind: OperationKind, engine: &mut Engine) -> Operation {
        let operation = engine.start(CLOUD, &self.arn, kind, None);
        if self.status == Status::Active {
            self.looks_active_until = operation.started_at + ((operation.due_at - operation.started_at) / 4.0).min(2.0);
        }
        self.status = status;
        self.modified_at = operation.started_at;
        operation
    }

    /// Returns the update's record.
    fn start_update(&mut self, change: Change, params: Vec<Value>, engine: &mut Engine) -> Value {
        let (kind, operation_kind) = match change {
            Change::Config(_) => ("ConfigUpdate", OperationKind::Update),
            Change::Machines(_) => ("VersionUpdate", OperationKind::Roll),
        };
        let Operation { id, started_at, .. } = self.begin(Status::Updating, operation_kind, engine);
        let update = Update { id, kind, params, created_at: started_at, pending: Some(change), failure: None };
        let record = update.record();
        self.updates.push(update);
        record
    }

    pub fn start_delete(&mut self, engine: &mut Engine) -> Result<()> {
        let is_held = std::mem::take(&mut self.scaling.holds_create);
        if !is_held && matches!(self.status, Status::Creating | Status::Updating | Status::Deleting) {
            let status = self.status.name();
            return Err(Error::in_use(format!("Nodegroup cannot be deleted as it is currently in {status} state")));
        }
        engine.resize(CLOUD, &self.arn, engine.nodes(&self.arn).len() as u32);
        self.begin(Status::Deleting, OperationKind::Delete, engine);
        Ok(())
    }

    pub fn finish(&mut self, operation: &Operation, engine: &mut Engine) -> Fate {
        self.modified_at = now();
        self.looks_active_until = 0.0;
        match (operation.kind, operation.failure.clone()) {
            (OperationKind::Create, None) => {
                engine.resize(CLOUD, &self.arn, self.config.sizes.desired_size);
                self.scaling.holds_create = engine.lacking(&self.arn) > 0;
                self.status = if self.scaling.holds_create { Status::Creating } else { Status::Active };
            }
            (OperationKind::Create, issue) => (self.status, self.health_issue) = (Status::CreateFailed, issue),
            (OperationKind::Update | OperationKind::Roll, _) => self.finish_update(operation, engine),
            (OperationKind::Delete, None) => {
                engine.forget(CLOUD, &self.arn);
                return Fate::Gone;
            }
            (OperationKind::Delete, issue) => (self.status, self.health_issue) = (Status::DeleteFailed, issue),
        }
        Fate::Stays
    }

    /// A failed update also ends in `ACTIVE`: only its own record tells.
    fn finish_update(&mut self, operation: &Operation, engine: &mut Engine) {
        self.status = Status::Active;
        let Some(update) = self.updates.iter_mut().find(|update| update.id == operation.id) else { return };
        update.failure = operation.failure.clone();
        match update.pending.take().filter(|_| operation.failure.is_none()) {
            Some(Change::Config(change)) => {
                self.write_back_recorded_size();
                change.apply(&mut self.config);
                engine.resize(CLOUD, &self.arn, self.config.sizes.desired_size);
            }
            Some(Change::Machines(machines)) if machines != self.machines => {
                self.machines = machines;
                engine.roll(CLOUD, &self.arn);
            }
            _ => {}
        }
    }

    pub fn set_health(&mut self, issue: Option<Failure>) -> Result<()> {
        if !matches!(self.status, Status::Active | Status::Degraded) {
            return Err(Error::in_use(format!("the group is {}", self.status.name())));
        }
        self.status = if issue.is_some() { Status::Degraded } else { Status::Active };
        self.health_issue = issue;
        Ok(())
    }

    pub fn edit(&mut self, edit: GroupEdit) {
        if let Some(labels) = edit.labels {
            self.config.labels = labels;
        }
        if let Some(taints) = edit.taints {
            self.config.taints = taints.into_iter().map(Into::into).collect();
        }
        if let Some(tags) = edit.tags {
            self.tags = tags;
        }
        self.modified_at = now();
    }
}
