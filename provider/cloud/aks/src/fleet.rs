//! A pool's machines, one by one. AKS lists them without a state, so the list counts only while the pool is at rest.

use std::{sync::Arc, time::Duration};

use nodegroup_group::{Error, ErrorKind, Fleet, Fresh, Group, Progress, Result};

use crate::{
    Aks, api, bodies,
    id::{self, PoolId},
    operations::Kind,
    wire::{Machine, Permission, Record},
    write::check_is_idle,
};

/// How old the list of a busy pool may be. All lists of a subscription share one request a second.
const LIST_OF_A_BUSY_POOL: Duration = Duration::from_secs(120);
/// The same for a pool at rest, as long as the list agrees with its count.
const LIST_OF_A_SETTLED_POOL: Duration = Duration::from_secs(5);
/// Less than the pause between any two polls, so that only those which look at the same time share an answer.
const SAME_POLL: Duration = Duration::from_millis(100);
const DELETE_MACHINES: &str = "Microsoft.ContainerService/managedClusters/agentPools/deleteMachines/action";
const PERMISSIONS_VERSION: &str = "2022-04-01";

/// One list of a pool's machines.
pub struct Machines {
    /// The provider id and the name of each.
    launched: Vec<(String, String)>,
    /// Whether the pool was at rest.
    is_settled: bool,
}

impl Machines {
    fn size(&self) -> u32 {
        self.launched.len() as u32
    }

    fn provider_ids(&self) -> Vec<String> {
        self.launched.iter().map(|(id, _)| id.clone()).collect()
    }
}

impl Machine {
    /// `None` until it has a virtual machine.
    fn provider_id(&self) -> Option<String> {
        self.properties.as_ref()?.resource_id.as_deref().filter(|id| !id.is_empty()).map(id::provider_id)
    }
}

/// Such a pool's list of machines says nothing of how many run.
fn keeps_stopped_machines(record: &Record) -> bool {
    ["scaleDownMode", "scaleSetEvictionPolicy"].into_iter().any(|field| record.text(field) == Some("Deallocate"))
}

/// Whether a pattern of a role, in which `*` stands for any text, covers an action.
fn covers(pattern: &str, action: &str) -> bool {
    let (pattern, action) = (pattern.to_ascii_lowercase(), action.to_ascii_lowercase());
    match pattern.split_once('*') {
        None => pattern == action,
        Some((start, rest)) => action
            .strip_prefix(start)
            .is_some_and(|left| (0..=left.len()).any(|skipped| covers(rest, &left[skipped..]))),
    }
}

impl Permission {
    fn allows(&self, action: &str) -> bool {
        let has = |patterns: &Option<Vec<String>>| patterns.iter().flatten().any(|pattern| covers(pattern, action));
        has(&self.actions) && !has(&self.not_actions)
    }
}

impl Aks {
    async fn machines(&self, id: &PoolId, record: &Record, fresh: Fresh) -> Result<Arc<Machines>> {
        let fetch = async {
            let listed = self.api.all::<Machine>(id, &["machines"], api::VERSION).await?;
            let launched = listed.into_iter().filter_map(|machine| Some((machine.provider_id()?, machine.name)));
            Ok(Machines { launched: launched.collect(), is_settled: !record.is_busy() })
        };
        self.machines.get(id.clone(), fresh, fetch).await
    }

    /// The machines of a pool at rest. A rollout asks several times between two writes.
    async fn settled_machines(&self, id: &PoolId, record: &Record) -> Result<Arc<Machines>> {
        let now = Fresh::now();
        let recent =
            self.machines(id, record, Fresh::within(LIST_OF_A_SETTLED_POOL).max(self.notes(id).written)).await?;
        if recent.is_settled && recent.size() == record.count() {
            Ok(recent)
        } else {
            self.machines(id, record, now).await
        }
    }

    pub(crate) async fn pool_fleet(&self, group: &Group<Self>) -> Result<Fleet> {
        Ok(Error::optional(self.read_fleet(&PoolId::parse(&group.id)?).await)?.unwrap_or_default())
    }

    async fn read_fleet(&self, id: &PoolId) -> Result<Fleet> {
        let notes = self.notes(id);
        // Nothing else waits for this operation, and the machines of one that has failed would be waited for in vain.
        let is_removing = notes.running() == Some(Kind::DeleteMachines)
            && match self.progress(id, Fresh::within(SAME_POLL)).await? {
                Progress::Failed(reason) => return Err(Error::refused(format!("AKS reports: {reason}"))),
                progress => matches!(progress, Progress::Running(_)),
            };
        let (_, record) = self.current_pool(id).await?;
        let mut fleet = Fleet { target: record.count(), ..Fleet::default() };
        if record.state() == "Creating" {
            return Ok(fleet);
        }
        if record.is_busy() || is_removing {
            fleet.launched = self.machines(id, &record, Fresh::within(LIST_OF_A_BUSY_POOL)).await?.provider_ids();
            // AKS does not say which are going, and it is enough to know that some are.
            fleet.terminating = fleet.launched.split_off(fleet.launched.len().min(fleet.target as usize));
            return Ok(fleet);
        }
        fleet.launched = self.settled_machines(id, &record).await?.provider_ids();
        let failure = self.notes(id).failure_of(&record);
        fleet.shortage = failure.filter(|failure| failure.is_shortage()).map(|failure| failure.describe());
        Ok(fleet)
    }

    /// `deleteMachines` has no dry run, so the caller's roles are read. If Azure does not tell those, it may still work.
    pub(crate) async fn check_may_delete_machines(&self, group: &Group<Self>) -> Result<()> {
        if keeps_stopped_machines(&group.record) {
            return Err(Error::refused(
                "under Deallocate AKS lists stopped machines like running ones, so none can be chosen",
            ));
        }
        let (id, path) = (PoolId::parse(&group.id)?, ["providers", "Microsoft.Authorization", "permissions"]);
        let roles = match self.api.all::<Permission>(&id, &path, PERMISSIONS_VERSION).await {
            Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => return Ok(()),
            other => other?,
        };
        if roles.is_empty() || roles.iter().any(|role| role.allows(DELETE_MACHINES)) {
            return Ok(());
        }
        Err(Error::refused(format!("the credentials lack the permission {DELETE_MACHINES} on {}", id.name)))
    }

    pub(crate) async fn delete_machines(&self, group: &Group<Self>, chosen: &[String]) -> Result<()> {
        let id = PoolId::parse(&group.id)?;
        let (cluster, record) = self.current_pool(&id).await?;
        check_is_idle(&cluster, Some(&record))?;
        // A machine that has gone since would fail the whole request.
        let machines = self.machines(&id, &record, Fresh::now()).await?;
        let going = machines.launched.iter().filter(|(id, _)| chosen.contains(id));
        let names = going.map(|(_, name)| name.as_str()).collect::<Vec<_>>();
        if !names.is_empty() {
            self.start(&id, Kind::DeleteMachines, self.api.delete_machines(&id, &names)).await?;
        }
        Ok(())
    }

    pub(crate) async fn lower_count_to_machines(&self, group: &Group<Self>) -> Result<()> {
        let id = PoolId::parse(&group.id)?;
        let (cluster, record) = self.find_pool(&id, Fresh::now()).await?;
        check_is_idle(&cluster, Some(&record))?;
        let machines = self.machines(&id, &record, Fresh::now()).await?.size();
        if machines < record.count() {
            self.replace_pool(&id, &record, bodies::resize(&record, machines)).await?;
        }
        Ok(())
    }

    /// The autoscaler resizes the scale set, and the count follows later. Once the autoscaler is off AKS enforces the
    /// count, and an old one would take away nodes that nobody has drained.
    pub(crate) async fn count_that_keeps_machines(&self, id: &PoolId, record: &Record) -> Result<u32> {
        if keeps_stopped_machines(record) {
            return Ok(record.count());
        }
        let counting = |error: Error| error.during("counting the machines before the autoscaler is switched off");
        Ok(record.count().max(self.machines(id, record, Fresh::now()).await.map_err(counting)?.size()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_role_covers_an_action_by_its_patterns() {
        for pattern in ["*", "microsoft.containerservice/*", "Microsoft.ContainerService/*/action", DELETE_MACHINES] {
            assert!(covers(pattern, DELETE_MACHINES), "{pattern}");
        }
        for pattern in ["*/read", "Microsoft.Compute/*", "Microsoft.ContainerService/managedClusters/agentPools/delete"]
        {
            assert!(!covers(pattern, DELETE_MACHINES), "{pattern}");
        }
    }
}
