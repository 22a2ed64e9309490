//! An agent pool: its record, and what the end of an operation does to it.

pub mod changes;
mod defaults;
pub mod machines;
mod merge;
pub mod put;
mod rules;
mod view;

use std::sync::atomic::{AtomicU32, Ordering};

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    CLOUD,
    cluster::Place,
    error::{Error, Result},
};
use crate::{
    cloud::GroupEdit,
    engine::{Engine, Failure, Operation, OperationKind, now},
};

/// Spot pools have this key, with the value `spot`, as a label and as a taint.
const SPOT_KEY: &str = "kubernetes.azure.com/scalesetpriority";
const SPOT_TAINT: &str = "kubernetes.azure.com/scalesetpriority=spot:NoSchedule";
const ALLOCATION_FAILED: &str = "AllocationFailed";

pub struct Pool {
    pub place: Place,
    pub name: String,
    /// Rises with each pool, and marks a place in a list.
    pub serial: u32,
    /// The goal, which the API shows long before it is reached, and after it was missed.
    pub properties: Value,
    pub operation: Option<Operation>,
    /// A cluster's first System pool, which has no machines and is none of the sandbox's groups.
    pub is_scenery: bool,
    pub delete_was_issued: bool,
    /// A roll has begun and not succeeded.
    has_old_nodes: bool,
    /// The image before the last roll, to which the pool can go back.
    previous_image: Option<Value>,
    etag: Uuid,
    created_at: f64,
}

impl Pool {
    pub fn new(place: &Place, name: &str, properties: Value) -> Self {
        static POOLS: AtomicU32 = AtomicU32::new(39_171_994);
        Self {
            place: place.clone(),
            name: name.to_owned(),
            serial: POOLS.fetch_add(1, Ordering::Relaxed),
            properties,
            operation: None,
            is_scenery: false,
            delete_was_issued: false,
            has_old_nodes: false,
            previous_image: None,
            etag: Uuid::new_v4(),
            created_at: now(),
        }
    }

    pub fn id(&self) -> String {
        format!("{}/agentPools/{}", self.place.id(), self.name)
    }

    pub fn text(&self, name: &str) -> &str {
        self.properties[name].as_str().unwrap_or_default()
    }

    pub fn count(&self) -> u32 {
        number(&self.properties, "count")
    }

    pub fn is_system(&self) -> bool {
        self.properties["mode"] == "System"
    }

    fn is_autoscaled(&self) -> bool {
        self.properties["enableAutoScaling"] == true
    }

    fn is_stopped(&self) -> bool {
        self.properties["powerState"]["code"] == "Stopped"
    }

    pub fn set(&mut self, name: &str, value: Value) {
        self.properties[name] = value;
        self.etag = Uuid::new_v4();
    }

    /// One operation runs at a time, and nothing but a delete follows a delete.
    fn check_at_rest(&self) -> Result<()> {
        if self.delete_was_issued {
            return Err(Error::not_allowed(format!(
                "Operation is not allowed since deletion was issued on the agent pool {}. The only allowed operation \
                 is deletion.",
                self.name
            )));
        }
        let Some(operation) = &self.operation else { return Ok(()) };
        let verb = if operation.kind == OperationKind::Create { "create" } else { "update" };
        Err(Error::not_allowed(format!(
            "Operation is not allowed because there's an in progress {verb} node pool operation (operation ID: {}) on \
             the agent pool {}. Please wait for it to finish before starting a new operation.",
            operation.id, self.name
        )))
    }

    /// `state` is the `provisioningState` while it runs.
    fn start(&mut self, kind: OperationKind, state: &str, doom: Option<Failure>, engine: &mut Engine) {
        if let Some(preempted) = self.operation.take() {
            engine.cancel(&preempted);
        }
        self.operation = Some(engine.start(CLOUD, &self.id(), kind, doom));
        self.has_old_nodes |= kind == OperationKind::Roll;
        self.set("provisioningState", json!(state));
        self.set("status", Value::Null);
    }

    /// Ends any operation but a delete that succeeded.
    pub fn finish(&mut self, operation: &Operation, engine: &mut Engine) {
        self.operation = None;
        if let Some(Failure { code, message }) = &operation.failure {
            if code == ALLOCATION_FAILED {
                // The machines that could be had stay, and the others are not tried again.
                let had = engine.nodes(&self.id()).len() as u32;
                self.resize(self.count().min(had.saturating_add(engine.room())), engine);
            }
            self.set("provisioningState", json!("Failed"));
            self.set("status", json!({"provisioningError": {"code": code, "message": message}}));
        } else if self.properties["provisioningState"] == "Canceling" {
            self.set("provisioningState", json!("Canceled"));
        } else {
            if operation.kind == OperationKind::Roll {
                engine.roll(CLOUD, &self.id());
                self.has_old_nodes = false;
            }
            self.reach_size(engine);
        }
    }

    /// Does at once what a PUT without a change would.
    pub fn reconcile(&mut self, engine: &mut Engine) -> Result<()> {
        self.check_at_rest()?;
        if std::mem::take(&mut self.has_old_nodes) {
            engine.roll(CLOUD, &self.id());
        }
        self.set("status", Value::Null);
        self.reach_size(engine);
        Ok(())
    }

    fn reach_size(&mut self, engine: &mut Engine) {
        // The autoscaler brings a pool up to its minimum, and leaves one that is above its maximum.
        self.set("count", json!(self.count().max(number(&self.properties, "minCount"))));
        self.resize(if self.is_stopped() { 0 } else { self.count() }, engine);
        self.set("provisioningState", json!("Succeeded"));
    }

    pub fn resize(&self, size: u32, engine: &mut Engine) {
        if !self.is_scenery {
            engine.fleet.name_prefixes.insert(self.id(), machines::name_prefix(self));
            engine.resize(CLOUD, &self.id(), size);
        }
    }

    pub fn edit(&mut self, edit: GroupEdit) {
        let taints = edit.taints.map(|taints| taints.iter().map(view::taint_text).collect::<Value>());
        let (labels, tags) = (edit.labels.map(|it| json!(it)), edit.tags.map(|it| json!(it)));
        for (name, collection) in [("nodeLabels", labels), ("nodeTaints", taints), ("tags", tags)] {
            if let Some(collection) = collection {
                self.set(name, collection);
            }
        }
    }
}

/// 0 if it is absent or negative.
fn number(properties: &Value, name: &str) -> u32 {
    properties[name].as_u64().unwrap_or_default() as u32
}

fn is_spot(properties: &Value) -> bool {
    properties["scaleSetPriority"] == "Spot"
}

fn texts(list: &Value) -> impl Iterator<Item = &str> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str)
}

fn entries(map: &Value) -> impl Iterator<Item = (&str, &str)> {
    map.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value.as_str().unwrap_or_default()))
}
