//! Properties as plain data, with the places of their secrets and unknowns kept aside.

use serde::de::DeserializeOwned;

use crate::{Json, Path, PathSet, Segment, Shape, Value};

/// A resource's inputs or outputs, ready for typed decoding.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Props {
    /// The data. Where a value is unknown it holds a stand-in of the right type, which means nothing.
    pub json: Json,
    /// Where values are secret.
    pub secrets: PathSet,
    /// Where values are unknown.
    pub unknowns: PathSet,
}

impl Props {
    /// Takes a value apart. `shape` gives the types of the stand-ins; without one they are null.
    pub fn split(value: Value, shape: Option<&Shape>) -> Self {
        let mut props = Self::default();
        props.json = props.take(value, shape, &mut Path::default());
        props
    }

    fn take(&mut self, value: Value, shape: Option<&Shape>, path: &mut Path) -> Json {
        let mut child = |step: Segment, value| {
            let inner = shape.and_then(|shape| shape.child(&step));
            path.below(step, |path| self.take(value, inner, path))
        };
        match value {
            Value::Null => Json::Null,
            Value::Bool(value) => value.into(),
            Value::Number(number) if number.fract() == 0.0 && number.abs() < 2f64.powi(53) => (number as i64).into(),
            Value::Number(number) => number.into(),
            Value::String(text) => text.into(),
            Value::Unknown => {
                self.unknowns.insert(path.clone());
                shape.map_or(Json::Null, Shape::stand_in)
            }
            Value::Secret(value) => {
                self.secrets.insert(path.clone());
                self.take(*value, shape, path)
            }
            Value::Array(items) => {
                items.into_iter().enumerate().map(|(at, item)| child(Segment::Index(at), item)).collect()
            }
            Value::Object(fields) => Json::Object(
                fields.into_iter().map(|(key, value)| (key.clone(), child(Segment::Key(key), value))).collect(),
            ),
        }
    }

    /// Puts the secrets and unknowns back.
    pub fn join(mut self) -> Value {
        // An unknown may have been declared for a field that the data does not have.
        for path in self.unknowns.iter() {
            if path.get(&self.json).is_none() {
                path.set(&mut self.json, Some(Json::Null));
            }
        }
        let json = std::mem::take(&mut self.json);
        self.restore(json, &mut Path::default())
    }

    fn restore(&self, json: Json, path: &mut Path) -> Value {
        let is_unknown = self.unknowns.contains(path);
        let mut child = |step, json| path.below(step, |path| self.restore(json, path));
        let value = match json {
            _ if is_unknown => Value::Unknown,
            Json::Array(items) => {
                Value::Array(items.into_iter().enumerate().map(|(at, item)| child(Segment::Index(at), item)).collect())
            }
            Json::Object(fields) => Value::Object(
                fields.into_iter().map(|(key, json)| (key.clone(), child(Segment::Key(key), json))).collect(),
            ),
            scalar => scalar.into(),
        };
        if self.secrets.contains(path) { value.secret() } else { value }
    }
}

/// Decodes plain data into a type. An error names the path, and not the value, which may be secret.
pub fn decode<T: DeserializeOwned>(json: &Json) -> Result<T, String> {
    serde_path_to_error::deserialize(json).map_err(|error| format!("{} is missing or malformed", error.path()))
}
