//! Projects, regions and zones.

use crate::syntax::matches_pattern;

pub const SEEDED_PROJECT: &str = "demo-project";

/// Links to operations name a project by its number.
pub fn project_number(project: &str) -> String {
    match project {
        SEEDED_PROJECT => "123456789012".to_owned(),
        _ => project.bytes().fold(1_u64, |hash, byte| (hash * 31 + u64::from(byte)) % 900_000_000_000).to_string(),
    }
}

pub fn is_region(location: &str) -> bool {
    matches_pattern!(r"^[a-z]+-[a-z]+\d+$", location)
}

pub fn is_zone(location: &str) -> bool {
    matches_pattern!(r"^[a-z]+-[a-z]+\d+-[abcf]$", location)
}

pub fn region_of(location: &str) -> &str {
    location.rsplit_once('-').filter(|_| is_zone(location)).map_or(location, |(region, _)| region)
}

/// In the order in which a regional cluster takes its three: GKE does not sort zones.
pub fn zones_of(region: &str) -> [String; 4] {
    ["b", "a", "c", "f"].map(|letter| format!("{region}-{letter}"))
}

#[derive(Clone, PartialEq)]
pub struct ClusterId {
    pub project: String,
    pub location: String,
    pub name: String,
}

impl ClusterId {
    /// Reads the id of a cluster, or of anything in one.
    pub fn parse(id: &str) -> Option<Self> {
        let ["projects", project, "locations", location, "clusters", name, ..] = id.split('/').collect::<Vec<_>>()[..]
        else {
            return None;
        };
        let id = Self { project: project.to_owned(), location: location.to_owned(), name: name.to_owned() };
        (is_zone(location) || is_region(location)).then_some(id)
    }

    pub fn canonical(&self) -> String {
        format!("projects/{}/locations/{}/clusters/{}", self.project, self.location, self.name)
    }

    pub fn region(&self) -> &str {
        region_of(&self.location)
    }

    /// The location as links and errors spell it.
    pub fn place(&self) -> String {
        format!("{}/{}", if is_zone(&self.location) { "zones" } else { "locations" }, self.location)
    }

    /// The cluster as links and errors spell it.
    pub fn path(&self) -> String {
        format!("projects/{}/{}/clusters/{}", self.project, self.place(), self.name)
    }
}
