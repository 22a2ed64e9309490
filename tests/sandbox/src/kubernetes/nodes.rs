//! Keeps a Node object for each machine that the clouds run.

use std::{collections::BTreeMap, time::Instant};

use futures::future::join_all;
use k8s_openapi::api::core::v1::{Node, Taint};
use kube::{
    Api, Client, ResourceExt,
    api::{DeleteParams, Patch, PatchParams, PostParams},
};
use serde_json::json;

use super::{TICK, insist, pods, ready_condition};
use crate::{
    cloud::{Group, Machine, StringMap},
    world::{SharedWorld, World},
};

/// For an instance type that no cloud's catalogue has.
const ORDINARY_MACHINE: Machine = Machine { cpus: 2, memory_mib: 8192, gpus: 0 };

/// What a cloud says of a node. Whatever else is on the Node object belongs to others, and stays.
#[derive(Clone, PartialEq)]
struct Description {
    labels: StringMap,
    taints: Vec<Taint>,
    machine: Machine,
}

struct Registered {
    description: Description,
    since: Instant,
    /// The status of the Ready condition.
    ready: &'static str,
}

pub async fn keep_registered(world: SharedWorld, client: Client) {
    let api = Api::<Node>::all(client.clone());
    let mut registered = BTreeMap::<String, Registered>::new();
    loop {
        let (mut running, held) = {
            let world = world.lock();
            (describe_all(&world), world.kubernetes.nodes_held)
        };

        let gone: Vec<_> = registered.extract_if(.., |name, _| !running.contains_key(name)).map(|(n, _)| n).collect();
        world.lock().kubernetes.terminated.extend(gone.iter().cloned());
        let options = DeleteParams::default();
        join_all(gone.iter().map(|name| insist(|| api.delete(name, &options)))).await;
        join_all(gone.iter().map(|name| pods::kill_all(&client, name))).await;

        for (name, node) in &mut registered {
            let Some(description) = running.remove(name) else { continue };
            if description != node.description && amend(&api, name, &node.description, &description).await.is_ok() {
                node.description = description;
            }
            report(&world, &client, name, node).await;
        }

        if !held {
            join_all(running.iter().map(|(name, description)| register(&api, name, description))).await;
            let starting = |description| Registered { description, since: Instant::now(), ready: "False" };
            registered.extend(running.into_iter().map(|(name, description)| (name, starting(description))));
        }
        tokio::time::sleep(TICK).await;
    }
}

fn describe_all(world: &World) -> BTreeMap<String, Description> {
    let mut descriptions = BTreeMap::new();
    for group in world.groups() {
        // Every cloud is asked, because DuploCloud's machines are in EC2's catalogue.
        let machine = world.clouds.iter().find_map(|cloud| cloud.machine(&group)).unwrap_or(ORDINARY_MACHINE);
        for (index, name) in world.engine.nodes(&group.id).iter().enumerate() {
            descriptions.insert(name.clone(), describe(&group, machine, index, name));
        }
    }
    descriptions
}

fn describe(group: &Group, machine: Machine, index: usize, name: &str) -> Description {
    let from_kubelet = [
        ("kubernetes.io/hostname", Some(name)),
        ("kubernetes.io/os", Some("linux")),
        ("kubernetes.io/arch", Some("amd64")),
        ("node.kubernetes.io/instance-type", group.instance_types.first().map(String::as_str)),
        ("topology.kubernetes.io/zone", group.zones.iter().cycle().nth(index).map(String::as_str)),
    ];
    let mut labels: StringMap =
        from_kubelet.into_iter().filter_map(|(key, value)| Some((key.to_owned(), value?.to_owned()))).collect();
    labels.extend(group.labels.clone().into_iter().chain(group.system_labels.clone()));
    let taints = group.taints.iter().map(|taint| Taint {
        key: taint.key.clone(),
        value: Some(taint.value.clone()).filter(|value| !value.is_empty()),
        effect: format!("{:?}", taint.effect),
        time_added: None,
    });
    Description { labels, taints: taints.collect(), machine }
}

async fn register(api: &Api<Node>, name: &str, description: &Description) {
    let Machine { cpus, memory_mib, gpus } = description.machine;
    let pods = if cpus < 30 { "110" } else { "250" };
    let mut resources = json!({"cpu": cpus.to_string(), "memory": format!("{memory_mib}Mi"), "pods": pods});
    if gpus > 0 {
        resources["nvidia.com/gpu"] = json!(gpus.to_string());
    }
    let node = serde_json::from_value(json!({
        "metadata": {"name": name, "labels": description.labels},
        "spec": {"taints": description.taints},
        "status": {"capacity": resources, "allocatable": resources, "conditions": [ready_condition("False")]},
    }));
    let (node, options) = (node.expect("this is a Node"), PostParams::default());
    if insist(|| api.create(&options, &node)).await.is_none() {
        eprintln!("sandbox: the API server refused the node {name}");
    }
}

/// Applies a live change of a group's labels or taints.
async fn amend(api: &Api<Node>, name: &str, before: &Description, after: &Description) -> kube::Result<()> {
    let mut node = api.get(name).await?;
    node.labels_mut().retain(|key, _| !before.labels.contains_key(key));
    node.labels_mut().extend(after.labels.clone());
    let taints = node.spec.get_or_insert_default().taints.get_or_insert_default();
    taints.retain(|taint| !before.taints.iter().any(|old| (&old.key, &old.effect) == (&taint.key, &taint.effect)));
    taints.extend(after.taints.clone());
    api.replace(name, &PostParams::default(), &node).await.map(drop)
}

/// There are no heartbeats. For a node that falls silent, this writes what the node controller would a minute later.
async fn report(world: &SharedWorld, client: &Client, name: &str, node: &mut Registered) {
    let ready = match &world.lock().kubernetes {
        staged if staged.unreachable.contains(name) => "Unknown",
        staged if node.ready == "True" || node.since.elapsed() >= staged.node_start => "True",
        _ => "False",
    };
    if std::mem::replace(&mut node.ready, ready) == ready {
        return;
    }
    let (api, options) = (Api::<Node>::all(client.clone()), PatchParams::default());
    let patch = Patch::Strategic(json!({"status": {"conditions": [ready_condition(ready)]}}));
    insist(|| api.patch_status(name, &options, &patch)).await;
    if ready == "Unknown" {
        pods::mark_all_unready(client, name).await;
    }
}
