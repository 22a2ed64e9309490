//! Protocol buffers' JSON mapping, driven by the table in `messages.txt`.

use std::{collections::BTreeMap, sync::LazyLock};

use serde_json::{Map, Value, json};

use super::error::{Error, Result};
use crate::cloud::StringMap;

/// Fields that tell `false` from unset.
const TRACKS_PRESENCE: [(&str, &str); 4] = [
    ("NodeKubeletConfig", "cpuCfsQuota"),
    ("NodeKubeletConfig", "insecureKubeletReadonlyPortEnabled"),
    ("NodeNetworkConfig", "enablePrivateNodes"),
    ("UpdateNodePoolRequest", "flexStart"),
];

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    Stable,
    Beta,
}

impl Api {
    pub fn container_url(self) -> &'static str {
        match self {
            Self::Stable => "https://container.googleapis.com/v1",
            Self::Beta => "https://container.googleapis.com/v1beta1",
        }
    }

    pub fn compute_url(self) -> &'static str {
        match self {
            Self::Stable => "https://www.googleapis.com/compute/v1",
            Self::Beta => "https://www.googleapis.com/compute/beta",
        }
    }
}

struct Field {
    name: &'static str,
    kind: &'static str,
    beta: bool,
    output_only: bool,
}

static MESSAGES: LazyLock<BTreeMap<&str, Vec<Field>>> = LazyLock::new(|| {
    let mut messages = BTreeMap::<_, Vec<_>>::new();
    for line in include_str!("messages.txt").lines().skip(1) {
        if let [message, name, kind, flags @ ..] = &line.split(' ').collect::<Vec<_>>()[..] {
            let field = Field { name, kind, beta: flags.contains(&"beta"), output_only: flags.contains(&"output") };
            messages.entry(*message).or_default().push(field);
        }
    }
    messages
});

fn find_field(message: &str, key: &str, api: Api) -> Option<&'static Field> {
    let named = |field: &Field| field.name == key || (key.contains('_') && snake_case(field.name) == key);
    MESSAGES.get(message)?.iter().find(|field| named(field) && (api == Api::Beta || !field.beta))
}

pub fn snake_case(name: &str) -> String {
    name.chars().flat_map(|c| c.is_uppercase().then_some('_').into_iter().chain(c.to_lowercase())).collect()
}

/// A request's body as the server sees it: canonical values, with no zeros and no output-only fields.
pub fn parse(message: &str, body: &[u8], api: Api) -> Result<Value> {
    let value = match body {
        [] => json!({}),
        _ => serde_json::from_slice(body).map_err(|e| Error::invalid(format!("Invalid JSON payload received. {e}")))?,
    };
    read(message, &value, api, "")
}

fn read(kind: &str, value: &Value, api: Api, path: &str) -> Result<Value> {
    let invalid = || Error::invalid(format!("Invalid value at '{path}' ({kind}), {value}"));
    if let Some(item_kind) = kind.strip_prefix("[]") {
        let items = value.as_array().ok_or_else(invalid)?.iter().enumerate();
        return items.map(|(index, item)| read(item_kind, item, api, &format!("{path}[{index}]"))).collect();
    }
    if !is_message(kind) {
        return read_scalar(kind, value).ok_or_else(invalid);
    }
    let mut members = Map::new();
    for (key, member) in value.as_object().ok_or_else(invalid)? {
        let field = find_field(kind, key, api).ok_or_else(|| {
            let unknown = format!("Unknown name \"{key}\" at '{path}': Cannot find field.");
            Error::invalid(format!("Invalid JSON payload received. {unknown}"))
        })?;
        if member.is_null() || field.output_only {
            continue;
        }
        let path = format!("{path}.{}", snake_case(field.name));
        let member = read(field.kind, member, api, path.trim_start_matches('.'))?;
        if is_set(kind, field, &member) {
            members.insert(field.name.to_owned(), member);
        }
    }
    Ok(members.into())
}

fn is_message(kind: &str) -> bool {
    kind.starts_with(char::is_uppercase) && !kind.contains('|')
}

fn read_scalar(kind: &str, value: &Value) -> Option<Value> {
    let number = || value.as_f64().or_else(|| value.as_str()?.parse().ok());
    let whole = || integer(value).or_else(|| number().filter(|n| n.fract() == 0.0).map(|n| n as i64));
    match kind {
        "string" => value.is_string().then(|| value.clone()),
        "boolean" => value.is_boolean().then(|| value.clone()),
        "int32" => i32::try_from(whole()?).ok().map(Value::from),
        "int64" => Some(whole()?.to_string().into()),
        "float" => (number()? as f32).to_string().parse::<f64>().ok().map(Value::from),
        "double" => number().map(Value::from),
        "map" => value.as_object()?.values().all(Value::is_string).then(|| value.clone()),
        "google-duration" => duration(value.as_str()?).map(Value::from),
        variants => variants.split('|').find(|variant| value == variant).map(Value::from),
    }
}

/// A duration comes back with 0, 3, 6 or 9 decimals.
fn duration(text: &str) -> Option<String> {
    let number = text.strip_suffix('s')?;
    let (seconds, fraction) = number.split_once('.').unwrap_or((number, ""));
    let seconds: u64 = seconds.parse().ok()?;
    if fraction.len() > 9 || !fraction.bytes().all(|digit| digit.is_ascii_digit()) {
        return None;
    }
    Some(match fraction.trim_end_matches('0') {
        "" => format!("{seconds}s"),
        digits => format!("{seconds}.{digits:0<width$}s", width = digits.len().next_multiple_of(3)),
    })
}

fn is_set(message: &str, field: &Field, value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Bool(flag) => *flag || TRACKS_PRESENCE.contains(&(message, field.name)),
        Value::Number(number) => number.as_f64() != Some(0.0),
        Value::String(text) if field.kind == "int64" => text != "0",
        Value::String(text) => !text.is_empty() && field.kind.split_once('|').is_none_or(|(zero, _)| zero != text),
        Value::Array(items) => !items.is_empty(),
        Value::Object(members) => field.kind != "map" || !members.is_empty(),
    }
}

/// A stored message as one version of the API shows it.
pub fn show(kind: &str, value: &Value, api: Api) -> Value {
    match value {
        Value::Array(items) => items.iter().map(|item| show(kind.trim_start_matches("[]"), item, api)).collect(),
        Value::Object(members) if is_message(kind) => {
            let shown = |(key, member): (&String, &Value)| {
                let field = find_field(kind, key, api).filter(|field| is_set(kind, field, member))?;
                Some((field.name, show(field.kind, member, api)))
            };
            members.iter().filter_map(shown).collect()
        }
        _ => value.clone(),
    }
}

fn integer(value: &Value) -> Option<i64> {
    value.as_i64().or_else(|| value.as_str()?.parse().ok())
}

/// Reads a field of a parsed message, where absent means zero.
pub trait Zeroed {
    fn text(&self) -> &str;
    fn int(&self) -> i64;
    fn items(&self) -> &[Value];
    fn texts(&self) -> Vec<String>;
    fn string_map(&self) -> StringMap;
    /// Gives an absent field its default.
    fn or_set(&mut self, default: impl Into<Value>);
}

impl Zeroed for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn int(&self) -> i64 {
        integer(self).unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn texts(&self) -> Vec<String> {
        self.items().iter().map(|item| item.text().to_owned()).collect()
    }

    fn string_map(&self) -> StringMap {
        self.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), value.text().to_owned())).collect()
    }

    fn or_set(&mut self, default: impl Into<Value>) {
        if self.is_null() {
            *self = default.into();
        }
    }
}

/// Unix seconds in RFC 3339.
pub fn timestamp(seconds: f64) -> String {
    jiff::Timestamp::from_microsecond((seconds * 1e6) as i64).unwrap_or_default().to_string()
}
