//! The differences between a program and a group.

use nodegroup_plugin::DiffEntry;

use super::table::{Absent, Effect, Field};
use crate::{Json, Path, model::sizes};

/// One value that differs.
#[derive(Clone, Debug)]
pub struct Change<K: 'static> {
    /// Where: a field, a key of a map, or a whole list.
    pub path: Path,
    /// The value that the group has.
    pub from: Option<Json>,
    /// The value that it should have. `None` removes it, or hands it back to the server.
    pub to: Option<Json>,
    pub(crate) field: &'static Field<K>,
    pub(crate) effect: Effect<K>,
    /// False if the new value is unknown, and may turn out to be the old one.
    pub(crate) certain: bool,
    /// Whether its last roll failed, so that it is sent whatever the group shows.
    pub(crate) again: bool,
    /// Why the effect is not the table's.
    pub(crate) reason: Option<String>,
}

impl<K: Copy> Change<K> {
    pub(crate) fn new(field: &'static Field<K>, path: Path, from: Option<&Json>, to: Option<&Json>) -> Self {
        let to = to.or(field.default_at(&path)).cloned();
        Self { path, from: from.cloned(), to, field, effect: field.effect, certain: true, again: false, reason: None }
    }

    /// Whether it makes the cloud replace every node.
    pub fn rolls(&self) -> bool {
        matches!(self.effect, Effect::Roll(_))
    }

    pub(crate) fn is(&self, path: &str) -> bool {
        self.path == path.into()
    }

    /// Whether reading the group can show that the change has been made.
    pub(crate) fn is_visible(&self) -> bool {
        let asks_for_less =
            || self.to.is_none() || self.field.satisfied(&self.path, self.to.as_ref(), self.from.as_ref());
        !(self.field.write_only || self.field.absent == Absent::Server && asks_for_less())
    }

    /// Whether the group whose inputs are `observed` shows the change.
    pub(crate) fn is_made(&self, observed: &Json) -> bool {
        self.is_visible() && self.field.satisfied(&self.path, self.to.as_ref(), self.path.get(observed))
    }
}

/// Everything that differs.
#[derive(Clone, Debug)]
pub struct Changes<K: 'static>(pub(crate) Vec<Change<K>>);

impl<K: Copy> Changes<K> {
    /// Whether anything at or below this path changes.
    pub fn has(&self, path: &str) -> bool {
        self.under(path).next().is_some()
    }

    /// The changes at or below this path.
    pub fn under(&self, path: &str) -> impl Iterator<Item = &Change<K>> {
        let path = Path::from(path);
        self.0.iter().filter(move |change| change.path.starts_with(&path))
    }

    /// Every change.
    pub fn iter(&self) -> impl Iterator<Item = &Change<K>> {
        self.0.iter()
    }

    pub(crate) fn filter(&self, keep: impl Fn(&Change<K>) -> bool) -> Self {
        Self(self.iter().filter(|change| keep(change)).cloned().collect())
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn replacing(&self) -> Self {
        self.filter(|change| matches!(change.effect, Effect::Replace))
    }

    pub(crate) fn rolls(&self) -> bool {
        self.iter().any(Change::rolls)
    }

    /// Lays the changes over inputs or outputs.
    pub(crate) fn apply_to(&self, json: &mut Json) {
        self.iter().for_each(|change| change.path.set(json, change.to.clone()));
    }

    /// The changes as the engine shows them, given the new and the old inputs.
    pub(crate) fn entries(&self, news: &Json, olds: &Json) -> Vec<DiffEntry> {
        let is_size = |change: &Change<K>| sizes::ALL.iter().any(|path| change.is(path));
        let is_written = |change: &Change<K>| change.path.get(news).or(change.path.get(olds)).is_some();
        // Bounds that only follow a size would show as noise beside it.
        let has_written_size = self.iter().any(|change| is_size(change) && is_written(change));
        let shown = self.iter().filter(|change| !is_size(change) || is_written(change) || !has_written_size);
        shown
            .map(|change| DiffEntry {
                path: change.path.clone(),
                had_value: change.from.is_some(),
                has_value: !change.certain || change.path.get(news).is_some(),
                replaces: matches!(change.effect, Effect::Replace),
                from_inputs: change.field.write_only || change.reason.is_some() && change.from == change.to,
            })
            .collect()
    }
}
