//! The portable node group: its model, the plan of a change, and the lifecycle that every cloud shares.
//!
//! A cloud implements [`Cloud`] and is added to a [`Catalog`]. Nothing here knows gRPC or any cloud's wire format.

mod block;
mod catalog;
mod client;
mod cloud;
mod error;
mod functions;
mod model;
mod other_names;
mod rollout;
mod rpc;
mod state;
mod update;

mod reference;
mod router;
mod run;
mod shared;
mod wording;

pub use catalog::Catalog;
pub use cloud::{Accepted, Belonging, Cloud, ForcedReplacement, Growth, Progress, RequiredKind, ReservedLabel, Step};
pub use error::{Error, ErrorKind, Result};
pub use functions::Summary;
pub use model::{
    faults::Faults,
    fleet::Fleet,
    group::{Group, Groups, NodeExtras, Status, Unreadable},
    inputs::{CapacityType, DeletionPolicy, Portable, ReplaceStrategy, Taint, TaintEffect, Upgrade, UpgradeStrategy},
    naming::Naming,
    rules::check_kubelet_labels,
    sizes::{Sizes, Spread},
    spec::{Spec, lean},
    unmodelled::Unmodelled,
    version::Version,
};
pub use nodegroup_drain::{Access, Machine, Selector, count};
pub use nodegroup_plugin::{Json, Path, PathSet, Segment, decode, mark};
pub use run::Run;
use run::{Grace, READ_LAG};
pub use shared::{Fresh, Shared};
pub use update::{
    changes::{Change, Changes},
    comparison::Comparison,
    steps::Plan,
    table::{Compare, Field, Table},
};
