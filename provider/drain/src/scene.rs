//! The cluster at one moment, seen from the group that is leaving it.

use std::{
    collections::{HashMap, HashSet},
    sync::Arc,
};

use crate::{
    Selector,
    cluster::State,
    objects::{Budget, Labels, Node, Pod},
    view::View,
};

pub struct Scene<'a> {
    pub view: &'a View,
    /// The group's nodes.
    pub own: Vec<&'a Node>,
    /// The Ready nodes outside every group that is being deleted.
    pub staying: Vec<&'a Node>,
    /// The names of the nodes of every group that is being deleted.
    pub leaving: HashSet<&'a str>,
    /// The pods that must leave the group's nodes, those already terminating included.
    pub pods: Vec<&'a Arc<Pod>>,
    /// The budgets that select each of those pods, by its namespace and labels.
    budgets: HashMap<(&'a str, &'a Labels), Vec<&'a Budget>>,
}

impl<'a> Scene<'a> {
    pub fn new(view: &'a View, group: &Selector, state: &State, since: i64) -> Self {
        let nodes = view.nodes.all().map(Arc::as_ref);
        let (leaving, others): (Vec<_>, Vec<_>) =
            nodes.partition(|node| node.is_in(group) || state.has_leaving(node, since));
        let own = leaving.iter().copied().filter(|node| node.is_in(group)).collect::<Vec<_>>();
        let names = own.iter().map(|node| node.name()).collect::<HashSet<_>>();
        let pods = view
            .pods
            .all()
            .filter(|pod| names.contains(pod.spec.node_name.as_str()) && pod.must_move())
            .collect::<Vec<_>>();

        let mut budgets = HashMap::new();
        for pod in &pods {
            budgets.entry((pod.namespace(), pod.labels())).or_insert_with(|| {
                let prefix = format!("{}/", pod.namespace());
                let near =
                    view.budgets.objects.range(prefix.clone()..).take_while(|(title, _)| title.starts_with(&prefix));
                let selects = |budget: &&Budget| {
                    budget.spec.selector.as_ref().is_some_and(|selector| selector.matches(pod.labels()))
                };
                near.map(|(_, budget)| budget.as_ref()).filter(selects).collect()
            });
        }
        Self {
            view,
            own,
            staying: others.into_iter().filter(|node| node.is_ready()).collect(),
            leaving: leaving.into_iter().map(|node| node.name()).collect(),
            pods,
            budgets,
        }
    }

    /// The pods that have yet to be evicted, the largest first, since those are the hardest to find room for.
    pub fn running(&self) -> Vec<&'a Arc<Pod>> {
        let mut pods = self.pods.iter().copied().filter(|pod| !pod.is_terminating()).collect::<Vec<_>>();
        pods.sort_by_cached_key(|pod| {
            let requests = pod.requests();
            std::cmp::Reverse(((requests.get("cpu") * 1e3) as u64, requests.get("memory") as u64))
        });
        pods
    }

    /// The budgets that an eviction of one of the group's pods must satisfy. None holds back a pod that has not started.
    pub fn budgets(&self, pod: &'a Pod) -> &[&'a Budget] {
        let budgets = self.budgets.get(&(pod.namespace(), pod.labels())).filter(|_| pod.status.phase != "Pending");
        budgets.map_or(&[], Vec::as_slice)
    }

    /// Why the budgets of this pod will never let it be evicted, if they will not.
    pub fn budget_blocker(&self, pod: &'a Pod) -> Option<String> {
        let is_let_go = |budget: &Budget| !pod.is_ready() && budget.spec.unhealthy_pod_eviction_policy == "AlwaysAllow";
        match self.budgets(pod) {
            [] => None,
            [budget] => {
                let (expected, needed) = (budget.status.expected_pods, budget.status.desired_healthy);
                (expected > 0 && expected <= needed && !is_let_go(budget)).then(|| {
                    let (pod, budget) = (pod.title(), budget.title());
                    format!("pod {pod}: the PodDisruptionBudget {budget} needs {needed} of {expected} pods, so it can never allow an eviction")
                })
            }
            several => {
                let titles = several.iter().map(|budget| budget.title()).collect::<Vec<_>>().join(" and ");
                Some(format!(
                    "pod {}: the PodDisruptionBudgets {titles} all select it, and Kubernetes evicts no such pod",
                    pod.title()
                ))
            }
        }
    }

    /// Why this pod cannot be moved, whatever room there is.
    pub fn blocker(&self, pod: &'a Pod) -> Option<String> {
        let is_bare = pod.owner().is_none();
        is_bare
            .then(|| format!("pod {} has no controller, so nothing would recreate it", pod.title()))
            .or_else(|| self.budget_blocker(pod))
    }
}
