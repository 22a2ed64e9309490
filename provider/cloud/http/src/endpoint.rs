//! URLs in which users' text stays text.

use nodegroup_group::{Error, Result};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

/// Everything but RFC 3986's unreserved characters, which is also what request signing expects.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.').remove(b'~');

/// The base URL of an API.
#[derive(Clone, Debug)]
pub struct Endpoint(Url);

impl Endpoint {
    /// Reads a base URL. One without a scheme is taken for HTTPS.
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        let url = if text.contains("://") { Url::parse(text) } else { Url::parse(&format!("https://{text}")) };
        // The text is not repeated, since it may hold a password.
        let url = url.ok().filter(|url| matches!(url.scheme(), "http" | "https") && !url.authority().contains('@'));
        url.map(Self).ok_or_else(|| {
            Error::refused("the API endpoint is not an http or https URL without a user name or password")
        })
    }

    /// The URL of a path below this one. Each segment and each query value is escaped whole.
    pub fn url(&self, segments: &[&str], query: &[(&str, &str)]) -> Result<Url> {
        if let Some(segment) = segments.iter().find(|segment| matches!(**segment, "" | "." | "..")) {
            return Err(Error::refused(format!("{segment:?} is not a name or an id")));
        }
        let escape = |text| utf8_percent_encode(text, ESCAPED);
        let path = segments.iter().map(|segment| escape(segment).to_string()).collect::<Vec<_>>().join("/");
        let query = query.iter().map(|(key, value)| format!("{}={}", escape(key), escape(value))).collect::<Vec<_>>();
        let mut url = self.0.clone();
        url.set_path(&format!("{}/{path}", self.0.path().trim_end_matches('/')));
        url.set_query(Some(query.join("&").as_str()).filter(|query| !query.is_empty()));
        Ok(url)
    }
}

#[cfg(test)]
mod tests {
    use super::Endpoint;

    #[test]
    fn text_stays_inside_its_segment_or_value() {
        let url = Endpoint::parse("host/v1/").unwrap().url(&["a/../b?c#%2e\n"], &[("k", "x&y=é z")]).unwrap();
        assert_eq!(url.as_str(), "https://host/v1/a%2F..%2Fb%3Fc%23%252e%0A?k=x%26y%3D%C3%A9%20z");
    }

    #[test]
    fn a_segment_cannot_climb() {
        assert!(Endpoint::parse("host").unwrap().url(&["pools", ".."], &[]).is_err());
    }
}
