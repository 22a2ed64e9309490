//! The Kubernetes versions that a pool can have.

use std::{cmp::Ordering, sync::Arc};

use nodegroup_group::{Faults, Fresh, Result, Spec, Version};

use crate::{Aks, id::ClusterId, wire::Cluster};

/// How many minor versions a pool may trail its control plane.
const SKEW: u64 = 3;

/// AKS takes `1.33` for its newest patch, which may be ahead of the control plane.
pub fn to_send(asked: &str, cluster: &Cluster) -> String {
    let is_same = |own: &&str| Version::compare(asked, own) == Some(Ordering::Equal);
    cluster.version.as_deref().filter(is_same).unwrap_or(asked).into()
}

/// A new pool has the version that it asks for, or else its snapshot's, its predecessor's or its cluster's.
pub fn choose(spec: &mut Spec<Aks>, cluster: &Cluster, predecessor: Option<&Spec<Aks>>, faults: &mut Faults) {
    let Some(own) = cluster.version.as_deref() else { return };
    if let Some(asked) = &spec.version {
        Version::check_against(own, asked, Some(SKEW), faults);
        spec.version = Some(to_send(asked, cluster));
    } else if spec.block.snapshot_id.is_none() {
        let is_allowed = |kept: &&str| !Version::is_later(kept, own) && !Version::trails(kept, own, SKEW);
        let kept = predecessor.and_then(|predecessor| predecessor.version.as_deref()).filter(is_allowed);
        spec.version = Some(kept.unwrap_or(own).into());
    }
}

pub fn check_upgrade(from: Option<&str>, to: &str, cluster: &Cluster, faults: &mut Faults) {
    if let Some(from) = from.filter(|from| Version::is_later(from, to)) {
        let fix = format!("set it to {from}, remove it, or set upgrade.strategy to REPLACE");
        faults.refuse("version", format!("the pool is at {from}, and AKS does not downgrade; {fix}"));
    } else if let Some(own) = &cluster.version {
        Version::check_against(own, to, Some(SKEW), faults);
    }
}

impl Aks {
    /// The cluster, read again if it seems not to be at the spec's version: this same run may have upgraded it.
    pub(crate) async fn cluster_for(&self, spec: &Spec<Self>) -> Result<Arc<Cluster>> {
        let id = ClusterId::parse(&spec.block.cluster)?;
        let is_behind = |cluster: &Cluster| {
            spec.version
                .as_ref()
                .zip(cluster.version.as_ref())
                .is_some_and(|(asked, own)| Version::is_later(asked, own))
        };
        Fresh::unless(is_behind, |fresh| self.cluster(&id, fresh)).await
    }
}
