//! The `filter`, `maxResults` and `pageToken` of Compute's lists. Only names can be filtered on.

use regex_lite::Regex;

use crate::{
    clouds::gke::error::{Error, Result},
    pages::{cut, offset},
    wire::Request,
};

const LARGEST_PAGE: usize = 500;

/// The items that the request asks for, and the token of the next page.
pub fn page<T>(
    mut items: Vec<T>,
    name: impl Fn(&T) -> String,
    request: &Request,
    cap: Option<usize>,
) -> Result<(Vec<T>, Option<String>)> {
    if let Some(filter) = parameter(request, "filter", Filter::parse)? {
        items.retain(|item| filter.accepts(&name(item)));
    }
    let size = parameter(request, "maxResults", |text| text.parse().ok().filter(|size| *size <= LARGEST_PAGE))?;
    let size = size.filter(|size| *size > 0).unwrap_or(LARGEST_PAGE).min(cap.unwrap_or(LARGEST_PAGE));
    let start: usize = parameter(request, "pageToken", offset)?.unwrap_or(0);
    Ok(cut(items, start, size))
}

fn parameter<T>(request: &Request, name: &str, parse: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
    let Some(text) = request.query_value(name).filter(|text| !text.is_empty()) else { return Ok(None) };
    let invalid = || Error::compute(400, "invalid", format!("Invalid value for field '{name}': '{text}'."));
    parse(&text).map(Some).ok_or_else(invalid)
}

/// Alternatives, each a pattern and whether a name should match it.
struct Filter(Vec<(Regex, bool)>);

impl Filter {
    /// Reads `name eq <regular expression>`, or comparisons such as `name = "gke-*"` joined with `OR`.
    fn parse(text: &str) -> Option<Self> {
        let terms: Vec<_> = text.split(" OR ").collect();
        terms.iter().map(|term| Self::term(term.trim(), terms.len() == 1)).collect::<Option<_>>().map(Self)
    }

    fn term(text: &str, alone: bool) -> Option<(Regex, bool)> {
        let text = text.strip_prefix('(').and_then(|inner| inner.strip_suffix(')')).unwrap_or(text);
        let rest = text.trim().strip_prefix("name")?.trim_start();
        let operator = ["eq ", "ne ", "!=", "=", ":"].into_iter().find(|operator| rest.starts_with(operator))?;
        let operand = rest[operator.len()..].trim().trim_matches(['"', '\'']);
        let pattern = match operator {
            "eq " | "ne " => alone.then(|| operand.to_owned())?,
            _ => operand.split('*').map(regex_lite::escape).collect::<Vec<_>>().join(".*"),
        };
        Some((Regex::new(&format!("^(?:{pattern})$")).ok()?, !matches!(operator, "ne " | "!=")))
    }

    fn accepts(&self, name: &str) -> bool {
        self.0.iter().any(|(pattern, wanted)| pattern.is_match(name) == *wanted)
    }
}
