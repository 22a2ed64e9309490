//! The settings of a live group that no input covers. A successor gets them, or the preview says that it will not.

use serde::de::DeserializeOwned;

use crate::{Error, ErrorKind, Faults, Json, Path};

/// One setting that no input covers. Its value may be a secret, so only its path is ever shown.
#[derive(Clone, PartialEq)]
pub struct Unmodelled {
    /// Its place in the cloud's record of the group, under the API's names.
    pub path: Path,
    /// Its value there.
    pub value: Json,
    /// Whether the cloud's create takes it back as it is.
    pub can_be_carried: bool,
}

impl std::fmt::Debug for Unmodelled {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.path.fmt(f)
    }
}

impl Unmodelled {
    /// Whether the cloud's refusal of a create names this setting.
    pub(crate) fn is_refused_by(&self, error: &Error) -> bool {
        let (fold, path) = (|text: &str| text.replace('_', "").to_lowercase(), self.path.to_string());
        let name = fold(path.rsplit('.').next().unwrap_or_default());
        error.kind == ErrorKind::Refused && fold(&error.message).contains(&name)
    }

    /// The fields of a record that `T` does not read, except empty ones and those at or below a path in `outputs`.
    /// A `*` in such a path stands for any key or position.
    pub fn unread_by<T: DeserializeOwned>(record: &Json, outputs: &[&str]) -> Vec<Self> {
        let mut unread = Vec::new();
        // A record that `T` cannot read has failed already, when the group was read.
        let _: Result<T, _> = serde_ignored::deserialize(record, |path| unread.push(to_path(&path)));
        unread.retain(|path| !outputs.iter().any(|output| path.matches(&Path::from(*output))));
        unread.into_iter().filter_map(|path| Self::at(record, path)).collect()
    }

    /// The setting at this path of a record, unless it is empty. It is not carried until the cloud says so.
    pub fn at(record: &Json, path: Path) -> Option<Self> {
        let value = path.get(record).filter(|value| !is_empty(value))?.clone();
        Some(Self { path, value, can_be_carried: false })
    }

    /// Adds settings to a request that has the form of the record. What the request says already wins.
    pub fn add_to(request: &mut Json, settings: &[Self]) {
        for setting in settings {
            if setting.path.get(request).is_none() {
                setting.path.set(request, Some(setting.value.clone()));
            }
        }
    }

    /// Warns that a change of `input` loses the settings in `part` of the record, which it replaces whole.
    pub fn warn_of_overwrite(settings: &[Self], part: &str, input: &str, faults: &mut Faults) {
        let lost =
            settings.iter().filter(|setting| setting.path.starts_with(&part.into())).cloned().collect::<Vec<_>>();
        if !lost.is_empty() {
            faults
                .warn(input, format!("the change drops these settings, which no input covers: {}", Self::names(&lost)));
        }
    }

    pub(crate) fn names(settings: &[Self]) -> String {
        settings.iter().map(|setting| setting.path.to_string()).collect::<Vec<_>>().join(", ")
    }
}

fn is_empty(value: &Json) -> bool {
    match value {
        Json::Null => true,
        Json::String(text) => text.is_empty(),
        Json::Array(items) => items.is_empty(),
        Json::Object(fields) => fields.is_empty(),
        Json::Bool(_) | Json::Number(_) => false,
    }
}

fn to_path(path: &serde_ignored::Path<'_>) -> Path {
    use serde_ignored::Path::{Map, NewtypeStruct, NewtypeVariant, Root, Seq, Some};
    match path {
        Root => Path::default(),
        Seq { parent, index } => to_path(parent).index(*index),
        Map { parent, key } => to_path(parent).key(key),
        Some { parent } | NewtypeStruct { parent } | NewtypeVariant { parent } => to_path(parent),
    }
}
