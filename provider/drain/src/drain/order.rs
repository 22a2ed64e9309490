//! What a drain is asked for, and what it answers.

use crate::{Machine, Prospect, Selector};

/// What is to be drained.
#[derive(Clone, Debug)]
pub struct Order {
    /// The group.
    pub group: Selector,
    /// The group that takes over.
    pub successor: Option<Successor>,
    /// The other groups that an autoscaler can grow.
    pub prospects: Vec<Prospect>,
    /// Whether the caller goes on at its timeout, so that a pod which can never move is no reason to give up early.
    pub force: bool,
}

/// The group that takes over.
#[derive(Clone, Debug)]
pub struct Successor {
    /// Its nodes.
    pub group: Selector,
    /// How many of them must be Ready before a pod moves.
    pub nodes: u32,
    /// The keys of the taints that its program gives it.
    pub taint_keys: Vec<String>,
    /// Its machine type, if the cloud tells.
    pub machine: Option<Machine>,
}

/// How a drain ended well.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ending {
    /// Every pod has moved.
    Emptied,
    /// The cluster's last nodes are going, so the pods have nowhere to move to.
    LastNodes {
        /// Whether the group has any.
        has_pods: bool,
    },
}

/// What a drain has to do.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Work {
    /// The cluster's last nodes are going, and no drain will move a pod.
    Nothing {
        /// Whether the group has any.
        has_pods: bool,
    },
    /// No pod of the nodes is to move, and none may come.
    Cordon,
    /// There are pods to move.
    Evict,
}
