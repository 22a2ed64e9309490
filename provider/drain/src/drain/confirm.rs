//! When a group's nodes count as empty.

use std::collections::BTreeSet;

use super::Drain;
use crate::{
    Result, marks,
    objects::{Node, Pod},
    some_of,
};

/// How long past the end of its grace period a terminating pod is waited for.
const OVERDUE_SECONDS: i64 = 60;

impl Drain<'_> {
    /// Asks the API server itself whether the nodes are empty, and warns of the pods that are given up on.
    pub(super) async fn confirm(&self) -> Result<bool> {
        let connection = &self.session.connection;
        let mut nodes: Vec<Node> = connection.list(None).await?;
        nodes.retain(|node| node.is_in(&self.order.group));
        let lists = nodes.iter().map(|node| async move {
            let pods: Vec<Pod> = connection.list(Some(format!("spec.nodeName={}", node.name()))).await?;
            Ok(pods.into_iter().filter(Pod::must_move).map(|pod| self.excuse(&pod, node)).collect::<Vec<_>>())
        });
        let excuses = marks::all(lists.collect()).await?.into_iter().flatten().collect::<Option<BTreeSet<_>>>();
        let Some(excuses) = excuses.filter(|_| nodes.iter().all(|node| node.spec.unschedulable)) else {
            return Ok(false);
        };
        if !excuses.is_empty() {
            self.progress.context.warn(format!("these pods go down with their nodes: {}", some_of(excuses, "; ")));
        }
        Ok(true)
    }

    /// Why a pod that is still on its node is not waited for.
    pub(super) fn excuse(&self, pod: &Pod, node: &Node) -> Option<String> {
        let is_replacement =
            || !self.original.contains(pod.uid()) && pod.owner().is_some_and(|owner| self.owners.contains(&owner.uid));
        let reason = match &pod.metadata.deletion_timestamp {
            Some(_) if node.is_unreachable() => "its node is unreachable",
            Some(due) if marks::now() > due.0.as_second() + OVERDUE_SECONDS => "it does not finish terminating",
            None if pod.ignores_cordon() && is_replacement() => "it tolerates the cordon, and came back",
            _ => return None,
        };
        Some(format!("{} ({reason})", pod.title()))
    }
}
