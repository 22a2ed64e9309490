//! What a replacement or a roll would do to the pods, told before anything is changed.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::{
    Cluster, Prospect, Selector, Session, Taint, marks,
    objects::{Node, Pod},
    resources::GPU,
    rooms::{self, Rooms},
    scene::Scene,
    some_of,
};

const ARCHITECTURE: [&str; 2] = ["kubernetes.io/arch", "beta.kubernetes.io/arch"];
const INSTANCE_TYPE: [&str; 2] = ["node.kubernetes.io/instance-type", "beta.kubernetes.io/instance-type"];
const ZONE: &str = "topology.kubernetes.io/zone";
const GIB: f64 = (1u64 << 30) as f64;
/// A node reports somewhat less memory than its machine type has, and machine types are quoted roughly.
const SAME_SIZE: f64 = 0.98;

/// A machine type, as its cloud describes it.
#[derive(Clone, Debug)]
pub struct Machine {
    /// Its name.
    pub name: String,
    /// Whether it is `arm64` rather than `amd64`.
    pub is_arm: bool,
    /// Its virtual CPUs.
    pub cpus: f64,
    /// Its memory in bytes.
    pub memory: f64,
    /// Whether it has NVIDIA GPUs.
    pub has_gpus: bool,
    /// The zones in which the group runs it; empty if the cloud does not tell.
    pub zones: Vec<String>,
}

/// A successor that does not exist yet, by how its nodes will differ from the old ones.
#[derive(Clone, Debug)]
pub struct Sketch {
    /// The old group's name, which no label of a new node will hold.
    pub old_name: String,
    /// The keys of the old group's own labels.
    pub old_labels: Vec<String>,
    /// The successor's labels.
    pub labels: BTreeMap<String, String>,
    /// Its taints.
    pub taints: Vec<Taint>,
    /// Its machine type, if the cloud tells.
    pub machine: Option<Machine>,
    /// How many nodes it starts with.
    pub nodes: u32,
    /// Whether an autoscaler can add more.
    pub can_grow: bool,
}

/// What was found.
#[derive(Clone, Debug, Default)]
pub struct Findings {
    /// What is bound to stop the change.
    pub blockers: Option<String>,
    /// What the user should know.
    pub warnings: Vec<String>,
    /// How many pods will move.
    pub pods: usize,
}

impl Sketch {
    fn node_like(&self, old: &Node, group: &Selector) -> Node {
        let mut node = rooms::twin(old);
        node.spec.taints.clone_from(&self.taints);
        let labels = node.metadata.labels.get_or_insert_default();
        labels.retain(|key, value| key != group.key && *value != self.old_name && !self.old_labels.contains(key));
        labels.extend(self.labels.clone());
        let Some(machine) = &self.machine else {
            node.status.allocatable.merge(&rooms::unknown_machine(), f64::max);
            return node;
        };
        if let Some((old_zone, zone)) = labels.get(ZONE).cloned().zip(machine.zones.first())
            && !machine.zones.contains(&old_zone)
        {
            // Each storage driver has a zone label of its own.
            labels.values_mut().filter(|value| **value == old_zone).for_each(|value| value.clone_from(zone));
        }
        labels.extend(ARCHITECTURE.map(|key| (key.into(), if machine.is_arm { "arm64" } else { "amd64" }.into())));
        labels.extend(INSTANCE_TYPE.map(|key| (key.into(), machine.name.clone())));
        let gpus = if machine.has_gpus { f64::INFINITY } else { 0.0 };
        node.status.allocatable.0.extend([
            ("cpu".into(), machine.cpus),
            ("memory".into(), machine.memory),
            (GPU.into(), gpus),
        ]);
        node
    }

    fn compare(&self, scene: &Scene<'_>, warnings: &mut Vec<String>) {
        let Some(machine) = &self.machine else { return };
        let total = |name: &str| scene.own.iter().map(|node| node.status.capacity.get(name)).sum::<f64>();
        let (cpus, memory) = (machine.cpus * f64::from(self.nodes), machine.memory * f64::from(self.nodes));
        if cpus < total("cpu") * SAME_SIZE || memory < total("memory") * SAME_SIZE {
            warnings.push(format!(
                "the group shrinks: the successor starts with {cpus:.0} CPUs and {:.0} GiB of memory, where it has {:.0} and {:.0} now{}",
                memory / GIB,
                total("cpu"),
                total("memory") / GIB,
                if self.can_grow { "" } else { ", and no autoscaler can add more" },
            ));
        }
        let was_arm = |node: &&Node| node.labels().get(ARCHITECTURE[0]).map(|name| name == "arm64");
        if scene.own.iter().filter_map(was_arm).any(|was_arm| was_arm != machine.is_arm) {
            warnings.push(
                "the CPU architecture changes, so every image that runs on the group must be built for both".into(),
            );
        }
    }
}

fn single_replicas(scene: &Scene<'_>) -> BTreeSet<String> {
    let mut sizes = HashMap::<&str, usize>::new();
    let living = scene.view.pods.all().filter(|pod| !pod.is_finished() && !pod.is_terminating());
    living.filter_map(|pod| pod.owner()).for_each(|owner| *sizes.entry(&owner.uid).or_default() += 1);
    let is_alone = |pod: &Pod| pod.owner().is_some_and(|owner| sizes.get(owner.uid.as_str()) == Some(&1));
    scene.running().into_iter().filter(|pod| is_alone(pod)).map(|pod| pod.title()).collect()
}

/// The unready pods of owners that have a Ready pod to move and no budget to go by.
fn stalled(scene: &Scene<'_>) -> Vec<String> {
    let waiting = scene
        .running()
        .into_iter()
        .filter(|pod| pod.is_ready() && scene.budgets(pod).is_empty() && !pod.owner_is("Job"));
    let owners = waiting.filter_map(|pod| Some(&pod.owner()?.uid)).collect::<BTreeSet<_>>();
    let unready = scene.view.pods.all().filter(|pod| !pod.is_ready() && !pod.is_finished() && !pod.is_terminating());
    unready.filter(|pod| pod.owner().is_some_and(|owner| owners.contains(&owner.uid))).map(|pod| pod.title()).collect()
}

fn listed(items: Vec<String>) -> Option<String> {
    (!items.is_empty()).then(|| some_of(items, "; "))
}

impl Cluster {
    /// What replacing the group would meet. Without a `sketch`, no successor is there to take its pods.
    pub fn forecast_replacement(
        &self,
        session: &Session,
        group: &Selector,
        sketch: Option<&Sketch>,
        prospects: &[Prospect],
    ) -> Findings {
        let view = session.watched.view();
        let scene = Scene::new(&view, group, &self.state(), marks::now());
        if sketch.is_none() && rooms::is_nowhere_left(&scene, prospects) {
            let warning =
                "no other node is left to take the group's pods, so they are down until its successor is ready";
            return Findings {
                warnings: scene.pods.first().map(|_| warning.into()).into_iter().collect(),
                ..Findings::default()
            };
        }
        let pods = scene.running();
        let mut rooms = Rooms::new(&scene, prospects)
            .with(scene.own.iter().filter_map(|node| Some(sketch?.node_like(node, group))).collect());
        let misfits = pods.iter().filter_map(|pod| Some(format!("pod {}: {}", pod.title(), rooms.place(pod).err()?)));

        let mut warnings = Vec::new();
        warnings.extend(listed(misfits.collect()).map(|pods| {
            format!("some pods will not fit, and unless this run changes them the old group stays: {pods}")
        }));
        let singles = single_replicas(&scene);
        if !singles.is_empty() {
            warnings.push(format!(
                "each of these is a single replica, and is down while it restarts: {}",
                some_of(singles, ", ")
            ));
        }
        let stalled = stalled(&scene);
        if !stalled.is_empty() {
            warnings.push(format!(
                "these pods are not Ready, and their owners' other pods move only once they are: {}",
                some_of(stalled, ", ")
            ));
        }
        let has_scratch =
            |pod: &&&std::sync::Arc<Pod>| pod.spec.volumes.iter().any(|volume| volume.empty_dir.is_some());
        let scratch = pods.iter().filter(has_scratch).map(|pod| pod.title()).collect::<Vec<_>>();
        if !scratch.is_empty() {
            warnings.push(format!("these pods lose the data in their emptyDir volumes: {}", some_of(scratch, ", ")));
        }
        sketch.inspect(|sketch| sketch.compare(&scene, &mut warnings));
        let blockers = listed(pods.iter().filter_map(|pod| scene.blocker(pod)).collect());
        Findings { blockers, warnings, pods: pods.len() }
    }

    /// The budgets that a roll of the group, which the cloud carries out, could never satisfy.
    pub fn forecast_roll(&self, session: &Session, group: &Selector) -> Option<String> {
        let view = session.watched.view();
        let scene = Scene::new(&view, group, &self.state(), marks::now());
        listed(scene.running().into_iter().filter_map(|pod| scene.budget_blocker(pod)).collect())
    }
}
