//! HTTP requests and replies as plain data, so that a cloud does no I/O.

use std::collections::BTreeMap;

use bytes::Bytes;
use percent_encoding::percent_decode_str;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::Value;

/// Holds `https` in a request that came over TLS, as behind a load balancer.
pub const SCHEME_HEADER: &str = "x-forwarded-proto";

/// A request as it arrived: `path` and `query` are still percent-encoded.
#[derive(Clone, Serialize)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    /// Names are lower case; repeated headers are joined with commas.
    pub headers: BTreeMap<String, String>,
    #[serde(serialize_with = "as_text")]
    pub body: Bytes,
    /// The body as the client sent it, if `body` has been changed since.
    #[serde(skip)]
    pub signed_body: Option<Bytes>,
}

fn as_text<S: Serializer>(body: &Bytes, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(&String::from_utf8_lossy(body))
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// The scheme and host by which the client reached the sandbox, for links back to it.
    pub fn origin(&self) -> String {
        format!("{}://{}", self.header(SCHEME_HEADER).unwrap_or("http"), self.header("host").unwrap_or_default())
    }

    /// The decoded parts of the path.
    pub fn segments(&self) -> Vec<String> {
        self.path.split('/').skip(1).map(|part| percent_decode_str(part).decode_utf8_lossy().into_owned()).collect()
    }

    pub fn query_pairs(&self) -> impl Iterator<Item = (String, String)> {
        form_urlencoded::parse(self.query.as_bytes()).into_owned()
    }

    pub fn query_value(&self, name: &str) -> Option<String> {
        self.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value)
    }
}

#[derive(Clone, Deserialize)]
pub struct Reply {
    pub status: u16,
    #[serde(default)]
    pub headers: BTreeMap<String, String>,
    #[serde(default)]
    pub body: String,
}

impl Reply {
    pub fn empty(status: u16) -> Self {
        Self { status, headers: BTreeMap::new(), body: String::new() }
    }

    pub fn new(status: u16, content_type: &str, body: impl Into<String>) -> Self {
        Self { body: body.into(), ..Self::empty(status) }.with_header("content-type", content_type)
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::new(status, "application/json", body.to_string())
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.insert(name.to_owned(), value.to_owned());
        self
    }
}

/// Drops null members at any depth, for APIs that leave out what is unset.
pub fn without_nulls(value: Value) -> Value {
    match value {
        Value::Object(members) => {
            members.into_iter().filter(|(_, value)| !value.is_null()).map(|(k, v)| (k, without_nulls(v))).collect()
        }
        Value::Array(items) => items.into_iter().map(without_nulls).collect(),
        scalar => scalar,
    }
}
