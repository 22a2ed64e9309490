//! Pages of a list, for every service.

use crate::pages::{cut, offset};
use std::ops::RangeInclusive;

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
        Ok(cut(items, start, size))
    }
}
