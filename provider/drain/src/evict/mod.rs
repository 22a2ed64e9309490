//! Which pods move now, and how. Nothing here does I/O or reads a clock.
//!
//! | File | Answers |
//! |---|---|
//! | `rules` | Can this pod be moved at all, and can its new pod start first? |
//! | `pace` | May its workload spare it now? |
//! | `order` | Must other workloads' pods go before it? |
//! | `canary` | Have the new nodes shown that they can run a pod? |
//! | `head_start` | Which Deployments start a new pod while that is being found out? |
//! | `ranks` | In which order do all the pods find room? |
//! | `room` | Is there a node for it, and if not, will one come? |
//! | `claims` | Is another drain moving the same workload? |
//! | `pass` | All of these, put together for one snapshot |
//! | `tracker` | What has this process sent that the cache does not show yet? |
//! | `undo` | How do the nodes go back into service? |

mod canary;
mod claims;
mod head_start;
mod order;
mod pace;
mod pass;
mod ranks;
mod room;
pub(crate) mod rules;
mod tracker;
pub mod undo;

pub use self::{
    pass::Pass,
    room::{Room, StuckPod, check_room, has_room_already},
    tracker::EvictionTracker,
};

/// When a Deployment's new pod is started before the old one stops.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum NewPodFirst {
    /// Where an eviction would leave the Deployment without a Ready pod, or its budget allows none.
    #[default]
    WhenNeeded,
    /// Wherever that is possible.
    Always,
    /// Pods are only evicted.
    Never,
}

/// The user's choices for a drain.
#[derive(Clone, Copy, Debug, Default)]
pub struct Policy {
    /// When new pods start first.
    pub new_pod_first: NewPodFirst,
    /// Whether pods that cannot move are given up.
    pub force: bool,
}

/// How a pod is moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Move {
    Evict,
    /// It is taken out of its ReplicaSet and goes on running. It is evicted once its replacement is Ready.
    Release,
}
