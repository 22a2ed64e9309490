//! A group as its cloud reports it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Cloud, Error, Spec, Taint};

/// The state of a node group, in the same words on every cloud.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Status {
    /// It is being created.
    #[default]
    Creating,
    /// It is ready.
    Active,
    /// It is being changed.
    Updating,
    /// It exists, and something is wrong with it.
    Degraded,
    /// It waits for a person to act.
    Blocked,
    /// Its creation failed for good. The next `pulumi up` replaces it.
    CreateFailed,
    /// It is being deleted.
    Deleting,
    /// Its deletion failed.
    DeleteFailed,
}

impl Status {
    /// Whether the cloud is at work on the group, and will end in another status by itself.
    pub fn is_passing(self) -> bool {
        matches!(self, Self::Creating | Self::Updating)
    }

    /// Whether the cloud has stopped work on a group that is not as it should be.
    pub(crate) fn has_failed(self) -> bool {
        matches!(self, Self::Degraded | Self::CreateFailed)
    }

    /// What follows a run that has left the group so. `resuming` is what the next one does if nothing is in its way.
    pub(crate) fn outlook(self, resuming: &str) -> String {
        match self {
            Self::CreateFailed | Self::DeleteFailed => "the next `pulumi up` replaces it".into(),
            Self::Degraded | Self::Blocked => format!("the next `pulumi up` {resuming}. Remove the cause first"),
            _ => format!("the next `pulumi up` {resuming}"),
        }
    }
}

/// A group as its cloud reports it.
pub struct Group<C: Cloud> {
    /// The canonical id.
    pub id: String,
    /// Its inputs as they stand, without the labels, taints and tags that the server owns.
    /// `desired_size` is not read; bounds and `autoscaling` are `None` where the cloud keeps none.
    pub spec: Spec<C>,
    /// The number of nodes that the cloud is aiming at, over all zones.
    pub size: u32,
    /// Whether `size` follows the nodes, rather than being the last number written.
    pub size_is_live: bool,
    /// Its state.
    pub status: Status,
    /// Its state in the cloud's own word.
    pub cloud_status: String,
    /// What the cloud says is wrong with it.
    pub problems: Vec<String>,
    /// Whether a failed create is of a kind that succeeds when tried again.
    pub worth_retrying: bool,
    /// Whether a deletion has left a record of the group, which takes another [`Cloud::delete`].
    pub needs_second_delete: bool,
    /// When it was created, in RFC 3339 and UTC.
    pub created_at: Option<String>,
    /// When it was last changed, likewise.
    pub updated_at: Option<String>,
    /// The cloud's own outputs.
    pub details: C::Details,
    /// What the cloud needs in order to write.
    pub record: C::Record,
}

impl<C: Cloud> Group<C> {
    /// A group of which only the request is known.
    pub fn new(id: String, spec: Spec<C>) -> Self {
        Self {
            id,
            size: C::spread(&spec).to_nodes(spec.sizes().size),
            size_is_live: false,
            spec,
            status: Status::Creating,
            cloud_status: String::new(),
            problems: Vec::new(),
            worth_retrying: false,
            needs_second_delete: false,
            created_at: None,
            updated_at: None,
            details: C::Details::default(),
            record: C::Record::default(),
        }
    }

    /// The number of nodes, if the cloud tells it.
    pub(crate) fn live_size(&self) -> Option<u32> {
        self.size_is_live.then_some(self.size)
    }

    /// Whether it may have nodes with pods on them.
    pub(crate) fn may_serve(&self) -> bool {
        self.live_size() != Some(0) && !matches!(self.status, Status::Deleting | Status::DeleteFailed)
    }

    /// The size in the unit of the group's spec.
    pub(crate) fn size_in_units(&self) -> u32 {
        C::spread(&self.spec).to_units(self.size)
    }

    /// The status and its reasons, for a message.
    pub fn condition(&self) -> String {
        let status = format!("{} reports {}", C::TITLE, self.cloud_status);
        let person = if self.status == Status::Blocked { ", which needs a person to act" } else { "" };
        match self.problems.as_slice() {
            [] => format!("{status}{person}"),
            problems => format!("{status}{person}: {}", problems.join("; ")),
        }
    }
}

impl<C: Cloud> Clone for Group<C> {
    fn clone(&self) -> Self {
        Self {
            id: self.id.clone(),
            spec: self.spec.clone(),
            cloud_status: self.cloud_status.clone(),
            problems: self.problems.clone(),
            created_at: self.created_at.clone(),
            updated_at: self.updated_at.clone(),
            details: self.details.clone(),
            record: self.record.clone(),
            ..*self
        }
    }
}

/// The groups of a cluster. One that cannot be read is probably somebody else's, and must not stop work on ours.
pub struct Groups<C: Cloud> {
    /// Those that could be read.
    pub readable: Vec<Group<C>>,
    /// The rest.
    pub unreadable: Vec<Unreadable>,
}

/// A group that the cloud lists, and either refuses to show or shows in a form that we cannot read.
#[derive(Clone, Debug)]
pub struct Unreadable {
    /// Its name, or whatever else tells it from the others.
    pub name: String,
    /// Why.
    pub error: Error,
}

impl<C: Cloud> Groups<C> {
    /// The one group of a listing by name. There, a group that cannot be read is an error.
    pub(crate) fn only(mut self) -> Result<Option<Group<C>>, Error> {
        match self.unreadable.pop() {
            Some(Unreadable { error, .. }) => Err(error),
            None => Ok(self.readable.pop()),
        }
    }
}

impl<C: Cloud> FromIterator<Result<Group<C>, Unreadable>> for Groups<C> {
    fn from_iter<I: IntoIterator<Item = Result<Group<C>, Unreadable>>>(listed: I) -> Self {
        let mut groups = Self { readable: Vec::new(), unreadable: Vec::new() };
        for group in listed {
            match group {
                Ok(group) => groups.readable.push(group),
                Err(unreadable) => groups.unreadable.push(unreadable),
            }
        }
        groups
    }
}

/// The labels and taints that a cloud gives a group's nodes by itself.
#[derive(Clone, Debug, Default)]
pub struct NodeExtras {
    /// The labels.
    pub labels: BTreeMap<String, String>,
    /// The taints.
    pub taints: Vec<Taint>,
}

/// The portable outputs that are not inputs too.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Facts {
    /// The cloud that the group is on, by the name of its block.
    pub cloud: String,
    /// The group's state, in the same words on every cloud.
    pub status: Status,
    /// The group's state in the cloud's own word.
    pub cloud_status: String,
    /// The number of nodes that the group had when it was last read. Absent on DuploCloud, which does not tell.
    pub current_size: Option<u32>,
    /// When the group was created, in RFC 3339. Absent where the cloud does not tell.
    pub created_at: Option<String>,
    /// When the group was last changed, in RFC 3339. Absent where the cloud does not tell.
    pub updated_at: Option<String>,
}

impl<C: Cloud> From<&Group<C>> for Facts {
    fn from(group: &Group<C>) -> Self {
        Self {
            cloud: C::KEY.into(),
            status: group.status,
            cloud_status: group.cloud_status.clone(),
            current_size: group.live_size(),
            created_at: group.created_at.clone(),
            updated_at: group.updated_at.clone(),
        }
    }
}
