//! The labels that we put on groups, for later runs to find.

use std::time::{SystemTime, UNIX_EPOCH};

use crate::{Path, Portable};

pub const PREFIX: &str = "pulumi-nodegroup/";
pub const KEY: &str = "pulumi-nodegroup/owner";
/// On a group from before a removal marks its nodes until those marks are off again. So a refresh, which asks only
/// the cloud, learns of a drain that was cut short, and the label's removal is a change for the next `up` to make.
pub const DRAINING: &str = "pulumi-nodegroup/draining";

/// Takes our labels out of what a program may copy, since it may not declare them.
pub fn strip(inputs: &mut Portable) {
    inputs.labels.retain(|key, _| !key.starts_with(PREFIX));
}

pub fn draining_path() -> Path {
    Path::from("labels").key(DRAINING)
}

pub fn is_draining(inputs: &Portable) -> bool {
    inputs.labels.contains_key(DRAINING)
}

pub fn set_draining(inputs: &mut Portable, is_draining: bool) {
    inputs.labels.remove(DRAINING);
    inputs.labels.extend(is_draining.then(|| (DRAINING.into(), "true".into())));
}

/// Says which resource made a group, when, and in which attempt. It is a clue and no proof: two backends can hold
/// the same URN, and a renamed resource has a new one. Markers of one owner sort by age, the oldest first.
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
