//! Creates a record, and rewrites one.

use std::sync::atomic::Ordering;

use nodegroup_group::{Error, ErrorKind, Group, Json, Result, Spec, Status, Step};
use nodegroup_http::{Method, Request};
use serde::de::DeserializeOwned;

use crate::{
    Duplo,
    api::Absence,
    bodies,
    id::{GroupId, Id},
    wire::{self, Created, Raw},
};

fn is_about_effect(error: &Error) -> bool {
    error.kind == ErrorKind::Refused && error.message.to_lowercase().contains("effect")
}

fn busy(group: &Group<Duplo>) -> Error {
    Error::new(ErrorKind::Busy, format!("the group's ticket is running: {}", group.condition()))
}

impl Duplo {
    /// Which spelling of taint effects a server takes is not documented, so a refusal of one is met with the other.
    async fn write<T: DeserializeOwned>(&self, request: Request, body: impl Fn(bool) -> Json) -> Result<T> {
        let send = |aws_effects| self.api.data(request.clone().json(&body(aws_effects)), Absence::Unproven);
        let first = self.aws_effects.load(Ordering::Relaxed);
        let refusal = match send(first).await {
            Err(error) if is_about_effect(&error) && body(first) != body(!first) => error,
            other => return other,
        };
        let second = send(!first).await;
        if second.as_ref().is_err_and(is_about_effect) {
            return Err(refusal);
        }
        self.aws_effects.store(!first, Ordering::Relaxed);
        second
    }

    pub(crate) async fn create_record(&self, spec: &Spec<Self>) -> Result<GroupId> {
        let workspace = Id::parse(&spec.block.workspace_id)?;
        let request = self.api.records(Method::POST, &workspace, &[], &[])?;
        let created: Created = self.write(request, |aws_effects| bodies::record(spec, aws_effects)).await?;
        let record = Id::parse(&created.id).map_err(|error| Error::new(ErrorKind::Unanswered, error.message))?;
        Ok(GroupId { workspace, record })
    }

    /// A PUT replaces all that is stored, so it starts from the record as it is at this moment.
    pub(crate) async fn rewrite_record(&self, step: &Step<'_, Self>) -> Result<()> {
        let id = GroupId::parse(&step.live.id)?;
        let raw = self.record(&id, Absence::Unproven).await?;
        let now = wire::group(&id, &raw)?;
        if now.status.is_passing() {
            return Err(busy(&now));
        }
        if now.status == Status::Deleting {
            return Err(Error::refused(format!("{}; run `pulumi refresh` to drop the group", now.condition())));
        }
        let stored = Json::Object(raw);
        if let Some(effect) = stored["spec"]["taints"][0]["effect"].as_str() {
            self.aws_effects.store(effect.contains('_'), Ordering::Relaxed);
        }
        let request = self.api.records(Method::PUT, &id.workspace, &[id.record.as_str()], &[])?;
        match self.write::<Raw>(request, |aws_effects| bodies::overlay(stored.clone(), step, aws_effects)).await {
            Ok(_) => Ok(()),
            // Waiting would not help, under whichever status the server refuses.
            Err(error) if error.kind == ErrorKind::Busy && now.status == Status::Blocked => {
                Err(Error::refused(format!("{error}. {}", now.condition())))
            }
            Err(error) => Err(self.blame_ticket(&id, error).await),
        }
    }

    /// A refusal while the agent is at work says nothing about the request, and has no status code of its own.
    pub(crate) async fn blame_ticket(&self, id: &GroupId, error: Error) -> Error {
        if error.kind != ErrorKind::Refused {
            return error;
        }
        match self.record(id, Absence::Unproven).await.and_then(|raw| wire::group(id, &raw)) {
            Ok(now) if now.status.is_passing() || now.status == Status::Deleting => busy(&now),
            Ok(now) if now.status == Status::Blocked => Error::refused(format!("{error}. {}", now.condition())),
            _ => error,
        }
    }
}
