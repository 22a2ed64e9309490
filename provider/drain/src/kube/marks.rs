//! What a drain leaves on nodes. Each change carries an annotation of ours, so that only our own are undone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{
    objects::{Labels, Node},
    write::NodePatches,
};
use crate::{Timestamp, elapsed};

const PREFIX: &str = "pulumi-nodegroup/";
/// The start of the key of a [`MoveRecord`], which ends in the workload's UID.
const MOVED: &str = "pulumi-nodegroup/moved-";
/// Holds the labels that were taken off the node, as JSON.
const HIDDEN_LABELS: &str = "pulumi-nodegroup/hidden-labels";
const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
const EXCLUDED_FROM_BALANCERS: &str = "node.kubernetes.io/exclude-from-external-load-balancers";

/// How long a mark that only informs other drains counts. Its drain renews it, so a killed run's expires.
const NOTICE_LASTS: Duration = Duration::from_secs(60);

/// A change to a node. The value of its annotation is the time at which it was made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mark {
    /// Tells other drains that the node is no room for their pods.
    Leaving,
    /// Tells other drains that the node is being deleted by what looks like a destroy.
    Teardown,
    /// Cordons a node that is being drained.
    Cordoned,
    /// Cordons a new node for a moment, while a pod that failed there is moved back.
    Avoided,
    /// Keeps the cluster autoscaler from removing the node.
    Held,
    /// Takes the node out of external load balancers, which a cordon does not.
    Excluded,
}

/// Says that a drain moves, or has moved, pods of one workload off the node.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct MoveRecord {
    /// The workload's kind, namespace and name.
    pub workload: String,
    /// Whether we watch objects of that kind, and so can tell when the workload has been deleted.
    pub watched: bool,
    /// How many Ready pods the workload must have again before the node may go.
    pub ready: u32,
    /// The UIDs of the pods that the drain is about to move. While one runs, other drains leave the workload alone.
    pub claimed: Vec<String>,
    pub at: Timestamp,
}

pub(super) fn is_relevant(annotation: &str) -> bool {
    annotation.starts_with(PREFIX) || annotation == SCALE_DOWN_DISABLED
}

impl Mark {
    pub(crate) const ALL: [Self; 6] =
        [Self::Leaving, Self::Teardown, Self::Cordoned, Self::Avoided, Self::Held, Self::Excluded];

    fn annotation(self) -> &'static str {
        match self {
            Self::Leaving => "pulumi-nodegroup/leaving",
            Self::Teardown => "pulumi-nodegroup/teardown",
            Self::Cordoned => "pulumi-nodegroup/cordoned",
            Self::Avoided => "pulumi-nodegroup/avoided",
            Self::Held => "pulumi-nodegroup/held",
            Self::Excluded => "pulumi-nodegroup/excluded",
        }
    }

    /// Whether a drain has set this mark on the node.
    pub fn is_on(self, node: &Node) -> bool {
        node.annotation(self.annotation()).is_some()
    }

    /// How long ago a drain set this mark on the node, if one did.
    pub fn age_on(self, node: &Node, now: Timestamp) -> Option<Duration> {
        let since = node.annotation(self.annotation())?.parse();
        Some(since.map_or(Duration::MAX, |since| elapsed(since, now)))
    }

    /// Whether the node has this mark's effect, from us or from anybody.
    pub fn is_in_effect_on(self, node: &Node, now: Timestamp) -> bool {
        match self {
            Self::Leaving | Self::Teardown => self.age_on(node, now).is_some_and(|age| age < NOTICE_LASTS),
            Self::Cordoned | Self::Avoided => node.spec.unschedulable,
            Self::Held => node.annotation(SCALE_DOWN_DISABLED).is_some(),
            Self::Excluded => node.labels().contains_key(EXCLUDED_FROM_BALANCERS),
        }
    }
}

impl Node {
    /// Its move records, by the UIDs of their workloads.
    pub(crate) fn move_records(&self) -> impl Iterator<Item = (&str, MoveRecord)> {
        let annotations = self.metadata.annotations.iter().flatten();
        annotations.filter_map(|(key, text)| Some((key.strip_prefix(MOVED)?, serde_json::from_str(text).ok()?)))
    }

    /// Whether a drain has recorded a workload that it moved off this node.
    pub fn has_move_records(&self) -> bool {
        self.move_records().next().is_some()
    }

    fn hidden_labels(&self) -> Labels {
        self.annotation(HIDDEN_LABELS).and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default()
    }
}

impl NodePatches {
    /// Sets a mark, unless the node has its effect already.
    pub fn mark(&mut self, node: &Node, mark: Mark, now: Timestamp) {
        // A notice is renewed when half of its time is up.
        if !mark.is_in_effect_on(node, now + NOTICE_LASTS / 2) {
            self.write_mark(node, mark, Some(now));
        }
    }

    /// Removes a mark, if it is ours.
    pub fn unmark(&mut self, node: &Node, mark: Mark) {
        if mark.is_on(node) {
            self.write_mark(node, mark, None);
        }
    }

    fn write_mark(&mut self, node: &Node, mark: Mark, at: Option<Timestamp>) {
        let (patch, switch) = (self.of(node), at.map(|_| "true".to_owned()));
        patch.annotations.insert(mark.annotation().into(), at.map(|at| at.to_string()));
        match mark {
            Mark::Leaving | Mark::Teardown => {}
            Mark::Cordoned | Mark::Avoided => patch.unschedulable = Some(at.is_some()),
            Mark::Held => drop(patch.annotations.insert(SCALE_DOWN_DISABLED.into(), switch)),
            Mark::Excluded => drop(patch.labels.insert(EXCLUDED_FROM_BALANCERS.into(), switch)),
        }
    }

    /// Writes or removes the move record of one workload.
    pub(crate) fn record(&mut self, node: &Node, workload: &str, record: Option<&MoveRecord>) {
        let text = record.and_then(|record| serde_json::to_string(record).ok());
        self.of(node).annotations.insert(format!("{MOVED}{workload}"), text);
    }

    /// Takes a topology label off a node, so that it no longer counts as a domain of a topology spread.
    pub(crate) fn hide_label(&mut self, node: &Node, key: &str) {
        // The cloud's node controller would copy a zone or region back from its deprecated twin.
        let twin = key.replace("topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/");
        let mut hidden = node.hidden_labels();
        let patch = self.of(node);
        let keys = patch.labels.keys().cloned().chain([key.to_owned(), twin]).collect::<Vec<_>>();
        for key in keys.into_iter().filter(|key| key != EXCLUDED_FROM_BALANCERS) {
            if let Some(value) = node.label(&key) {
                hidden.insert(key.clone(), value.into());
                patch.labels.insert(key, None);
            }
        }
        patch.annotations.insert(HIDDEN_LABELS.into(), serde_json::to_string(&hidden).ok());
        // The node may be another drain's, which may just have given it back.
        patch.only_if_unchanged = true;
    }

    /// Puts back the labels that were hidden.
    pub(crate) fn restore_labels(&mut self, node: &Node) {
        if node.annotation(HIDDEN_LABELS).is_some() {
            let patch = self.of(node);
            patch.labels.extend(node.hidden_labels().into_iter().map(|(key, value)| (key, Some(value))));
            patch.annotations.insert(HIDDEN_LABELS.into(), None);
        }
    }
}
