//! The room that is left on the nodes that stay, and on those that an autoscaler could add.

use std::{
    collections::{BTreeMap, HashMap, HashSet},
    sync::Arc,
};

use crate::{
    Selector, Taint,
    fit::{HOSTNAME, Misfit},
    objects::{Node, Pod},
    resources::Resources,
    scene::Scene,
};

const KARPENTER: &str = "karpenter.sh/nodepool";

/// A group that its autoscaler can still grow.
#[derive(Clone, Debug)]
pub struct Prospect {
    /// Its nodes, which show what a new one would be like.
    pub group: Selector,
    /// Its labels, for when it has no node.
    pub labels: BTreeMap<String, String>,
    /// Its taints, likewise.
    pub taints: Vec<Taint>,
}

/// Where a pod would go.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Existing,
    ToBeAdded,
}

/// Resources that every node has, in amounts that nothing here tells.
pub fn unknown_machine() -> Resources {
    Resources(["cpu", "memory", "pods", "ephemeral-storage"].map(|name| (name.into(), f64::INFINITY)).into())
}

/// A new node like this one.
pub fn twin(node: &Node) -> Node {
    let mut twin = node.clone();
    twin.metadata.name = None;
    twin.metadata.labels.get_or_insert_default().insert(HOSTNAME.into(), String::new());
    twin.spec.taints.retain(|taint| !taint.key.starts_with("node.kubernetes.io/"));
    twin
}

/// Whether no node stays, and no autoscaler could add one that any of the group's pods can use.
pub fn is_nowhere_left(scene: &Scene<'_>, prospects: &[Prospect]) -> bool {
    scene.staying.is_empty() && {
        let mut rooms = Rooms::new(scene, prospects);
        scene.pods.iter().all(|pod| rooms.place(pod).is_err())
    }
}

pub struct Rooms<'a> {
    scene: &'a Scene<'a>,
    free: Vec<(&'a Node, Resources)>,
    /// Every pod that has a node, with that node, by its UID.
    placed: HashMap<&'a str, (&'a Pod, &'a Node)>,
    addable: Vec<Node>,
}

impl<'a> Rooms<'a> {
    pub fn new(scene: &'a Scene<'a>, prospects: &[Prospect]) -> Self {
        let open = scene.staying.iter().filter(|node| node.takes_pods());
        let mut free =
            open.map(|node| (node.name(), (*node, node.status.allocatable.clone()))).collect::<BTreeMap<_, _>>();
        let mut placed = HashMap::new();
        for pod in scene.view.pods.all().filter(|pod| !pod.is_finished()) {
            if let Some((_, left)) = free.get_mut(pod.spec.node_name.as_str()) {
                left.merge(&pod.requests(), |left, used| left - used);
            }
            let node = scene.view.nodes.objects.get(&pod.spec.node_name);
            placed.extend(node.map(|node| (pod.uid(), (pod.as_ref(), node.as_ref()))));
        }
        Self { scene, free: free.into_values().collect(), placed, addable: addable(scene, prospects) }
    }

    /// Lets the autoscalers add these nodes too, as many as it takes.
    pub fn with(mut self, nodes: Vec<Node>) -> Self {
        self.addable.extend(nodes);
        self
    }

    /// Finds room for the replacement of `pod`, and takes it.
    pub fn place(&mut self, pod: &'a Pod) -> Result<Place, Misfit> {
        let (needs, avoided, crowded) = (pod.requests(), self.avoided_by(pod), self.crowded_for(pod));
        let fits = |node: &Node, left: &Resources| {
            pod.suits(node, self.scene.view)?;
            if node.labels().iter().any(|(key, value)| avoided.contains(&(key.as_str(), value.as_str()))) {
                return Err(Misfit::Neighbour);
            }
            if let Some((key, _)) =
                node.labels().iter().find(|(key, value)| crowded.contains(&(key.as_str(), value.as_str())))
            {
                return Err(Misfit::Spread(key.clone()));
            }
            left.lacks(&needs).map_or(Ok(()), |resource| Err(Misfit::Lacks(resource.into())))
        };
        let mut closest = Misfit::default();
        let mut tried =
            |outcome: Result<(), Misfit>| outcome.map_err(|misfit| closest = misfit.max(closest.clone())).is_ok();
        if let Some((node, left)) = self.free.iter_mut().find(|(node, left)| tried(fits(node, left))) {
            left.merge(&needs, |left, used| left - used);
            self.placed.insert(pod.uid(), (pod, node));
            return Ok(Place::Existing);
        }
        match self.addable.iter().any(|node| tried(fits(node, &node.status.allocatable))) {
            true => Ok(Place::ToBeAdded),
            false => Err(closest),
        }
    }

    /// The pods that will be there beside the replacement of `pod`, with their nodes.
    fn others(&self, pod: &'a Pod) -> impl Iterator<Item = &(&'a Pod, &'a Node)> {
        self.placed
            .values()
            .filter(|(other, node)| other.uid() != pod.uid() || !self.scene.leaving.contains(node.name()))
    }

    /// The node labels that mark a place where one more such pod would break a hard topology spread.
    fn crowded_for(&self, pod: &'a Pod) -> HashSet<(&'a str, &'a str)> {
        let mut crowded = HashSet::new();
        for spread in
            pod.spec.topology_spread_constraints.iter().filter(|spread| spread.when_unsatisfiable == "DoNotSchedule")
        {
            let key = spread.topology_key.as_str();
            let domain = |node: &'a Node| {
                node.labels()
                    .get(key)
                    .filter(|_| pod.spreads_over(spread, node, self.scene.leaving.contains(node.name())))
            };
            let mut counts =
                self.scene.view.nodes.all().filter_map(|node| Some((domain(node)?, 0))).collect::<HashMap<_, usize>>();
            let members = self.others(pod).filter(|(other, _)| pod.spreads_with(spread, other));
            members.filter_map(|(_, node)| domain(node)).for_each(|domain| *counts.entry(domain).or_default() += 1);
            let most = counts.values().min().map_or(0, |least| least + spread.max_skew);
            crowded.extend(
                counts.into_iter().filter(|(_, count)| *count >= most).map(|(domain, _)| (key, domain.as_str())),
            );
        }
        crowded
    }

    /// The node labels that mark a place where this pod may not go because of the pods there.
    fn avoided_by(&self, pod: &'a Pod) -> HashSet<(&'a str, &'a str)> {
        if !pod.minds_neighbours() {
            return HashSet::new();
        }
        let domains = self.others(pod).flat_map(|(other, node)| {
            pod.keeps_apart_from(other).filter_map(|key| Some((key, node.labels().get(key)?.as_str())))
        });
        domains.collect()
    }
}

/// One node of each kind that an autoscaler could add.
fn addable(scene: &Scene<'_>, prospects: &[Prospect]) -> Vec<Node> {
    let can_be_copied = |node: &&&Node| {
        node.labels().contains_key(KARPENTER) || prospects.iter().any(|prospect| node.is_in(&prospect.group))
    };
    let mut kinds = HashSet::new();
    let copies = scene
        .staying
        .iter()
        .filter(can_be_copied)
        .map(|node| twin(node))
        .filter(|twin| kinds.insert(twin.labels().clone()));
    // A node that is still starting shows nothing yet, and one that is leaving shows that its group is going too.
    let shows = |node: &&Arc<Node>| node.is_ready() || scene.leaving.contains(node.name());
    let empty = prospects
        .iter()
        .filter(|prospect| !scene.view.nodes.all().filter(shows).any(|node| node.is_in(&prospect.group)));
    let imagined = empty.map(|Prospect { group, labels, taints }| {
        let mut node = Node::default();
        let known = [(group.key.to_owned(), group.value.clone()), ("kubernetes.io/os".into(), "linux".into())];
        node.metadata.labels = Some(labels.clone().into_iter().chain(known).collect());
        node.spec.taints.clone_from(taints);
        node.status.allocatable = unknown_machine();
        node
    });
    copies.chain(imagined).collect()
}
