//! Pages of a list, for every service.

use std::ops::RangeInclusive;

use base64::{Engine, prelude::BASE64_STANDARD};

/// Makes every token hold `+` and `/`, which a client has to escape.
const TOKEN_PREFIX: &str = "~~~???";

#[derive(Clone, Copy, Default)]
pub struct Paging {
    /// AWS may return fewer items than were asked for; a test sets this to make it do so.
    pub cap: Option<usize>,
}

impl Paging {
    /// One page and the next one's token, or why the paging parameters are wrong.
    pub fn page<T>(
        self,
        items: Vec<T>,
        size: Option<&str>,
        allowed_sizes: RangeInclusive<usize>,
        token: Option<&str>,
    ) -> Result<(Vec<T>, Option<String>), String> {
        let (least, most) = (*allowed_sizes.start(), *allowed_sizes.end());
        let size = size.map_or(Some(most), |size| size.parse().ok()).filter(|size| allowed_sizes.contains(size));
        let size = size.ok_or(format!("The page size must be between {least} and {most}."))?;
        let size = size.min(self.cap.unwrap_or(size));
        let start = token.map_or(Some(0), offset).ok_or("The pagination token is invalid.")?;
        let end = start.saturating_add(size);
        let next = (end < items.len()).then(|| BASE64_STANDARD.encode(format!("{TOKEN_PREFIX}{end}")));
        Ok((items.into_iter().skip(start).take(size).collect(), next))
    }
}

fn offset(token: &str) -> Option<usize> {
    String::from_utf8(BASE64_STANDARD.decode(token).ok()?).ok()?.strip_prefix(TOKEN_PREFIX)?.parse().ok()
}
