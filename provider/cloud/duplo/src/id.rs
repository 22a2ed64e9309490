//! The ids of DuploCloud's records.

use std::fmt;

use nodegroup_group::{Error, Result};

const DIGITS: usize = 24;

/// The id of any record, in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Id(String);

impl Id {
    pub fn parse(text: &str) -> Result<Self> {
        if text.len() == DIGITS && text.chars().all(|c| c.is_ascii_hexdigit()) {
            return Ok(Self(text.to_ascii_lowercase()));
        }
        Err(Error::refused(format!(
            "{text:?} is not a DuploCloud id, which is {DIGITS} hexadecimal digits, not a name"
        )))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

/// A node group: its workspace and its record.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct GroupId {
    pub workspace: Id,
    pub record: Id,
}

impl GroupId {
    pub fn parse(text: &str) -> Result<Self> {
        let (workspace, record) = text.split_once('/').unwrap_or((text, ""));
        Ok(Self { workspace: Id::parse(workspace)?, record: Id::parse(record)? })
    }
}

impl fmt::Display for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.workspace, self.record)
    }
}
