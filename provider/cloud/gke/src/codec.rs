//! The block in Google's JSON, where an int64 is text and an enum may have words that we do not know.

use std::sync::LazyLock;

use nodegroup_group::{Error, Json, Result, lean};
use nodegroup_plugin::{ObjectShape, Shape};

use crate::block::Block;

static SHAPE: LazyLock<Shape> = LazyLock::new(|| Shape::Object(ObjectShape::of::<Block>()));

/// The block, with its parts as requests carry them.
pub fn encode(block: &Block) -> Json {
    let to_wire = |shape: &Shape, value: &Json| match shape {
        Shape::Integer { max, .. } if *max > i32::MAX.into() => Some(value.to_string().into()),
        _ => Some(value.clone()),
    };
    map_leaves(&SHAPE, &lean(block), &to_wire).unwrap_or_default()
}

/// A block from parts as answers carry them. Unknown fields and words, such as `MODE_UNSPECIFIED`, are left out.
pub fn decode(parts: &Json) -> Result<Block> {
    let from_wire = |shape: &Shape, value: &Json| match (shape, value.as_str()) {
        (Shape::Integer { .. }, Some(text)) => text.parse::<u64>().ok().map(Json::from),
        (Shape::Enum(words), Some(text)) => words.values.iter().any(|(word, _)| word == text).then(|| value.clone()),
        _ => Some(value.clone()),
    };
    let block = map_leaves(&SHAPE, parts, &from_wire).unwrap_or_default();
    nodegroup_plugin::decode(&block).map_err(|error| Error::refused(error).during("reading GKE's answer"))
}

fn map_leaves(shape: &Shape, value: &Json, leaf: &impl Fn(&Shape, &Json) -> Option<Json>) -> Option<Json> {
    match (shape, value) {
        (_, Json::Null) => None,
        (Shape::List(item), Json::Array(items)) => {
            Some(items.iter().filter_map(|value| map_leaves(item, value, leaf)).collect())
        }
        (Shape::Object(object), Json::Object(fields)) => {
            let field = |(key, value): (&String, &Json)| {
                Some((key.clone(), map_leaves(&object.properties.get(key)?.shape, value, leaf)?))
            };
            Some(fields.iter().filter_map(field).collect())
        }
        _ => leaf(shape, value),
    }
}
