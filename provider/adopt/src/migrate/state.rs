//! What Pulumi's and Terraform's states have in common.

use serde_json::Value;

pub struct State {
    pub tool: Tool,
    /// Under Pulumi, each comes after those that it depends on.
    pub resources: Vec<Resource>,
}

pub enum Tool {
    Pulumi,
    Terraform { program: String },
}

#[derive(Clone, Copy, Default, PartialEq)]
pub enum Standing {
    #[default]
    Owned,
    /// A data source, or the result of `.get()`.
    LookedUp,
    /// What an unfinished replacement has left.
    Leftover,
    Component,
}

#[derive(Default)]
pub struct Resource {
    /// A URN, or a Terraform address.
    pub address: String,
    /// How dependencies name it: Terraform leaves the instance keys out.
    pub block: String,
    /// What its author called it, in any characters.
    pub label: String,
    /// Its type, in lower case.
    pub token: String,
    pub standing: Standing,
    pub protected: bool,
    pub tainted: bool,
    pub attributes: Value,
    /// The top-level attributes that are secret or sensitive.
    pub secrets: Vec<String>,
    /// Under Pulumi, the parent is among them.
    pub dependencies: Vec<String>,
    pub parent: Option<String>,
}

/// The texts of an attribute.
#[derive(Default)]
pub struct Found<'a> {
    pub texts: Vec<&'a str>,
    /// Whether a Pulumi secret hides some.
    pub hidden: bool,
}

impl Resource {
    /// Follows a dotted path of Terraform's attribute names, through any lists on the way.
    pub fn find(&self, path: &str) -> Found<'_> {
        let mut found = Found::default();
        collect(&self.attributes, path, &mut found);
        found
    }

    pub fn text(&self, path: &str) -> Option<&str> {
        self.find(path).texts.first().copied()
    }

    pub fn is_secret(&self, attribute: &str) -> bool {
        self.secrets.iter().any(|secret| is_same_attribute(secret, attribute))
    }
}

fn collect<'a>(value: &'a Value, path: &str, found: &mut Found<'a>) {
    match value {
        _ if is_pulumi_secret(value) => found.hidden = true,
        Value::String(text) if path.is_empty() && !text.is_empty() => found.texts.push(text),
        Value::Array(items) => items.iter().for_each(|item| collect(item, path, found)),
        Value::Object(members) if !path.is_empty() => {
            let (first, rest) = path.split_once('.').unwrap_or((path, ""));
            let named = members.iter().filter(|(key, _)| is_same_attribute(key, first));
            named.for_each(|(_, member)| collect(member, rest, found));
        }
        _ => {}
    }
}

/// Pulumi's providers write Terraform's names in camel case, and those of lists in the plural.
fn is_same_attribute(left: &str, right: &str) -> bool {
    fn letters(name: &str) -> impl Iterator<Item = u8> {
        name.trim_end_matches('s').bytes().filter(|c| *c != b'_').map(|c| c.to_ascii_lowercase())
    }
    letters(left).eq(letters(right))
}

pub fn is_pulumi_secret(value: &Value) -> bool {
    value["4dabf18193072939515e22adb298388d"] == "1b47061264138c4ac30d75fd1eb44270"
}

/// Takes what a JSON pointer names out of a document. What is absent is null.
pub fn take(document: &mut Value, pointer: &str) -> Value {
    document.pointer_mut(pointer).map(Value::take).unwrap_or_default()
}

/// Takes a list out of a document. An absent list is empty.
pub fn take_list(document: &mut Value, pointer: &str) -> Result<Vec<Value>, String> {
    match take(document, pointer) {
        Value::Array(items) => Ok(items),
        Value::Null => Ok(Vec::new()),
        _ => Err(format!("is damaged: {:?} is not a list", &pointer[1..])),
    }
}

/// A member without which an entry of the state cannot be understood.
pub fn required<'a>(entry: &'a Value, key: &str) -> Result<&'a str, String> {
    let text = entry[key].as_str().filter(|text| !text.is_empty() && !text.contains('\0'));
    text.ok_or_else(|| format!("is damaged: a resource has no {key:?}"))
}

/// The texts in a list.
pub fn texts(list: &Value) -> impl Iterator<Item = String> {
    list.as_array().into_iter().flatten().filter_map(Value::as_str).map(String::from)
}
