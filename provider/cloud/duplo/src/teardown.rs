//! Deletion in two steps: the group is deprovisioned, and then its record is removed.

use nodegroup_group::{Cloud, Error, ErrorKind, Grace, Group, READ_LAG, Result, Run, Status};
use nodegroup_http::Method;
use serde_json::json;

use crate::{Duplo, api::Absence, id::GroupId, wire::DEPROVISIONED};

/// A failed teardown may report plain `Failed`.
fn is_stuck(status: Status) -> bool {
    matches!(status, Status::DeleteFailed | Status::Blocked | Status::Degraded | Status::CreateFailed)
}

impl Duplo {
    /// Deleting the record of a failed group at once is allowed, but would leave its stack in AWS.
    pub(crate) async fn tear_down(&self, run: &Run<'_>, group: &Group<Self>) -> Result<()> {
        let id = GroupId::parse(&group.id)?;
        if group.status != Status::Deleting {
            self.deprovision(&id, group).await?;
        }
        if group.cloud_status != DEPROVISIONED && !self.record_outlives_teardown(run, &id, group).await? {
            self.deleted.lock().await.insert(id);
            return Ok(());
        }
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

    /// Waits for the teardown to end. Most servers then remove the record by themselves.
    async fn record_outlives_teardown(&self, run: &Run<'_>, id: &GroupId, group: &Group<Self>) -> Result<bool> {
        let doing = format!("deprovisioning {}", group.spec.name());
        run.context.progress(&doing);
        let grace = Self::failure_grace(&group.spec);
        // The failure that the group had before may still show for a moment.
        let mut failing = Grace::new(if is_stuck(group.status) { grace.max(READ_LAG) } else { grace });
        let mut poll = run.poll();
        while let Some(found) = poll.look(|fresh| self.find_group(id, fresh)).await? {
            if found.cloud_status == DEPROVISIONED {
                return Ok(true);
            }
            if !is_stuck(found.status) {
                failing = Grace::new(grace);
            } else if failing.is_over(true) {
                return Err(Error::refused(format!("{}. Remove the cause and run again", found.condition())));
            }
            if !found.problems.is_empty() {
                run.context.progress(format!("{doing}: {}", found.condition()));
            }
        }
        Ok(false)
    }
}
