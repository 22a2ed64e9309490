//! What earlier calls of this run saw, since the engine tells no call about the others.
//!
//! It is a hint: a resumed run, `--replace` and a provider upgrade all start without it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use nodegroup_plugin::decode;
use parking_lot::{Mutex, MutexGuard};

use crate::{Fresh, Json, Portable, Status};

/// How old a listing may be when it stands in for the read of one group.
const RECENT: Duration = Duration::from_secs(10);

const JUST_NOW: Duration = Duration::from_secs(1);

/// What is known about one resource.
#[derive(Clone, Debug, Default)]
pub struct Notes {
    /// Its inputs in this run's program. Delete is sent only the old ones.
    pub checked: Option<Portable>,
    /// Those of the inputs that say where it is.
    pub checked_location: Json,
    /// Whether it was read and not checked since, so that a Diff is the backward one of a refresh.
    pub refreshing: bool,
    /// Whether it was imported in this run.
    pub imported: bool,
    /// The group that the program's resource stands for.
    pub current_id: Option<String>,
    /// Whether this run failed to make that group ready.
    pub is_unready: bool,
    /// Whether Check has seen a replacement coming, and so has said what there is against it.
    pub is_vetted: bool,
    /// The group that a Create would replace.
    pub outgoing: Option<Outgoing>,
}

impl Notes {
    pub fn has_fixed_name(&self) -> bool {
        self.checked.as_ref().is_some_and(|inputs| inputs.name.is_some())
    }
}

/// A group that is being replaced.
#[derive(Clone, Debug, Default)]
pub struct Outgoing {
    pub id: String,
    /// Its outputs in state.
    pub outputs: Arc<Json>,
    /// The portable inputs among them.
    pub inputs: Portable,
    /// Its status among them.
    pub status: Status,
    /// Its number of nodes when it was last seen.
    pub size: u32,
    /// The inputs that force the replacement, in words.
    pub causes: String,
    /// Whether a value that is known forces it.
    pub certain: bool,
    /// Whether the successor goes to another cluster.
    pub moves: bool,
    /// Whether the user changes `desiredSize` in the same run.
    pub resizes: bool,
    /// Whether the user changes `version` in the same run.
    pub changes_version: bool,
}

impl Outgoing {
    /// A group as state has it, with nothing said yet of why it goes.
    pub fn new(id: &str, outputs: Arc<Json>) -> Self {
        let inputs: Portable = decode(&outputs).unwrap_or_default();
        Self {
            id: id.into(),
            status: decode(&outputs["status"]).unwrap_or_default(),
            size: decode(&outputs["currentSize"]).ok().or(inputs.desired_size).unwrap_or_default(),
            inputs,
            outputs,
            ..Self::default()
        }
    }
}

#[derive(Default)]
struct Contents {
    notes: HashMap<String, Notes>,
    deleting: HashMap<String, bool>,
    last_write: Fresh,
}

/// The notes of all resources, over all clouds.
#[derive(Default)]
pub struct Memory(Mutex<Contents>);

impl Memory {
    fn contents(&self) -> MutexGuard<'_, Contents> {
        self.0.lock()
    }

    pub fn recall(&self, urn: &str) -> Notes {
        self.contents().notes.get(urn).cloned().unwrap_or_default()
    }

    pub fn note(&self, urn: &str, edit: impl FnOnce(&mut Notes)) {
        edit(self.contents().notes.entry(urn.into()).or_default());
    }

    /// Records what Diff found: the group that is in state, and whether it is on its way out.
    pub fn note_diff(&self, urn: &str, id: String, outgoing: Option<Outgoing>) {
        self.note(urn, |notes| (notes.current_id, notes.outgoing) = (Some(id), outgoing));
    }

    pub fn note_outgoing_size(&self, urn: &str, nodes: u32) {
        self.note(urn, |notes| notes.outgoing.iter_mut().for_each(|outgoing| outgoing.size = nodes));
    }

    pub fn note_deleting(&self, id: &str, is_deleting: bool) {
        self.contents().deleting.insert(id.into(), is_deleting);
    }

    pub fn is_deleting(&self, id: &str) -> bool {
        self.contents().deleting.get(id) == Some(&true)
    }

    pub fn note_write(&self) {
        self.contents().last_write = Fresh::now();
    }

    /// Fresh enough to begin an update or a delete on, so that those which begin together share one listing.
    pub fn just_now(&self) -> Fresh {
        self.contents().last_write.max(Fresh::within(JUST_NOW))
    }

    /// Fresh enough for a read that no write is based on.
    pub fn recent(&self) -> Fresh {
        self.contents().last_write.max(Fresh::within(RECENT))
    }
}
