//! Moves the pods off a group's nodes without breaking a disruption budget. Knows no cloud.
//!
//! One [`Cluster`] serves all the groups of a run, so that they share its watches and know of each other.

mod access;
mod cluster;
mod drain;
mod fit;
mod forecast;
mod marks;
mod objects;
mod pace;
mod progress;
mod resources;
mod rooms;
mod scene;
mod view;

pub use access::{Access, Credentials};
pub use cluster::{Cluster, Session};
pub use drain::{Drain, Ending, Order, Successor, Work};
pub use forecast::{Findings, Machine, Sketch};
pub use objects::Taint;
pub use rooms::Prospect;

/// An error is a message for the user.
pub type Result<T> = std::result::Result<T, String>;

/// The label that the nodes of one group have.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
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

/// The first few of many things, for a message.
fn some_of(items: impl IntoIterator<Item = String>, separator: &str) -> String {
    const SHOWN: usize = 8;
    let items = items.into_iter().collect::<Vec<_>>();
    match items.len().saturating_sub(SHOWN) {
        0 => items.join(separator),
        more => format!("{}{separator}and {more} more", items[..SHOWN].join(separator)),
    }
}
