//! Reading pools. The answer about a cluster holds all of its pools, and has a token bucket of its own, so one request
//! serves every group that is read or waited for.

use std::{sync::Arc, time::Duration};

use nodegroup_group::{Error, Fresh, Group, Groups, Result, Spec, Unreadable};

use crate::{
    Aks,
    id::{ClusterId, PoolId},
    view,
    wire::{Cluster, Record},
};

/// How old an answer may be that a write is based on.
pub const JUST_NOW: Duration = Duration::from_secs(1);
/// Reads that follow one another so closely share an answer, as the end of a wait and the read after it do. A request
/// to AKS takes longer than that.
const AT_ONCE: Duration = Duration::from_millis(250);

impl Aks {
    fn relaxed(&self, fresh: Fresh) -> Fresh {
        fresh.min(Fresh::within(self.slack().max(AT_ONCE)))
    }

    pub(crate) async fn cluster(&self, id: &ClusterId, fresh: Fresh) -> Result<Arc<Cluster>> {
        let fetch = async {
            let asked = Fresh::now();
            Cluster::read(self.api.cluster(id).await?, asked)
        };
        self.clusters.get(id.clone(), fresh, fetch).await
    }

    /// The cluster of a spec, for what other resources of the run seldom change.
    pub(crate) async fn cluster_of(&self, spec: &Spec<Self>) -> Result<Arc<Cluster>> {
        self.cluster(&ClusterId::parse(&spec.block.cluster)?, Fresh::lately()).await
    }

    /// A pool with its cluster, never as it was before our last write. Fails as not found only if it is gone.
    pub(crate) async fn find_pool(&self, id: &PoolId, fresh: Fresh) -> Result<(Arc<Cluster>, Record)> {
        let cluster = self.cluster(&id.cluster, fresh.max(self.notes(id).written)).await?;
        let record = match cluster.pool(&id.name) {
            Some(record) => record.clone(),
            // The cluster may lag behind its pools, so only an answer about this one shows that it is gone.
            None => Record::of_resource(self.api.pool(id).await?)?,
        };
        Ok((cluster, record))
    }

    /// The same, for a write or for the machines.
    pub(crate) async fn current_pool(&self, id: &PoolId) -> Result<(Arc<Cluster>, Record)> {
        self.find_pool(id, Fresh::within(JUST_NOW)).await
    }

    pub(crate) async fn read_pool(
        &self,
        id: &PoolId,
        declared: Option<&Spec<Self>>,
        fresh: Fresh,
    ) -> Result<Option<Group<Self>>> {
        let found = Error::optional(self.find_pool(id, self.relaxed(fresh)).await)?;
        found.map(|(cluster, record)| view::group(id, &record, &cluster, &self.notes(id), declared)).transpose()
    }

    pub(crate) async fn list_pools(&self, id: &ClusterId, name: Option<&str>, fresh: Fresh) -> Result<Groups<Self>> {
        if let Some(name) = name {
            return Ok(self.read_pool(&id.pool(name), None, fresh).await?.into_iter().map(Ok).collect());
        }
        let writes =
            self.notes.lock().iter().filter(|(pool, _)| pool.cluster == *id).map(|(_, notes)| notes.written).max();
        let fresh = self.relaxed(fresh).max(writes.unwrap_or_default());
        let Some(cluster) = Error::optional(self.cluster(id, fresh).await)? else { return Ok(Groups::from_iter([])) };
        let group = |record: &Record| {
            let pool = id.pool(record.name());
            view::group(&pool, record, &cluster, &self.notes(&pool), None)
                .map_err(|error| Unreadable { name: pool.name, error })
        };
        Ok(cluster.pools.iter().map(group).collect())
    }
}
