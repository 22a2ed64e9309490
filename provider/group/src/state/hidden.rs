//! The keys of a group's outputs that are ours alone. Pulumi stores them, and shows none that starts with `__`.

use std::collections::BTreeMap;

use nodegroup_plugin::{Props, Segment, decode};
use serde::{Deserialize, Serialize};

use crate::{
    Changes, Cloud, Group, Json, Path, PathSet, Result, Spec, Status, UpgradeStrategy, lean,
    model::marker::{self, Marker},
    rollout::surge::Due,
    update::table::Absent,
};

const VERSION: &str = env!("CARGO_PKG_VERSION");
/// The version of state that names none.
const FIRST_VERSION: &str = "0.1.0";

/// What a run that stopped half way left for the next to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Awaited {
    /// The group must become ready.
    Ready,
    /// It was unhealthy before we touched it, so it need only come to rest.
    Rest,
}

/// A group that this one replaced, and that the resource can go back to for as long as it exists.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct PredecessorRecord {
    /// Its last inputs, without `drain`.
    pub inputs: Json,
    fingerprint: String,
    /// The plugin version that wrote its state entry.
    version: String,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Hidden {
    #[serde(rename = "__unfinished", skip_serializing_if = "Option::is_none")]
    pub unfinished: Option<Awaited>,
    /// Set from a create until the group is first seen ready. No cloud is sure to tell a failed create from a later failure.
    #[serde(rename = "__newborn", skip_serializing_if = "std::ops::Not::not")]
    is_new: bool,
    /// The values that an update had sent when it stopped, by path. The engine then keeps the old inputs, and by those
    /// alone a value that the user takes back would look like the server's own.
    #[serde(rename = "__sent", skip_serializing_if = "BTreeMap::is_empty")]
    sent: BTreeMap<String, Json>,
    /// The inputs whose roll did not end well, so that some nodes may lack values that the cloud already shows.
    /// Also those of a stopped update that are resent if the group has failed.
    #[serde(rename = "__unrolled", skip_serializing_if = "Vec::is_empty")]
    unrolled: Vec<String>,
    /// The operation of that roll, if it was still running and may yet succeed.
    #[serde(rename = "__rolling", skip_serializing_if = "Option::is_none")]
    pub rolling: Option<String>,
    /// By id.
    #[serde(rename = "__predecessors", skip_serializing_if = "BTreeMap::is_empty")]
    pub predecessors: BTreeMap<String, PredecessorRecord>,
    /// The group's marker, if the resource has gone back to the group.
    #[serde(rename = "__token", skip_serializing_if = "Option::is_none")]
    pub token: Option<Marker>,
    /// The default of `upgrade.strategy`, as it was inferred when the resource was created.
    #[serde(rename = "__upgradeStrategy", skip_serializing_if = "Option::is_none")]
    pub upgrade_strategy: Option<UpgradeStrategy>,
    /// The sizes that the group gets as its predecessor goes. The outputs show them, since that Delete cannot save state.
    #[serde(rename = "__due", skip_serializing_if = "Option::is_none")]
    pub due: Option<Due>,
    /// The plugin version that wrote these outputs.
    #[serde(rename = "__version")]
    version: Option<String>,
    /// Whether the outputs are those of a group that has been ready.
    #[serde(skip)]
    has_served: bool,
    /// The secrets among all these keys.
    #[serde(skip)]
    secrets: PathSet,
}

/// Tells a group from a later one with the same id.
pub fn fingerprint<C: Cloud>(group: &Group<C>) -> String {
    let marker = group.spec.labels.get(marker::KEY).or(group.created_at.as_ref());
    marker::digest(&marker.cloned().unwrap_or_else(|| lean(&group.details).to_string()))
}

impl PredecessorRecord {
    pub fn is_of_this_version(&self) -> bool {
        self.version == VERSION
    }

    /// Whether this may be the recorded group, and not a later one with its id. Going back changes the fingerprint.
    pub fn may_be<C: Cloud>(&self, group: &Group<C>) -> bool {
        self.fingerprint == fingerprint(group) || Marker::of(&group.spec).is_some_and(|marker| marker.is_token())
    }

    /// Whether the resource can go back to this group. The stale entry's Delete goes to the plugin version that wrote
    /// that entry, and only this version is known to leave the group alone.
    pub fn can_go_back_to<C: Cloud>(&self, group: &Group<C>, urn: &str) -> bool {
        // An earlier try at going back may have written its token, and then been killed.
        let has_our_token = Marker::of(&group.spec).is_some_and(|marker| marker.is_token() && marker.is_from(urn));
        self.is_of_this_version()
            && (self.fingerprint == fingerprint(group) || has_our_token)
            && !matches!(group.status, Status::CreateFailed | Status::Deleting | Status::DeleteFailed)
    }
}

impl Hidden {
    pub fn of(outputs: &Props) -> Self {
        let mut hidden: Self = decode(&outputs.json).unwrap_or_default();
        hidden.has_served = outputs.json["status"].is_string() && !hidden.is_new;
        let is_hidden = |path: &&Path| matches!(path.segments(), [Segment::Key(key), ..] if key.starts_with("__"));
        hidden.secrets = outputs.secrets.iter().filter(is_hidden).cloned().collect();
        hidden
    }

    /// Whether this plugin version wrote the entry, and so is the one that gets its Delete.
    pub fn is_of_this_version(&self) -> bool {
        self.version.as_deref().unwrap_or(FIRST_VERSION) == VERSION
    }

    /// For a group that has just been asked for.
    pub fn of_new_group(self) -> Self {
        Self { is_new: true, ..self }
    }

    /// With nothing but the sizes that are due, for the outputs of a preview.
    pub fn only_due(&self) -> Self {
        Self { due: self.due, ..Self::default() }
    }

    /// Without what describes an update that has now been finished.
    pub fn finished(self) -> Self {
        Self { unfinished: None, sent: BTreeMap::new(), unrolled: Vec::new(), rolling: None, ..self }
    }

    /// A status as the cloud reports it, corrected: a group that has been ready cannot have failed to be created.
    pub fn status(&self, reported: Status) -> Status {
        if reported == Status::CreateFailed && self.has_served { Status::Degraded } else { reported }
    }

    /// Whether a group with this status in state has never served, and never will.
    pub fn create_failed(&self, status: Status) -> bool {
        self.is_new && status == Status::CreateFailed
    }

    pub fn unrolled(&self) -> Vec<Path> {
        self.unrolled.iter().filter_map(|path| Path::parse(path)).collect()
    }

    pub fn set_unrolled(&mut self, paths: &[Path], operation: Option<String>) {
        self.unrolled = paths.iter().map(Path::to_string).collect();
        self.rolling = operation.filter(|_| !paths.is_empty());
    }

    /// Records the values that a stopped update has sent. `secrets` are those of the inputs.
    pub fn add_sent<K: Copy>(&mut self, sent: &Changes<K>, secrets: &PathSet) {
        for change in sent.iter().filter(|change| change.field.absent == Absent::Server || change.is("version")) {
            let Some(value) = &change.to else { continue };
            self.sent.insert(change.path.to_string(), value.clone());
            if secrets.touches(&change.path) {
                self.secrets.insert("__sent".into());
            }
        }
    }

    /// The old inputs, with the values that a stopped update has sent laid over them.
    pub fn with_sent<C: Cloud>(&self, last_applied: Spec<C>) -> Result<Spec<C>> {
        if self.sent.is_empty() {
            return Ok(last_applied);
        }
        let mut json = last_applied.to_json();
        for (path, value) in self.sent.iter().filter_map(|(path, value)| Some((Path::parse(path)?, value))) {
            path.set(&mut json, Some(value.clone()));
        }
        Spec::from_json(&json)
    }

    /// The hidden keys that a successor of this group starts with. They record the group itself, if it has a
    /// `fingerprint`, and those of its own predecessors that `still_exist`.
    pub fn for_successor(
        &self,
        id: &str,
        inputs: &Props,
        fingerprint: Option<String>,
        still_exist: impl Fn(&str) -> bool,
    ) -> Self {
        let mut successor = Self {
            predecessors: self.predecessors.clone(),
            secrets: self.secrets.clone(),
            upgrade_strategy: self.upgrade_strategy,
            ..Self::default()
        };
        successor.predecessors.retain(|id, _| still_exist(id));
        let Some(fingerprint) = fingerprint else { return successor };
        let mut json = inputs.json.clone();
        Path::from("drain").set(&mut json, None);
        let version = self.version.clone().unwrap_or(FIRST_VERSION.into());
        successor.predecessors.insert(id.into(), PredecessorRecord { inputs: json, fingerprint, version });
        for secret in inputs.secrets.iter().map(Path::outside_lists) {
            let keys =
                secret.segments().iter().filter_map(|step| if let Segment::Key(key) = step { Some(key) } else { None });
            successor
                .secrets
                .insert(keys.fold(Path::from("__predecessors").key(id).key("inputs"), |path, key| path.key(key)));
        }
        successor
    }

    /// Adds the keys to the outputs of a group that has this status.
    pub(super) fn write(&self, status: Status, outputs: &mut Props) {
        let written =
            Self { is_new: self.is_new && status != Status::Active, version: Some(VERSION.into()), ..self.clone() };
        if let (Ok(Json::Object(keys)), Some(json)) = (serde_json::to_value(written), outputs.json.as_object_mut()) {
            json.extend(keys);
        }
        self.secrets.iter().for_each(|path| outputs.secrets.insert(path.clone()));
    }
}
