//! The kubelets: a pod that is bound becomes Ready, and one that is deleted goes, each after its time.

use std::{collections::HashSet, pin::pin};

use futures::{StreamExt, future::join_all};
use k8s_openapi::api::core::v1::Pod;
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, ListParams, Patch, PatchParams, Preconditions},
    runtime::{WatchStreamExt, watcher},
};
use serde_json::json;
use tokio::time::sleep;

use super::{TICK, insist, ready_condition};
use crate::world::SharedWorld;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Task {
    Start,
    Stop,
}

pub async fn run(world: SharedWorld, client: Client) {
    let bound = watcher::Config::default().fields("spec.nodeName!=");
    let mut pods = pin!(watcher(Api::<Pod>::all(client.clone()), bound).default_backoff().applied_objects());
    let mut begun = HashSet::new();
    while let Some(event) = pods.next().await {
        let Ok(pod) = event else { continue };
        let task = match pod.status.as_ref().and_then(|status| status.phase.as_deref()) {
            _ if pod.metadata.deletion_timestamp.is_some() => Task::Stop,
            Some("Pending") => Task::Start,
            _ => continue,
        };
        if begun.insert((pod.uid(), task)) {
            tokio::spawn(perform(task, world.clone(), client.clone(), pod));
        }
    }
}

async fn perform(task: Task, world: SharedWorld, client: Client, pod: Pod) {
    let node = pod.spec.as_ref().and_then(|spec| spec.node_name.clone()).unwrap_or_default();
    let duration = match (task, &world.lock().kubernetes) {
        (Task::Start, staged) => staged.pod_start,
        (Task::Stop, staged) => staged.pod_stop,
    };
    sleep(duration).await;
    loop {
        let (terminated, stalled) = {
            let staged = &world.lock().kubernetes;
            let held = task == Task::Start && staged.pods_held;
            (staged.terminated.contains(&node), held || staged.unreachable.contains(&node))
        };
        match task {
            // The scheduler can bind a pod to a node that has just died.
            _ if terminated => return remove(&client, &pod).await,
            _ if stalled => sleep(TICK).await,
            Task::Start => return set_ready(&client, &pod, "True").await,
            Task::Stop => return remove(&client, &pod).await,
        }
    }
}

/// The machine is gone: no grace period and no budget applies.
pub async fn kill_all(client: &Client, node: &str) {
    join_all(on_node(client, node).await.iter().map(|pod| remove(client, pod))).await;
}

pub async fn mark_all_unready(client: &Client, node: &str) {
    join_all(on_node(client, node).await.iter().map(|pod| set_ready(client, pod, "False"))).await;
}

async fn on_node(client: &Client, node: &str) -> Vec<Pod> {
    let api = Api::<Pod>::all(client.clone());
    let selection = ListParams::default().fields(&format!("spec.nodeName={node}"));
    insist(|| api.list(&selection)).await.map(|list| list.items).unwrap_or_default()
}

/// Like `remove`, this names the UID, because a StatefulSet's next pod has the same name.
async fn set_ready(client: &Client, pod: &Pod, ready: &str) {
    let status = json!({"phase": "Running", "conditions": [ready_condition(ready)]});
    let patch = Patch::Strategic(json!({"metadata": {"uid": pod.uid()}, "status": status}));
    let (api, name, options) = (api_of(client, pod), pod.name_any(), PatchParams::default());
    insist(|| api.patch_status(&name, &options, &patch)).await;
}

async fn remove(client: &Client, pod: &Pod) {
    let same_pod = Preconditions { uid: pod.uid(), resource_version: None };
    let options = DeleteParams::default().grace_period(0).preconditions(same_pod);
    let (api, name) = (api_of(client, pod), pod.name_any());
    insist(|| api.delete(&name, &options)).await;
}

fn api_of(client: &Client, pod: &Pod) -> Api<Pod> {
    Api::namespaced(client.clone(), &pod.namespace().unwrap_or_default())
}
