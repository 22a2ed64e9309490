//! Moves pods off a set of Kubernetes nodes without dropping a workload. Knows no cloud.
//!
//! Only [`kube`] does I/O. The rest are pure functions of a [`Snapshot`], which answer with [`Write`]s.

mod choice;
mod error;
mod evict;
mod forecast;
pub mod kube;
mod reasons;
mod schedule;
mod snapshot;
mod stranded;
mod workload;

use std::time::Duration;

pub use k8s_openapi::jiff::Timestamp;

pub use self::{
    choice::{Destination, choose_nodes},
    error::{Error, Result},
    evict::{EvictionTracker, NewPodFirst, Pass, Policy, Room, StuckPod, check_room, has_room_already, undo},
    forecast::{Forecast, forecast_drain, forecast_roll},
    kube::{
        access::{Access, Credentials},
        cache::Cache,
        marks::Mark,
        objects::Taint,
        session::{Session, Sessions},
        write::{NodePatches, Write},
    },
    reasons::{Reasons, count},
    schedule::supply::{Machine, NodeSource, NodeTemplate, StayingGroup, Supply, WARM_UP},
    snapshot::Snapshot,
    stranded::stranded_workloads,
};

/// The label that the nodes of one group have.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selector {
    /// The label's key.
    pub key: &'static str,
    /// Its value on this group's nodes.
    pub value: String,
}

impl std::fmt::Display for Selector {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}={}", self.key, self.value)
    }
}

/// The time from `since` to `now`. It is zero if another machine's clock put `since` in the future.
pub fn elapsed(since: Timestamp, now: Timestamp) -> Duration {
    Duration::try_from(now.duration_since(since)).unwrap_or_default()
}
