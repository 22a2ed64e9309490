//! Waiting for operations to end and for groups to come to rest or go.

use std::time::Duration;

use super::{Lifecycle, delete::half_deleted};
use crate::{Cloud, Error, ErrorKind, Fresh, Grace, Group, Progress, READ_LAG, Result, Run, Spec, Status};

pub(super) fn gone() -> Error {
    Error::new(ErrorKind::NotFound, "the group no longer exists; run `pulumi refresh` to drop it from the stack")
}

impl<C: Cloud> Lifecycle<C> {
    /// Reads the group as it is now.
    pub(super) async fn current(
        &self,
        run: &Run<'_>,
        id: &str,
        declared: Option<&Spec<C>>,
    ) -> Result<Option<Group<C>>> {
        run.ask(|| self.cloud.read(id, declared, Fresh::now())).await
    }

    /// Waits for an operation, if there is one, and fails if it does.
    pub(super) async fn follow(&self, run: &Run<'_>, id: &str, operation: Option<String>, doing: &str) -> Result<()> {
        run.context.progress(doing);
        let Some(operation) = operation else { return Ok(()) };
        let mut poll = run.poll();
        loop {
            match poll.look(|fresh| self.cloud.poll(id, &operation, fresh)).await? {
                Progress::Running(Some(detail)) => run.context.progress(format!("{doing}: {detail}")),
                Progress::Running(None) => {}
                Progress::Done => return Ok(()),
                Progress::Failed(reason) => return Err(Error::refused(format!("{} reports: {reason}", C::TITLE))),
            }
        }
    }

    /// Reads `group` again until the cloud is done with it. It is as last seen, also after a failure.
    pub(super) async fn settle(&self, run: &Run<'_>, group: &mut Group<C>, declared: &Spec<C>) -> Result<()> {
        let is_new = group.cloud_status.is_empty();
        let mut missing = Grace::new(if is_new { READ_LAG } else { Duration::ZERO });
        let mut failing = Grace::new(C::failure_grace(declared));
        let mut poll = run.poll();
        loop {
            let found = poll.look(|fresh| self.cloud.read(&group.id, Some(declared), fresh)).await?;
            if missing.is_over(found.is_none()) {
                return Err(gone());
            }
            let Some(found) = found else { continue };
            *group = found;
            if failing.is_over(!group.status.is_passing()) || group.status == Status::Active {
                return Ok(());
            }
            if !group.problems.is_empty() {
                run.context.progress(format!("waiting for {}: {}", group.spec.name(), group.condition()));
            }
        }
    }

    /// Like [`Self::discard`], for a group that is in state.
    pub(super) async fn remove(&self, run: &Run<'_>, group: &Group<C>, declared: Option<&Spec<C>>) -> Result<()> {
        self.discard(run, group, declared).await.map_err(half_deleted)
    }

    /// Asks the cloud to delete the group, and waits until it is gone.
    pub(super) async fn discard(&self, run: &Run<'_>, group: &Group<C>, declared: Option<&Spec<C>>) -> Result<()> {
        let (mut live, mut backoff) = (group.clone(), run.backoff());
        let operation = loop {
            match self.cloud.delete(run, &live).await {
                Ok(operation) => break operation,
                Err(error) if error.kind == ErrorKind::NotFound => break None,
                Err(error) => backoff.after_write(error).await?,
            }
            match self.current(run, &group.id, declared).await? {
                Some(found) => live = found,
                None => return Ok(()),
            }
        };
        let tells_the_end = operation.is_some();
        self.follow(run, &group.id, operation, &format!("deleting {}", group.spec.name())).await?;
        if tells_the_end {
            self.memory.note_write();
            return Ok(());
        }

        let is_stuck = |status| matches!(status, Status::DeleteFailed | Status::Blocked);
        let lag = if is_stuck(live.status) { READ_LAG } else { Duration::ZERO };
        let mut failing = Grace::new(lag.max(declared.map_or(Duration::ZERO, C::failure_grace)));
        let (mut poll, mut has_moved) = (run.poll(), false);
        while let Some(found) = poll.look(|fresh| self.cloud.read(&group.id, declared, fresh)).await? {
            // A cloud with no word for a failed delete goes back to one for an unhealthy group.
            has_moved |= found.status != live.status;
            let has_failed =
                is_stuck(found.status) || has_moved && matches!(found.status, Status::Degraded | Status::CreateFailed);
            if failing.is_over(has_failed) {
                return Err(Error::refused(format!("{}. Remove the cause and run again", found.condition())));
            }
            if !has_failed {
                failing = Grace::new(declared.map_or(Duration::ZERO, C::failure_grace));
            }
        }
        self.memory.note_write();
        Ok(())
    }

    /// Brings `group` up to date if that can be done at once. For the state of a run that is ending badly.
    pub(super) async fn last_look(&self, group: &mut Group<C>, declared: &Spec<C>) {
        let look = self.cloud.read(&group.id, Some(declared), Fresh::now());
        if let Ok(Ok(Some(found))) = tokio::time::timeout(Duration::from_secs(3), look).await {
            *group = found;
        }
    }
}
