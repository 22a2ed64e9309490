//! GKE's Kubernetes versions, and their aliases.

use std::fmt;

use super::error::{Error, Result, require};

/// `1.<minor>.<patch>-gke.<build>`.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Version(pub u32, pub u32, pub u32);

pub const DEFAULT: Version = Version(34, 4, 1_200_000);

/// Newest first.
pub const OFFERED: [Version; 8] = [
    Version(36, 3, 1_480_000),
    Version(35, 5, 1_241_004),
    DEFAULT,
    Version(34, 1, 1_150_000),
    Version(33, 8, 1_100_000),
    Version(33, 5, 1_080_000),
    Version(32, 11, 1_000_000),
    Version(31, 14, 900_000),
];

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        write!(formatter, "1.{}.{}-gke.{}", self.0, self.1, self.2)
    }
}

impl Version {
    /// Any full version, or an alias of one that is offered.
    pub fn parse(text: &str) -> Option<Self> {
        let full = || {
            let (minor, rest) = text.strip_prefix("1.")?.split_once('.')?;
            let (patch, build) = rest.split_once("-gke.")?;
            Some(Self(minor.parse().ok()?, patch.parse().ok()?, build.parse().ok()?))
        };
        full().or_else(|| OFFERED.into_iter().find(|version| version.answers_to(text)))
    }

    fn answers_to(self, alias: &str) -> bool {
        let Self(minor, patch, _) = self;
        [format!("1.{minor}"), format!("1.{minor}.{patch}"), self.to_string()].iter().any(|name| name == alias)
    }

    /// The version that a pool gets by asking for `alias` under this control plane.
    pub fn for_nodes(self, alias: &str) -> Result<Self> {
        if matches!(alias, "" | "-" | "latest") || self.answers_to(alias) {
            return Ok(self);
        }
        let version = OFFERED.into_iter().find(|version| version.answers_to(alias));
        let version = version.ok_or_else(|| Error::invalid(format!("Node version \"{alias}\" is unsupported.")))?;
        require!(version <= self, "Node version \"{version}\" must not be greater than master version \"{self}\".");
        require!(
            version.0 + 2 >= self.0,
            "Node version \"{version}\" must be within two minor versions of master version \"{self}\"."
        );
        Ok(version)
    }

    pub fn smallest_disk_gb(self) -> i64 {
        if self >= Self(36, 3, 1_480_000) { 15 } else { 12 }
    }
}
