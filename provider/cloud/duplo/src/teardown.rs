//! Deletion in two steps: the group is deprovisioned, and then its record is removed.

use nodegroup_group::{Error, ErrorKind, Group, Result, Status};
use nodegroup_http::Method;
use serde_json::json;

use crate::{Duplo, api::Absence, id::GroupId, wire::DEPROVISIONED};

impl Duplo {
    /// Deleting the record of a failed group at once is allowed, but would leave its stack in AWS.
    pub(crate) async fn tear_down(&self, group: &Group<Self>) -> Result<()> {
        let id = GroupId::parse(&group.id)?;
        match group.status {
            Status::Deleting if group.cloud_status == DEPROVISIONED => self.delete_record(&id).await,
            Status::Deleting => Ok(()),
            _ => self.deprovision(&id, group).await,
        }
    }

    /// Most servers do this by themselves.
    async fn delete_record(&self, id: &GroupId) -> Result<()> {
        let request = self.api.records(Method::DELETE, &id.workspace, &[id.record.as_str()], &[])?;
        match self.api.data::<Option<bool>>(request, Absence::Unproven).await? {
            Some(false) => Err(Error::new(ErrorKind::Unanswered, "DuploCloud did not delete the deprovisioned record")),
            _ => Ok(()),
        }
    }

    async fn deprovision(&self, id: &GroupId, group: &Group<Self>) -> Result<()> {
        let request = self.api.records(Method::POST, &id.workspace, &[id.record.as_str(), "deprovision"], &[])?;
        match self.api.order(request.json(&json!({}))).await {
            Ok(()) => Ok(()),
            // The ticket that was in the way may have ended since.
            Err(error) if group.status.is_passing() && error.message.contains("Invalid state") => {
                Err(Error::new(ErrorKind::Busy, error.message))
            }
            Err(error) => Err(self.blame_ticket(id, error).await),
        }
    }
}
