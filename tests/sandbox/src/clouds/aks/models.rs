//! Checks request bodies against the table in `models.txt`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde_json::{Map, Value};

use super::error::{Error, Result};
use crate::wire::{Request, without_nulls};

struct Field {
    kind: &'static str,
    is_output: bool,
}

static MODELS: LazyLock<BTreeMap<&str, BTreeMap<&str, Field>>> = LazyLock::new(|| {
    let mut models = BTreeMap::<_, BTreeMap<_, _>>::new();
    for line in include_str!("models.txt").lines().skip(1) {
        if let [model, name, kind, flags @ ..] = &line.split(' ').collect::<Vec<_>>()[..] {
            models.entry(*model).or_default().insert(*name, Field { kind, is_output: flags.contains(&"output") });
        }
    }
    models
});

/// A request's body as the given model, without nulls and outputs, which AKS ignores.
pub fn body(request: &Request, model: &str) -> Result<Value> {
    let media_type = request.header("content-type").unwrap_or_default();
    if !media_type.starts_with("application/json") {
        let message =
            format!("The content media type '{media_type}' is not supported. Only 'application/json' is supported.");
        return Err(Error::gateway(415, "UnsupportedMediaType", message));
    }
    let value = serde_json::from_slice(&request.body).map_err(|error| {
        let message = format!("The request content was invalid and could not be deserialized: '{error}'.");
        Error::gateway(400, "InvalidRequestContent", message)
    })?;
    read(without_nulls(value), model, "body")
}

/// `kind` is a type as the table writes it, and `path` names the value in errors.
pub fn read(value: Value, kind: &str, path: &str) -> Result<Value> {
    // Terraform writes an enum that is not set as an empty string.
    let is_in_enum = |text: &str| kind.contains('|') && kind.split('|').chain([""]).any(|known| known == text);
    match value {
        Value::Array(items) if kind.starts_with("[]") => {
            items.into_iter().map(|item| read(item, &kind[2..], path)).collect()
        }
        Value::Object(entries) if kind.starts_with("{}") => {
            entries.into_iter().map(|(key, item)| Ok((key, read(item, &kind[2..], path)?))).collect()
        }
        Value::Object(members) if MODELS.contains_key(kind) => read_members(members, kind, path),
        Value::String(ref text) if kind == "string" || is_in_enum(text) => Ok(value),
        Value::String(text) if kind.contains('|') => {
            Err(Error::invalid(format!("The value '{text}' of {path} is invalid. Allowed values are {kind}.")))
        }
        Value::Bool(_) if kind == "boolean" => Ok(value),
        Value::Number(_) if kind == "number" => Ok(value),
        Value::Number(ref number)
            if kind == "integer" && number.as_i64().is_some_and(|it| i32::try_from(it).is_ok()) =>
        {
            Ok(value)
        }
        _ => Err(unmarshal_error(format!("cannot unmarshal {value} into {path} of type {kind}"))),
    }
}

fn read_members(members: Map<String, Value>, model: &str, path: &str) -> Result<Value> {
    let mut inputs = Map::new();
    for (name, member) in members {
        let field =
            MODELS[model].get(name.as_str()).ok_or_else(|| unmarshal_error(format!("unknown field {name:?}")))?;
        if !field.is_output {
            let member = read(member, field.kind, &format!("{path}.{name}"))?;
            inputs.insert(name, member);
        }
    }
    Ok(inputs.into())
}

fn unmarshal_error(reason: String) -> Error {
    Error::service(400, "UnmarshalError", format!("Invalid request body. Converting it failed with error: {reason}."))
}
