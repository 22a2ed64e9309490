//! The scheduler's hard rules, as far as they tell whether a pod can run on a node.

use std::fmt;

use crate::{
    Taint,
    objects::{LabelSelector, Labels, Node, NodeAffinity, NodeTerm, Pod, Requirement, Spread, Toleration},
    view::View,
};

/// Why a pod cannot run on a node. A later kind means that the node came closer.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Misfit {
    #[default]
    NoNode,
    Selector,
    Taint(String),
    Volume(String),
    Neighbour,
    Spread(String),
    Lacks(String),
}

impl fmt::Display for Misfit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoNode => write!(f, "no other node takes pods"),
            Self::Selector => write!(f, "no other node matches its node selector or affinity"),
            Self::Taint(key) => write!(f, "it does not tolerate the taint {key}"),
            Self::Volume(claim) => write!(f, "its volume {claim} is tied to a zone or node that no other node is in"),
            Self::Neighbour => write!(f, "its anti-affinity or host port rules out every other node"),
            Self::Spread(key) => write!(
                f,
                "its topology spread over {key} allows no other node (unless nodeTaintsPolicy is Honor, it counts the emptied ones)"
            ),
            Self::Lacks(resource) => write!(f, "no other node has room for its {resource}"),
        }
    }
}

impl Requirement {
    fn accepts(&self, value: Option<&str>) -> bool {
        let is_listed = value.is_some_and(|value| self.values.iter().any(|listed| listed == value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.values.first()?.parse::<i64>().ok()?));
        match self.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers().is_some_and(|(value, bound)| value > bound),
            "Lt" => numbers().is_some_and(|(value, bound)| value < bound),
            _ => false,
        }
    }
}

fn has_all(labels: &Labels, wanted: &Labels, requirements: &[Requirement]) -> bool {
    wanted.iter().all(|(key, value)| labels.get(key) == Some(value))
        && requirements.iter().all(|requirement| requirement.accepts(labels.get(&requirement.key).map(String::as_str)))
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        has_all(labels, &self.match_labels, &self.match_expressions)
    }
}

impl NodeAffinity {
    fn allows(&self, node: &Node) -> bool {
        let matches = |term: &NodeTerm| {
            !(term.match_expressions.is_empty() && term.match_fields.is_empty())
                && has_all(node.labels(), &Labels::new(), &term.match_expressions)
                && term.match_fields.iter().all(|field| field.accepts(Some(node.name())))
        };
        self.required.as_ref().is_none_or(|terms| terms.node_selector_terms.iter().any(matches))
    }
}

impl Toleration {
    fn covers(&self, taint: &Taint) -> bool {
        (self.effect.is_empty() || self.effect == taint.effect)
            && (self.key.is_empty() || self.key == taint.key)
            && (self.operator == "Exists" || self.value == taint.value)
    }
}

impl Pod {
    fn tolerates(&self, taint: &Taint) -> bool {
        taint.effect == "PreferNoSchedule" || self.spec.tolerations.iter().any(|toleration| toleration.covers(taint))
    }

    /// Whether its replacement may land on a cordoned node.
    pub fn ignores_cordon(&self) -> bool {
        self.tolerates(&Taint {
            key: "node.kubernetes.io/unschedulable".into(),
            value: String::new(),
            effect: "NoSchedule".into(),
        })
    }

    fn selects(&self, node: &Node) -> bool {
        has_all(node.labels(), &self.spec.node_selector, &[])
            && self.spec.affinity.as_ref().is_none_or(|affinity| affinity.node_affinity.allows(node))
    }

    /// Whether the scheduler counts `node` in one of this pod's spreads. By default it does although the node is cordoned.
    pub fn spreads_over(&self, spread: &Spread, node: &Node, is_leaving: bool) -> bool {
        let is_open = || !is_leaving && node.spec.taints.iter().all(|taint| self.tolerates(taint));
        (spread.node_affinity_policy == "Ignore" || self.selects(node))
            && (spread.node_taints_policy != "Honor" || is_open())
    }

    /// Whether `other` counts in one of this pod's spreads.
    pub fn spreads_with(&self, spread: &Spread, other: &Self) -> bool {
        self.namespace() == other.namespace()
            && !other.is_terminating()
            && spread.label_selector.as_ref().is_some_and(|selector| selector.matches(other.labels()))
            && spread.match_label_keys.iter().all(|key| self.labels().get(key) == other.labels().get(key))
    }

    /// The rules that do not depend on what else runs on the node.
    pub fn suits(&self, node: &Node, view: &View) -> Result<(), Misfit> {
        let spec = &self.spec;
        if !self.selects(node) {
            return Err(Misfit::Selector);
        }
        if let Some(taint) = node.spec.taints.iter().find(|taint| !self.tolerates(taint)) {
            return Err(Misfit::Taint(taint.key.clone()));
        }
        let is_out_of_reach = |claim: &&String| {
            let claim = view.claims.objects.get(&format!("{}/{claim}", self.namespace()));
            let disk = claim.and_then(|claim| view.disks.objects.get(&claim.spec.volume_name));
            disk.is_some_and(|disk| !disk.spec.node_affinity.allows(node))
        };
        let mut claims =
            spec.volumes.iter().filter_map(|volume| Some(&volume.persistent_volume_claim.as_ref()?.claim_name));
        claims.find(is_out_of_reach).map_or(Ok(()), |claim| Err(Misfit::Volume(claim.clone())))
    }

    fn host_ports(&self) -> impl Iterator<Item = (u16, &str)> {
        let ports = self.spec.containers.iter().flat_map(|container| &container.ports);
        ports.filter(|port| port.host_port != 0).map(|port| (port.host_port, port.protocol.as_str()))
    }

    pub fn minds_neighbours(&self) -> bool {
        self.host_ports().next().is_some()
            || self.spec.affinity.as_ref().is_some_and(|rules| !rules.pod_anti_affinity.required.is_empty())
    }

    /// The node labels whose value it may not share with the node of `other`.
    pub fn keeps_apart_from(&self, other: &Self) -> impl Iterator<Item = &str> {
        let terms = self.spec.affinity.iter().flat_map(|affinity| &affinity.pod_anti_affinity.required);
        let repelling = terms.filter(move |term| {
            let is_in_scope = match term.namespaces.as_slice() {
                [] => self.namespace() == other.namespace(),
                namespaces => namespaces.iter().any(|namespace| namespace == other.namespace()),
            };
            is_in_scope && term.label_selector.as_ref().is_some_and(|selector| selector.matches(other.labels()))
        });
        let shares_port = self.host_ports().any(|port| other.host_ports().any(|taken| taken == port));
        repelling.map(|term| term.topology_key.as_str()).chain(shares_port.then_some(HOSTNAME))
    }
}

pub const HOSTNAME: &str = "kubernetes.io/hostname";
