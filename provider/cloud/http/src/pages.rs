//! An end to every list, whatever the server says of its next page.

use nodegroup_group::{Error, Result};

const MOST_PAGES: u32 = 1000;

/// Counts the pages of one list.
#[derive(Debug, Default)]
pub struct Pages(u32);

impl Pages {
    /// Call it before asking for each page.
    pub fn turn(&mut self) -> Result<()> {
        self.0 += 1;
        if self.0 > MOST_PAGES {
            return Err(Error::refused(format!("a list from the cloud is over the limit of {MOST_PAGES} pages")));
        }
        Ok(())
    }
}
