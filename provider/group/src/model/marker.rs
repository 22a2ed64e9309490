//! The label by which a group that we created can be found again.
//!
//! It says which resource made the group, when, and in which attempt. It is a clue and no proof: two
//! backends can hold the same URN, and a renamed resource has a new one.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::Portable;

pub const PREFIX: &str = "pulumi-nodegroup/";
pub const KEY: &str = "pulumi-nodegroup/owner";

/// Markers of one owner sort by age, the oldest first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Marker(String);

impl Marker {
    pub fn new(urn: &str) -> Self {
        let now = SystemTime::now().duration_since(UNIX_EPOCH).unwrap_or_default().as_millis();
        Self(format!("{}{now:011x}-{:06x}", owner(urn), fastrand::u32(..) >> 8))
    }

    pub fn of(inputs: &Portable) -> Option<Self> {
        inputs.labels.get(KEY).cloned().map(Self)
    }

    pub fn is_from(&self, urn: &str) -> bool {
        self.0.starts_with(&owner(urn))
    }

    pub fn write(&self, inputs: &mut Portable) {
        inputs.labels.insert(KEY.into(), self.0.clone());
    }
}

fn owner(urn: &str) -> String {
    let digest = ring::digest::digest(&ring::digest::SHA256, urn.as_bytes());
    format!("{}-", hex::encode(&digest.as_ref()[..8]))
}
