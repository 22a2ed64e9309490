//! Holds the delete of a group whose cloud was told to respect disruption budgets, while one forbids it.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::api::{core::v1::Pod, policy::v1::PodDisruptionBudget};
use kube::{
    Api, Client, ResourceExt,
    api::ListParams,
    core::{Selector, SelectorExt},
};

use super::TICK;
use crate::world::{SharedWorld, World};

pub async fn hold_deletes(world: SharedWorld, client: Client) {
    loop {
        let groups = respectful_groups(&world.lock());
        if let Ok(forbidden) = forbidden(&client, groups).await {
            world.lock().engine.forbidden_deletes = forbidden;
        }
        tokio::time::sleep(4 * TICK).await;
    }
}

/// Their nodes, by their ids.
fn respectful_groups(world: &World) -> BTreeMap<String, Vec<String>> {
    let ids = world.clouds.iter().flat_map(|cloud| cloud.groups_that_respect_budgets());
    ids.map(|id| (id.clone(), world.engine.nodes(&id).to_vec())).collect()
}

async fn forbidden(client: &Client, groups: BTreeMap<String, Vec<String>>) -> kube::Result<BTreeSet<String>> {
    if groups.is_empty() {
        return Ok(BTreeSet::new());
    }
    let budgets = Api::<PodDisruptionBudget>::all(client.clone()).list(&ListParams::default()).await?;
    let running = ListParams::default().fields("status.phase=Running");
    let pods = Api::<Pod>::all(client.clone()).list(&running).await?.items;
    let is_forbidden = |nodes: &[String]| budgets.iter().any(|budget| forbids(budget, &pods, nodes));
    Ok(groups.into_iter().filter(|(_, nodes)| is_forbidden(nodes)).map(|(id, _)| id).collect())
}

/// Whether more of the budget's pods are on these nodes than it can spare.
fn forbids(budget: &PodDisruptionBudget, pods: &[Pod], nodes: &[String]) -> bool {
    let selector = budget.spec.as_ref().and_then(|spec| Selector::try_from(spec.selector.clone()?).ok());
    let Some(selector) = selector else { return false };
    let at_stake = pods.iter().filter(|pod| {
        pod.metadata.deletion_timestamp.is_none()
            && pod.namespace() == budget.namespace()
            && selector.matches(pod.labels())
            && pod.spec.as_ref().and_then(|spec| spec.node_name.as_ref()).is_some_and(|node| nodes.contains(node))
    });
    at_stake.count() as i32 > budget.status.as_ref().map_or(0, |status| status.disruptions_allowed)
}
