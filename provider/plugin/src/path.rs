//! Property paths, such as `taints[0].key` and `labels["example.com/role"]`.

use std::{borrow::Borrow, collections::BTreeSet, fmt};

use crate::Json;

/// One step of a [`Path`].
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Segment {
    /// A field of an object or a key of a map.
    Key(String),
    /// A position in a list.
    Index(usize),
}

/// The place of a value inside a resource's properties.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Path(Vec<Segment>);

impl Path {
    /// Reads Pulumi's path syntax, as users write it in `ignoreChanges`.
    pub fn parse(text: &str) -> Option<Self> {
        let mut segments = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let (segment, after) = if let Some(quoted) = rest.strip_prefix("[\"") {
                let end = quoted.match_indices('"').map(|(at, _)| at).find(|at| !quoted[..*at].ends_with('\\'))?;
                (Segment::Key(quoted[..end].replace("\\\"", "\"")), quoted[end + 1..].strip_prefix(']')?)
            } else if let Some(bracketed) = rest.strip_prefix('[') {
                let (index, after) = bracketed.split_once(']')?;
                (if index == "*" { Segment::Key(index.into()) } else { Segment::Index(index.parse().ok()?) }, after)
            } else {
                let (key, after) = rest.split_at(rest.find(['.', '[']).unwrap_or(rest.len()));
                (Segment::Key(Some(key).filter(|key| !key.is_empty())?.into()), after)
            };
            segments.push(segment);
            rest = after.strip_prefix('.').unwrap_or(after);
        }
        Some(Self(segments))
    }

    /// The steps from the root.
    pub fn segments(&self) -> &[Segment] {
        &self.0
    }

    /// The path of a field below this one.
    pub fn key(&self, key: &str) -> Self {
        Self([self.0.as_slice(), &[Segment::Key(key.into())]].concat())
    }

    /// The path of a list item below this one.
    pub fn index(&self, index: usize) -> Self {
        Self([self.0.as_slice(), &[Segment::Index(index)]].concat())
    }

    /// Visits the place one step below this one, without a copy of the path.
    pub(crate) fn below<T>(&mut self, step: Segment, visit: impl FnOnce(&mut Self) -> T) -> T {
        self.0.push(step);
        let found = visit(self);
        self.0.pop();
        found
    }

    /// The first `length` steps.
    pub fn prefix(&self, length: usize) -> Self {
        Self(self.0.iter().take(length).cloned().collect())
    }

    /// Whether this path is `other` or lies below it.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.0.starts_with(&other.0)
    }

    /// Like [`Path::starts_with`], where a `*` in `pattern` stands for any step.
    pub fn matches(&self, pattern: &Self) -> bool {
        let fits = |(step, wanted): (&Segment, &Segment)| step == wanted || *wanted == Segment::Key("*".into());
        self.0.len() >= pattern.0.len() && self.0.iter().zip(&pattern.0).all(fits)
    }

    /// The path of the outermost list that this path enters, or else this path.
    pub fn outside_lists(&self) -> Self {
        Self(self.0.iter().take_while(|segment| matches!(segment, Segment::Key(_))).cloned().collect())
    }

    /// The value at this path, unless it is absent or null.
    pub fn get<'a>(&self, root: &'a Json) -> Option<&'a Json> {
        let step = |json: &'a Json, segment: &Segment| match segment {
            Segment::Key(key) => json.get(key),
            Segment::Index(index) => json.get(index),
        };
        self.0.iter().try_fold(root, step).filter(|json| !json.is_null())
    }

    /// Sets or removes the value at this path, making the objects on the way. Lists are never extended.
    pub fn set(&self, root: &mut Json, value: Option<Json>) {
        let Some((last, parents)) = self.0.split_last() else { return *root = value.unwrap_or_default() };
        let mut parent = root;
        for segment in parents {
            let child = match segment {
                Segment::Key(key) if value.is_some() && (parent.is_object() || parent.is_null()) => {
                    Some(&mut parent[key])
                }
                Segment::Key(key) => parent.get_mut(key),
                Segment::Index(index) => parent.get_mut(index),
            };
            let Some(child) = child else { return };
            parent = child;
        }
        match (last, parent, value) {
            (Segment::Key(key), Json::Object(fields), None) => drop(fields.remove(key)),
            (Segment::Key(key), parent @ (Json::Object(_) | Json::Null), Some(value)) => parent[key] = value,
            (Segment::Index(index), Json::Array(items), Some(value)) if *index < items.len() => items[*index] = value,
            _ => {}
        }
    }
}

/// Field names joined by dots, as the provider's own code writes them. Users' keys go through [`Path::key`].
impl From<&str> for Path {
    fn from(fields: &str) -> Self {
        Self(fields.split('.').filter(|field| !field.is_empty()).map(|field| Segment::Key(field.into())).collect())
    }
}

/// So that a set of paths can be asked for the start of one without a copy.
impl Borrow<[Segment]> for Path {
    fn borrow(&self) -> &[Segment] {
        &self.0
    }
}

impl From<&Path> for Path {
    fn from(path: &Path) -> Self {
        path.clone()
    }
}

impl fmt::Display for Path {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |key: &str| !key.is_empty() && key.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c));
        for (position, segment) in self.0.iter().enumerate() {
            match segment {
                Segment::Index(index) => write!(f, "[{index}]")?,
                Segment::Key(key) if is_bare(key) => write!(f, "{}{key}", if position == 0 { "" } else { "." })?,
                Segment::Key(key) => write!(f, "[\"{}\"]", key.replace('"', "\\\""))?,
            }
        }
        Ok(())
    }
}

/// The places where values are secret, or unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct PathSet(BTreeSet<Path>);

impl PathSet {
    /// Adds a path.
    pub fn insert(&mut self, path: Path) {
        self.0.insert(path);
    }

    /// Whether exactly this path is in the set.
    pub fn contains(&self, path: &Path) -> bool {
        self.0.contains(path)
    }

    /// Whether the set has `path` or something that holds it.
    pub fn covers(&self, path: &Path) -> bool {
        !self.is_empty() && (0..=path.0.len()).any(|length| self.0.contains(&path.0[..length]))
    }

    /// Whether the set has `path`, something that holds it, or something inside it.
    pub fn touches(&self, path: &Path) -> bool {
        self.covers(path) || self.0.range::<Path, _>(path..).next().is_some_and(|inner| inner.starts_with(path))
    }

    /// Whether the set is empty.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The paths, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Path> {
        self.0.iter()
    }
}

impl FromIterator<Path> for PathSet {
    fn from_iter<I: IntoIterator<Item = Path>>(paths: I) -> Self {
        Self(paths.into_iter().collect())
    }
}
