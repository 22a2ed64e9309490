//! Long-running operations, as their URLs show them.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    error::{Error, Result},
    pools::Pool,
    route::Route,
};
use crate::{
    engine::{Failure, Operation, OperationKind, now},
    wire::{Reply, Request},
};

/// About as long as Azure's, which holds a certificate.
const SIGNATURE_REPEATS: usize = 94;

struct Record {
    operation: Operation,
    subscription: String,
    location: String,
    nodes: u32,
    is_superseded: bool,
    /// The last status, and its time.
    end: Option<(&'static str, f64)>,
}

impl Record {
    fn query(&self) -> String {
        let (id, ticks) = (self.operation.id.simple().to_string(), (self.operation.started_at * 1e7) as u64);
        format!("api-version=2025-03-01&t={ticks}&c={}&s={id}-_&h={id}", id.repeat(SIGNATURE_REPEATS))
    }

    fn url(&self, request: &Request, collection: &str) -> String {
        let Self { subscription, location, operation, .. } = self;
        let scope = format!("subscriptions/{subscription}/providers/Microsoft.ContainerService/locations/{location}");
        format!("{}/{scope}/{collection}/{}?{}", request.origin(), operation.id, self.query())
    }

    /// Free text, once the first third of the time has passed.
    fn progress(&self) -> String {
        let Operation { started_at, due_at, kind, .. } = self.operation;
        let share = ((now() - started_at) / (due_at - started_at)).min(1.0);
        let done = (share * f64::from(self.nodes)) as u32;
        match kind {
            _ if share < 1.0 / 3.0 => "InProgress".to_owned(),
            OperationKind::Create => format!("CreatingAgentPool: {done}/{} nodes completed", self.nodes),
            OperationKind::Roll => format!("UpgradingAgentPool: {done}/{} nodes completed", self.nodes),
            OperationKind::Update | OperationKind::Delete => "InProgress".to_owned(),
        }
    }

    fn failure(&self) -> Option<&Failure> {
        self.operation.failure.as_ref().filter(|_| matches!(self.end, Some(("Failed", _))))
    }
}

pub struct Operations {
    records: BTreeMap<Uuid, Record>,
    /// Every so many operations carry `NotLatestOperation`, though nothing is wrong with them. 0 is none.
    pub supersede_every: usize,
}

impl Operations {
    pub fn new() -> Self {
        Self { records: BTreeMap::new(), supersede_every: 3 }
    }

    /// Records the operation that a pool is running, and adds its URLs to the answer that began it.
    pub fn announce(&mut self, pool: &Pool, request: &Request, reply: Reply) -> Reply {
        let Some(operation) = pool.operation.clone() else { return reply };
        let is_superseded = (self.records.len() + 1).is_multiple_of(self.supersede_every);
        let record = self.records.entry(operation.id).or_insert_with(|| Record {
            operation,
            subscription: pool.place.subscription.clone(),
            location: pool.place.location.clone(),
            nodes: pool.count(),
            is_superseded,
            end: None,
        });
        let reply = reply.with_header("azure-asyncoperation", &record.url(request, "operations"));
        if request.method == "PUT" {
            return reply;
        }
        reply.with_header("location", &record.url(request, "operationresults"))
    }

    pub fn finish(&mut self, operation: &Operation) {
        if let Some(record) = self.records.get_mut(&operation.id) {
            record.end = Some((if operation.failure.is_some() { "Failed" } else { "Succeeded" }, now()));
        }
    }

    /// Ends a group's operations, other than the one that took their place.
    pub fn cancel(&mut self, group: &str, successor: Option<Uuid>) {
        for (id, record) in &mut self.records {
            if record.operation.group == group && Some(*id) != successor {
                record.end.get_or_insert(("Canceled", now()));
            }
        }
    }

    pub fn status(&self, route: &Route, request: &Request) -> Result<Reply> {
        let record = self.find(route, request)?;
        let mut body = json!({"name": record.operation.id.to_string(), "startTime": time(record.operation.started_at)});
        match record.end {
            Some((status, ended_at)) => (body["status"], body["endTime"]) = (json!(status), time(ended_at)),
            None => body["status"] = json!(record.progress()),
        }
        if let Some(Failure { code, message }) = record.failure() {
            body["error"] = json!({"code": code, "message": message});
        } else if record.is_superseded {
            let message = "Cannot proceed with the operation. Either the operation has been preempted by another one, \
                           or the information needed by the operation failed to be saved (or hasn't been saved yet).";
            body["error"] = json!({"code": "NotLatestOperation", "message": message});
        }
        Ok(Reply::json(200, &body))
    }

    /// The answer at the `Location` URL.
    pub fn result(&self, route: &Route, request: &Request) -> Result<Reply> {
        let record = self.find(route, request)?;
        if let Some(Failure { code, message }) = record.failure() {
            return Err(Error::service(400, code, message));
        }
        let status = if record.end.is_some() { 204 } else { 202 };
        Ok(Reply::new(status, "application/json", "").with_header("location", &record.url(request, "operationresults")))
    }

    fn find(&self, route: &Route, request: &Request) -> Result<&Record> {
        let record = route.last.parse().ok().and_then(|id| self.records.get(&id));
        let record = record.ok_or(Error::service(404, "NotFound", format!("Operation {} not found.", route.last)))?;
        // A client may put the parameters in another order.
        let mut signed = form_urlencoded::parse(record.query().as_bytes()).into_owned().collect::<Vec<_>>().into_iter();
        if !signed.all(|(name, value)| request.query_value(&name) == Some(value)) {
            return Err(Error::invalid("The operation's URL has been changed."));
        }
        Ok(record)
    }
}

fn time(unix_seconds: f64) -> Value {
    json!(format!("{:.7}", jiff::Timestamp::from_microsecond((unix_seconds * 1e6) as i64).unwrap_or_default()))
}
