//! Pulumi values and their form on the wire.

use std::collections::BTreeMap;

use prost_types::{ListValue, Struct, value::Kind};

use crate::Json;

const SIGNATURE_KEY: &str = "4dabf18193072939515e22adb298388d";
const SECRET: &str = "1b47061264138c4ac30d75fd1eb44270";
const OUTPUT: &str = "d0e6a833031e9bbcd3f4e8bde6ca49a4";
const RESOURCE_REFERENCE: &str = "5cf8f73096256a8f31e491e813e4eb8e";

/// SDKs send only the first; the others stand for an unknown of a given type.
const UNKNOWNS: [&str; 7] = [
    "04da6b54-80e4-46f7-96ec-b56ff0331ba9",
    "1c4a061d-8072-4f0a-a4cb-0ff528b18fe7",
    "3eeb2bf0-c639-47a8-9e75-3b44932eb421",
    "6a19a0b0-7e62-4c92-b797-7f8e31da9cc2",
    "dd056dcd-154b-4c76-9bd3-c8f88648b5ff",
    "030794c1-ac77-496b-92df-f27374a8bd58",
    "e48ece36-62e2-4504-bad9-02848725956a",
];

/// A value as the engine sends it.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    /// Means the same as absent.
    Null,
    /// A boolean.
    Bool(bool),
    /// Every number is a double on the wire.
    Number(f64),
    /// Text.
    String(String),
    /// A list.
    Array(Vec<Value>),
    /// An object or a map.
    Object(BTreeMap<String, Value>),
    /// A value that the engine encrypts in state and masks on screen.
    Secret(Box<Value>),
    /// A value that a preview cannot know yet.
    Unknown,
}

/// A value of a kind that no input takes.
#[derive(Debug, thiserror::Error)]
#[error("an input holds an asset, an archive or raw bytes; pass text instead")]
pub struct ValueError;

impl Value {
    /// Decodes the properties of a request.
    pub fn from_struct(object: Struct) -> Result<Self, ValueError> {
        let mut fields = object
            .fields
            .into_iter()
            .map(|(key, value)| Ok((key, Self::from_wire(value)?)))
            .collect::<Result<BTreeMap<_, _>, _>>()?;
        let Some(signature) = fields.remove(SIGNATURE_KEY) else { return Ok(Self::Object(fields)) };
        match signature {
            Self::String(signature) if signature == SECRET => Ok(fields.remove("value").unwrap_or(Self::Null).secret()),
            Self::String(signature) if signature == OUTPUT => {
                let value = fields.remove("value").unwrap_or(Self::Unknown);
                Ok(if fields.get("secret") == Some(&Self::Bool(true)) { value.secret() } else { value })
            }
            Self::String(signature) if signature == RESOURCE_REFERENCE => match fields.remove("id") {
                Some(Self::String(id)) if id.is_empty() => Ok(Self::Unknown),
                id => id.or_else(|| fields.remove("urn")).ok_or(ValueError),
            },
            _ => Err(ValueError),
        }
    }

    fn from_wire(value: prost_types::Value) -> Result<Self, ValueError> {
        Ok(match value.kind {
            None | Some(Kind::NullValue(_)) => Self::Null,
            Some(Kind::BoolValue(value)) => Self::Bool(value),
            Some(Kind::NumberValue(value)) => Self::Number(value),
            Some(Kind::StringValue(text)) if UNKNOWNS.contains(&text.as_str()) => Self::Unknown,
            Some(Kind::StringValue(text)) => Self::String(text),
            Some(Kind::ListValue(list)) => {
                Self::Array(list.values.into_iter().map(Self::from_wire).collect::<Result<_, _>>()?)
            }
            Some(Kind::StructValue(object)) => Self::from_struct(object)?,
        })
    }

    /// Encodes the properties of a response. Anything but an object gives no properties.
    pub fn into_struct(self) -> Struct {
        let Self::Object(fields) = self else { return Struct::default() };
        Struct { fields: fields.into_iter().map(|(key, value)| (key, value.into_wire())).collect() }
    }

    fn into_wire(self) -> prost_types::Value {
        let kind = match self {
            Self::Null => Kind::NullValue(0),
            Self::Bool(value) => Kind::BoolValue(value),
            Self::Number(value) => Kind::NumberValue(value),
            Self::String(text) => Kind::StringValue(text),
            Self::Unknown => Kind::StringValue(UNKNOWNS[0].into()),
            Self::Array(items) => {
                Kind::ListValue(ListValue { values: items.into_iter().map(Self::into_wire).collect() })
            }
            Self::Object(_) => Kind::StructValue(self.into_struct()),
            Self::Secret(value) => {
                let fields = [(SIGNATURE_KEY.into(), Self::String(SECRET.into())), ("value".into(), *value)];
                Kind::StructValue(Self::Object(fields.into()).into_struct())
            }
        };
        prost_types::Value { kind: Some(kind) }
    }

    /// An object with nothing in it.
    pub fn empty() -> Self {
        Self::Object(BTreeMap::new())
    }

    /// This value, marked secret once.
    pub fn secret(self) -> Self {
        if matches!(self, Self::Secret(_)) { self } else { Self::Secret(Box::new(self)) }
    }

    /// The field of an object.
    pub fn field(&self, key: &str) -> Option<&Self> {
        match self {
            Self::Object(fields) => fields.get(key).filter(|value| **value != Self::Null),
            _ => None,
        }
    }

    /// Adds every text that lies inside a secret to `found`.
    pub(crate) fn secret_texts(&self, inside: bool, found: &mut Vec<String>) {
        match self {
            Self::Secret(value) => value.secret_texts(true, found),
            Self::Array(items) => items.iter().for_each(|item| item.secret_texts(inside, found)),
            Self::Object(fields) => fields.values().for_each(|value| value.secret_texts(inside, found)),
            Self::String(text) if inside => found.push(text.trim().to_owned()),
            _ => {}
        }
    }
}

impl From<Json> for Value {
    fn from(json: Json) -> Self {
        match json {
            Json::Null => Self::Null,
            Json::Bool(value) => Self::Bool(value),
            Json::Number(number) => number.as_f64().map_or(Self::Null, Self::Number),
            Json::String(text) => Self::String(text),
            Json::Array(items) => Self::Array(items.into_iter().map(Self::from).collect()),
            Json::Object(fields) => Self::Object(fields.into_iter().map(|(key, value)| (key, value.into())).collect()),
        }
    }
}
