//! The table of effects: what a change of each input does on one cloud.
//!
//! It drives Diff, Update, the preview's message and the reference.

use std::{cmp::Ordering, collections::BTreeMap};

use crate::{Json, Path, Version};

/// What a change does. `K` is the cloud's kind of call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Effect<K> {
    /// The cloud cannot honour the input; the field's note names the alternative.
    Refused,
    /// Only this provider reads it.
    Setting,
    Live(K),
    Roll(K),
    Replace,
}

impl<K> Effect<K> {
    pub fn call(self) -> Option<K> {
        match self {
            Self::Live(call) | Self::Roll(call) => Some(call),
            _ => None,
        }
    }
}

/// What it means that the program does not give an input.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Absent {
    /// The group should have no such value.
    Nothing,
    /// The group should have this value.
    Default(Json),
    /// Whatever the group has stays.
    Stays,
    /// The server chooses, and may add to what is given. Only removing a declared value is a change.
    Server,
}

/// When two values of an input are the same.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compare {
    /// When they are equal.
    Exact,
    /// When they are equal, and false or zero differs from no value even where the server fills that in.
    Stated,
    /// When two lists have the same items, in any order.
    Set,
    /// When they differ only in letter case and in `-` against `_`.
    Loose,
    /// When one version is the start of the other.
    Version,
}

/// One row of the table. It covers everything below its path that has no row of its own.
#[derive(Clone, Debug)]
pub struct Field<K> {
    pub(crate) path: Path,
    pub(crate) effect: Effect<K>,
    pub(crate) absent: Absent,
    pub(crate) compare: Compare,
    /// Whether the cloud cannot tell the value back, so that state has only what the user declared.
    pub(crate) write_only: bool,
    /// Whether a read shows the new value as soon as it is asked for, and also if the change then fails.
    pub(crate) shown_early: bool,
    /// Whether a change that has failed is tried again only when it is sent again, although the group shows it.
    pub(crate) resent_after_failure: bool,
    /// Whether the cloud ignores a new value for as long as its autoscaler is on.
    pub(crate) needs_autoscaler_off: bool,
    /// Whether a change alters how sizes relate to zones, so that the size has to be fitted again.
    pub(crate) changes_spread: bool,
    /// Whether a lower value is taken while the cloud is still at work on the last, which may never end.
    pub(crate) lowers_while_busy: bool,
    /// An output that repeats the value, and so is secret if the value is.
    pub(crate) repeated_in: Option<&'static str>,
    /// Which values stay, and go to a successor, unless the program has declared them and then removes them.
    pub(crate) keeps_undeclared: fn(&Path, &Json) -> bool,
    pub(crate) note: &'static str,
}

impl<K> Field<K> {
    fn new(path: &str, effect: Effect<K>) -> Self {
        Self {
            path: path.into(),
            effect,
            absent: Absent::Nothing,
            compare: Compare::Exact,
            write_only: false,
            shown_early: false,
            resent_after_failure: false,
            needs_autoscaler_off: false,
            changes_spread: false,
            lowers_while_busy: false,
            repeated_in: None,
            keeps_undeclared: |_, _| false,
            note: "",
        }
    }

    /// A change takes this call, and the nodes stay.
    pub fn live(path: &str, call: K) -> Self {
        Self::new(path, Effect::Live(call))
    }

    /// A change takes this call, which replaces every node.
    pub fn roll(path: &str, call: K) -> Self {
        Self::new(path, Effect::Roll(call))
    }

    /// A change needs a new group.
    pub fn replace(path: &str) -> Self {
        Self::new(path, Effect::Replace)
    }

    /// Only this provider reads the input; a change calls no cloud.
    pub fn setting(path: &str) -> Self {
        Self::new(path, Effect::Setting).write_only()
    }

    /// The cloud cannot honour the input. Giving it is a fault, unless with the value of [`Field::or`].
    pub fn refused(path: &str, alternative: &'static str) -> Self {
        Self::new(path, Effect::Refused).note(alternative)
    }

    /// An absent input, and an absent value in the cloud, mean this value.
    pub fn or(self, default: impl Into<Json>) -> Self {
        Self { absent: Absent::Default(default.into()), ..self }
    }

    /// An absent input leaves the group as it is.
    pub fn stays(self) -> Self {
        Self { absent: Absent::Stays, ..self }
    }

    /// The server fills in what is absent, at any depth, and leaves out zero values.
    pub fn server_filled(self) -> Self {
        Self { absent: Absent::Server, ..self }
    }

    /// Values are compared in this way.
    pub fn compare(self, compare: Compare) -> Self {
        Self { compare, ..self }
    }

    /// The cloud cannot tell the value back.
    pub fn write_only(self) -> Self {
        Self { write_only: true, ..self }
    }

    /// A read shows the new value as soon as it is asked for, and also if the change then fails.
    pub fn shown_early(self) -> Self {
        Self { shown_early: true, ..self }
    }

    /// The value is [shown early](Self::shown_early), and a change that has failed is tried again only when it is sent again.
    pub fn resent_after_failure(self) -> Self {
        Self { resent_after_failure: true, ..self.shown_early() }
    }

    /// The cloud ignores a new size while its autoscaler is on. The call that sets one switches it off, and another follows.
    pub fn needs_autoscaler_off(self) -> Self {
        Self { needs_autoscaler_off: true, ..self }
    }

    /// [`crate::Cloud::spread`] reads the input.
    pub fn changes_spread(self) -> Self {
        Self { changes_spread: true, ..self }
    }

    /// A lower value is taken while the cloud is still at work on the last.
    pub fn lowers_while_busy(self) -> Self {
        Self { lowers_while_busy: true, ..self }
    }

    /// This output repeats the value.
    pub fn repeated_in(self, output: &'static str) -> Self {
        Self { repeated_in: Some(output), ..self }
    }

    /// These values stay, and go to a successor, unless the program has declared them and then removes them.
    pub fn keeps_undeclared(self, which: fn(&Path, &Json) -> bool) -> Self {
        Self { keeps_undeclared: which, ..self }
    }

    /// Whether a change replaces every node.
    pub fn rolls(&self) -> bool {
        matches!(self.effect, Effect::Roll(_))
    }

    /// A remark for the reference.
    pub fn note(self, note: &'static str) -> Self {
        Self { note, ..self }
    }

    /// The default at `path`, which may lie below the field's own.
    pub(crate) fn default_at(&self, path: &Path) -> Option<&Json> {
        match &self.absent {
            Absent::Default(value) if *path == self.path => Some(value),
            _ => None,
        }
    }

    /// Whether `observed` is what `desired` asks for at `path`.
    pub(crate) fn satisfied(&self, path: &Path, desired: Option<&Json>, observed: Option<&Json>) -> bool {
        let default = self.default_at(path);
        match (desired.or(default), observed.or(default)) {
            (Some(desired), Some(observed)) => self.same(desired, observed),
            (Some(desired), None) => {
                self.absent == Absent::Server && self.compare != Compare::Stated && is_zero(desired)
            }
            (None, observed) => observed.is_none(),
        }
    }

    fn same(&self, desired: &Json, observed: &Json) -> bool {
        let loose = |text: &str| text.to_lowercase().replace('_', "-");
        match (self.compare, desired, observed) {
            (Compare::Set, Json::Array(a), Json::Array(b)) => as_set(a) == as_set(b),
            (Compare::Loose, Json::String(a), Json::String(b)) => loose(a) == loose(b),
            (Compare::Version, Json::String(a), Json::String(b)) => Version::compare(a, b) == Some(Ordering::Equal),
            (_, Json::Array(a), Json::Array(b)) => a.len() == b.len() && a.iter().zip(b).all(|(a, b)| self.same(a, b)),
            (_, Json::Object(a), Json::Object(b)) if self.absent == Absent::Server => {
                a.iter().all(|(key, a)| b.get(key).map_or(is_zero(a), |b| self.same(a, b)))
            }
            _ => desired == observed,
        }
    }
}

fn as_set(items: &[Json]) -> std::collections::BTreeSet<String> {
    items.iter().map(Json::to_string).collect()
}

fn is_zero(value: &Json) -> bool {
    match value {
        Json::Object(fields) => fields.values().all(is_zero),
        other => *other == false || *other == 0 || *other == "",
    }
}

/// The effects of all inputs on one cloud.
pub struct Table<K>(BTreeMap<Path, Field<K>>);

impl<K> Table<K> {
    /// A cloud's rows, over the ones that are the same everywhere.
    pub fn new(rows: impl IntoIterator<Item = Field<K>>) -> Self {
        let common = [
            Field::replace("name").stays(),
            Field::replace("namePrefix").write_only().stays().note("Only if the name does not start with it."),
            Field::setting("waitForReady"),
            Field::setting("deletionPolicy"),
            Field::setting("replaceStrategy"),
            Field::setting("drain"),
            Field::setting("upgrade.strategy"),
        ];
        Self(common.into_iter().chain(rows).map(|field| (field.path.clone(), field)).collect())
    }

    /// The row that covers `path`.
    pub(crate) fn field(&self, path: &Path) -> Option<&Field<K>> {
        (1..=path.segments().len()).rev().find_map(|length| self.0.get(&path.segments()[..length]))
    }

    /// Whether the cloud cannot honour this input.
    pub(crate) fn refuses(&self, path: &str) -> bool {
        self.field(&path.into()).is_some_and(|field| matches!(field.effect, Effect::Refused))
    }

    pub(crate) fn fields(&self) -> impl Iterator<Item = &Field<K>> {
        self.0.values()
    }
}
