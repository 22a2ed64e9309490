//! The protocol of STS, IAM, EC2 and Auto Scaling: form parameters in, XML out.

use std::collections::BTreeMap;

use quick_xml::escape::escape;
use serde_json::Value;

use super::error::{Error, Result};
use crate::wire::Request;

pub struct Parameters(BTreeMap<String, String>);

impl Parameters {
    pub fn of(request: &Request) -> Self {
        let is_form =
            request.header("content-type").is_some_and(|t| t.starts_with("application/x-www-form-urlencoded"));
        let form = form_urlencoded::parse(if is_form { &request.body } else { &[] }).into_owned();
        Self(request.query_pairs().chain(form).collect())
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }

    pub fn required(&self, name: &str) -> Result<&str> {
        self.get(name).filter(|value| !value.is_empty()).ok_or_else(|| {
            Error::new(400, "MissingParameter", format!("The request must contain the parameter {name}"))
        })
    }

    /// All that is below `<prefix>.`, by the rest of its name.
    pub fn below(&self, prefix: &str) -> BTreeMap<String, String> {
        let rest = |name: &str| Some(name.strip_prefix(prefix)?.strip_prefix('.')?.to_owned());
        self.0.iter().filter_map(|(name, value)| Some((rest(name)?, value.clone()))).collect()
    }

    /// The values of `<prefix>.1`, `<prefix>.2` and so on.
    pub fn list(&self, prefix: &str) -> Vec<&str> {
        (1..).map_while(|index| self.get(&format!("{prefix}.{index}"))).collect()
    }

    /// The prefixes `<prefix>.1`, `<prefix>.2` and so on of a list of structures, each with its member `key`.
    pub fn structures(&self, prefix: &str, key: &str) -> Vec<(String, &str)> {
        let structure = |index| Some((format!("{prefix}.{index}"), self.get(&format!("{prefix}.{index}.{key}"))?));
        (1..).map_while(structure).collect()
    }
}

/// Unix seconds as the XML services write a time.
pub fn iso_time(seconds: f64) -> String {
    jiff::Timestamp::from_second(seconds as i64).unwrap_or(jiff::Timestamp::MAX).to_string()
}

/// Writes JSON as XML: nulls are left out, and a list's entries are `item` elements. The list under a key
/// that ends in `*` is written as repeated elements of that name.
pub fn xml_document(root: &str, namespace: Option<&str>, item: &str, content: &Value) -> String {
    let attribute = namespace.map(|namespace| format!(" xmlns=\"{namespace}\"")).unwrap_or_default();
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<{root}{attribute}>{}</{root}>\n", xml_content(content, item))
}

fn xml_content(content: &Value, item: &str) -> String {
    let element = |name: &str, value: &Value| match name.strip_suffix('*') {
        Some(repeated) => xml_content(value, repeated),
        None => format!("<{name}>{}</{name}>", xml_content(value, item)),
    };
    match content {
        Value::Object(members) => members.iter().filter(|(_, v)| !v.is_null()).map(|(k, v)| element(k, v)).collect(),
        Value::Array(entries) => entries.iter().map(|entry| element(item, entry)).collect(),
        Value::String(text) => escape(text.as_str()).into_owned(),
        scalar => scalar.to_string(),
    }
}
