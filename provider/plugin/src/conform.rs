//! Reads values as people and SDKs really send them into the one form that a [`Shape`] describes.

use std::collections::BTreeMap;

use crate::{
    Fault, Json, ObjectShape, Path, Shape, Unlisted, Value,
    shape::{EnumShape, TextKind},
};

/// The most field names that a message lists.
const MOST_NAMES: usize = 8;

/// Says what to write in place of a value that has no place where it is, or in place of each field inside it.
pub type Advice<'a> = &'a dyn Fn(&Path, &Value) -> Vec<(Path, String)>;

/// A value in its clean form, and what was wrong with it.
#[derive(Debug)]
pub struct Conformed {
    /// The value. A part that has a fault is unknown in it, so that the rest can still be checked.
    pub value: Value,
    /// Every fault.
    pub faults: Vec<Fault>,
    /// The values that their open enums do not list. They are in `value`, and are no faults.
    pub unlisted: Vec<Unlisted>,
}

impl Shape {
    /// Tidies a value: `"3"` becomes 3, `no-schedule` its enum's spelling, JSON text an object; blanks and nulls go.
    pub fn conform(&self, value: Value) -> Conformed {
        Reader::default().conform(self, value)
    }

    /// The same, with advice in the faults of misplaced values.
    pub fn conform_with(&self, value: Value, advice: Advice) -> Conformed {
        Reader { advice: Some(advice), ..Reader::default() }.conform(self, value)
    }

    /// The same for a provider's settings. The Python SDK sends those as JSON text, with a dict's keys in snake case.
    pub(crate) fn conform_settings(&self, value: Value) -> Conformed {
        Reader { takes_snake_case: true, ..Reader::default() }.conform(self, value)
    }
}

#[derive(Default)]
struct Reader<'a> {
    advice: Option<Advice<'a>>,
    takes_snake_case: bool,
    faults: Vec<Fault>,
    unlisted: Vec<Unlisted>,
    inside_secret: bool,
}

impl Reader<'_> {
    fn conform(mut self, shape: &Shape, value: Value) -> Conformed {
        let value = self.read(shape, value, &Path::default()).unwrap_or_else(Value::empty);
        Conformed { value, faults: self.faults, unlisted: self.unlisted }
    }

    /// The clean value, or `None` if it amounts to absent.
    fn read(&mut self, shape: &Shape, value: Value, path: &Path) -> Option<Value> {
        let tidy = match (shape, value) {
            (_, Value::Null) => return None,
            (_, Value::Unknown) => Ok(Value::Unknown),
            (_, Value::Secret(value)) => return self.read_secret(shape, *value, path),
            (Shape::Text(TextKind::Verbatim), Value::String(text)) => Ok(Value::String(text)),
            (_, Value::String(text)) if text.trim().is_empty() => return None,
            (Shape::Text(kind), value) => text(*kind, value),
            (Shape::Enum(words), value) => self.read_word(words, value, path),
            (_, Value::String(text)) if let Some(parsed) = parse_json(shape, &text) => {
                return self.read(shape, parsed, path);
            }
            (Shape::Bool, value @ Value::Bool(_)) => Ok(value),
            (Shape::Number, Value::Number(number)) if number.is_finite() => Ok(Value::Number(number)),
            (Shape::Integer { min, max }, Value::Number(number)) if is_whole_within(number, *min, *max) => {
                Ok(Value::Number(number))
            }
            (Shape::List(item), Value::Array(items)) => Ok(self.read_list(item, items, path)),
            (Shape::List(item), single) => Ok(self.read_list(item, vec![single], path)),
            (Shape::Map(item), Value::Object(entries)) => Ok(self.read_map(item, entries, path)),
            (Shape::Object(object), Value::Object(fields)) => Ok(self.read_object(object, fields, path)),
            (_, value) => Err(value),
        };
        match tidy {
            Ok(Value::String(text)) if text.is_empty() && !matches!(shape, Shape::Text(TextKind::Verbatim)) => None,
            Ok(value) => Some(value),
            Err(value) => {
                let reason = format!("must be {}, not {}", expectation(shape), self.show(&value));
                let has_other_form =
                    matches!(value, Value::Array(_) | Value::Object(_)) || matches!(shape, Shape::Object(_));
                if !(has_other_form && self.advise(path, &value, &reason)) {
                    self.faults.push(Fault { path: path.clone(), reason });
                }
                Some(Value::Unknown)
            }
        }
    }

    /// Records the faults of a misplaced value with their advice, and returns whether there is any.
    fn advise(&mut self, path: &Path, value: &Value, reason: &str) -> bool {
        let advice = self.advice.map(|advice| advice(path, value)).unwrap_or_default();
        for (place, fix) in &advice {
            let reason = if place == path { reason } else { "is not a known field" };
            self.faults.push(Fault { path: place.clone(), reason: format!("{reason}; {fix}") });
        }
        !advice.is_empty()
    }

    fn read_word(&mut self, words: &EnumShape, value: Value, path: &Path) -> Result<Value, Value> {
        let Value::String(typed) = &value else { return Err(value) };
        let listed = words.values.iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>();
        let spelling = fold(typed);
        match listed.iter().find(|word| fold(word) == spelling) {
            Some(word) => Ok(Value::String((*word).into())),
            None if words.open => {
                self.unlisted.push(Unlisted::new(path, &words.name, typed, &listed));
                text(TextKind::Word, value)
            }
            None => Err(value),
        }
    }

    fn read_secret(&mut self, shape: &Shape, value: Value, path: &Path) -> Option<Value> {
        let outer = std::mem::replace(&mut self.inside_secret, true);
        let value = self.read(shape, value, path);
        self.inside_secret = outer;
        value.map(Value::secret)
    }

    fn read_list(&mut self, shape: &Shape, items: Vec<Value>, path: &Path) -> Value {
        let mut clean = Vec::with_capacity(items.len());
        for item in items {
            clean.extend(self.read(shape, item, &path.index(clean.len())));
        }
        Value::Array(clean)
    }

    fn read_map(&mut self, shape: &Shape, entries: BTreeMap<String, Value>, path: &Path) -> Value {
        let entry = |(key, value): (String, Value)| self.read(shape, value, &path.key(&key)).map(|value| (key, value));
        Value::Object(entries.into_iter().filter_map(entry).collect())
    }

    fn read_object(&mut self, object: &ObjectShape, fields: BTreeMap<String, Value>, path: &Path) -> Value {
        let mut clean = BTreeMap::new();
        for (mut key, value) in fields {
            if self.takes_snake_case
                && key.contains('_')
                && let Some(name) = respelt(object, &key)
            {
                key = name.clone();
            }
            let path = path.key(&key);
            let value = match object.properties.get(&key) {
                Some(_) if clean.contains_key(&key) => {
                    self.faults.push(Fault { path, reason: "is given twice, in two spellings; keep one".into() });
                    None
                }
                Some(property) if property.secret => self.read_secret(&property.shape, value, &path),
                Some(property) => self.read(&property.shape, value, &path),
                // Tools keep their own notes under two underscores.
                None if key.starts_with("__") || value == Value::Null => None,
                None => {
                    if respelt(object, &key).is_some() || !self.advise(&path, &value, "is not a known field") {
                        self.faults.push(Fault { path, reason: no_such_field(object, &key) });
                    }
                    None
                }
            };
            clean.extend(value.map(|value| (key, value)));
        }
        for (key, _) in object.properties.iter().filter(|(_, property)| property.required) {
            clean.entry(key.clone()).or_insert_with(|| {
                self.faults.push(Fault { path: path.key(key), reason: "is required".into() });
                Value::Unknown
            });
        }
        Value::Object(clean)
    }

    fn show(&self, value: &Value) -> String {
        match value {
            Value::Array(_) => "a list".into(),
            Value::Object(_) => "an object".into(),
            Value::Bool(value) if !self.inside_secret => value.to_string(),
            Value::Number(number) if !self.inside_secret => format!("the number {number}"),
            // Text that was meant as JSON may hold a credential.
            Value::String(text) if !self.inside_secret && text.len() <= 80 && !text.contains('{') => {
                format!("{text:?}")
            }
            _ => "the value given".into(),
        }
    }
}

fn is_whole_within(number: f64, min: i64, max: i64) -> bool {
    number.fract() == 0.0 && (min as f64..=max as f64).contains(&number)
}

/// Stack config sends every value as JSON text, and people quote numbers and booleans.
fn parse_json(shape: &Shape, text: &str) -> Option<Value> {
    let text = text.trim();
    match shape {
        Shape::Bool => text.to_lowercase().parse().ok().map(Value::Bool),
        Shape::Integer { .. } | Shape::Number => text.parse().ok().map(Value::Number),
        _ if text.starts_with(['{', '[']) => serde_json::from_str::<Json>(text).ok().map(Value::from),
        _ => None,
    }
}

fn text(kind: TextKind, value: Value) -> Result<Value, Value> {
    Ok(Value::String(match value {
        Value::String(text) if kind == TextKind::Id => {
            text.trim_start().trim_end_matches(|c: char| c == '/' || c.is_whitespace()).into()
        }
        Value::String(text) => text.trim().into(),
        Value::Bool(value) => value.to_string(),
        // A fraction has lost its trailing zeros on the way, so what the user typed cannot be told.
        Value::Number(number) if number.abs() < 1e15 && (number.fract() == 0.0 || kind == TextKind::Version) => {
            number.to_string()
        }
        other => return Err(other),
    }))
}

pub(crate) fn fold(word: &str) -> String {
    word.chars().filter(|c| !matches!(c, '-' | '_') && !c.is_whitespace()).flat_map(char::to_lowercase).collect()
}

fn expectation(shape: &Shape) -> String {
    match shape {
        Shape::Bool => "true or false".into(),
        Shape::Integer { min, max } => format!("a whole number from {min} to {max}"),
        Shape::Number => "a number".into(),
        Shape::Text(_) => "text in quotes".into(),
        Shape::Enum(words) => {
            format!("one of {}", words.values.iter().map(|(word, _)| word.as_str()).collect::<Vec<_>>().join(", "))
        }
        Shape::List(_) => "a list".into(),
        Shape::Map(_) => "a map".into(),
        Shape::Object(_) => "an object".into(),
    }
}

/// The field that `key` names in another case style.
fn respelt<'a>(object: &'a ObjectShape, key: &str) -> Option<&'a String> {
    let spelling = fold(key);
    object.properties.keys().find(|name| fold(name) == spelling).filter(|_| !key.starts_with("__"))
}

fn no_such_field(object: &ObjectShape, key: &str) -> String {
    let typed = fold(&key.chars().take(64).collect::<String>());
    let scored = object.properties.keys().map(|name| (strsim::jaro_winkler(&typed, &fold(name)), name));
    match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
        Some((score, name)) if score > 0.85 => format!("is not a known field; did you mean {name}?"),
        _ if object.properties.len() > MOST_NAMES => "is not a known field; docs/reference.md lists them all".into(),
        _ => {
            let names = object.properties.keys().map(String::as_str).collect::<Vec<_>>();
            format!("is not a known field; the fields here are {}", names.join(", "))
        }
    }
}
