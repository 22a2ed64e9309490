//! Pages of a list that are reached by a token.

use base64::{Engine, prelude::BASE64_STANDARD};

/// Makes every token hold `+` and `/`, which a client has to escape.
const TOKEN_PREFIX: &str = "~~~???";

/// The page of `size` items from `start`, and the next one's token.
pub fn cut<T>(items: Vec<T>, start: usize, size: usize) -> (Vec<T>, Option<String>) {
    let end = start.saturating_add(size);
    let next = (end < items.len()).then(|| BASE64_STANDARD.encode(format!("{TOKEN_PREFIX}{end}")));
    (items.into_iter().skip(start).take(size).collect(), next)
}

/// Where the page of a token starts.
pub fn offset(token: &str) -> Option<usize> {
    String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok()?.strip_prefix(TOKEN_PREFIX)?.parse().ok()
}
