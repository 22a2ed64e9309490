//! The ids of clusters and node pools.

use std::fmt;

use nodegroup_group::{Error, Result};

use crate::block::Block;

/// A cluster as the user named it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterRef {
    pub project: Option<String>,
    pub location: Option<String>,
    pub name: String,
}

/// A cluster, with its project and location resolved.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Place {
    pub project: String,
    pub location: String,
    pub cluster: String,
}

/// An RFC 1035 label, as the names of clusters, pools and network tags are.
pub fn is_label(text: &str) -> bool {
    text.len() <= 63
        && text.starts_with(|c: char| c.is_ascii_lowercase())
        && !text.ends_with('-')
        && text.chars().all(|c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-')
}

/// A project's id, which may have a domain in front, or its number.
pub fn is_project(text: &str) -> bool {
    let (domain, id) = text.split_once(':').unwrap_or(("domain", text));
    domain.split('.').all(is_label) && (is_label(id) || !id.starts_with('+') && id.parse::<u64>().is_ok())
}

/// The region of a region or a zone: `us-central1` for `us-central1-a`.
pub fn region_of(location: &str) -> Option<&str> {
    let is_region = |text: &&str| is_label(text) && text.contains('-') && text.ends_with(|c: char| c.is_ascii_digit());
    let above = location.rsplit_once('-').map(|(region, _)| region).filter(|_| is_label(location));
    above.filter(is_region).or(Some(location).filter(is_region))
}

pub fn is_zone(location: &str) -> bool {
    region_of(location).is_some_and(|region| region != location)
}

/// The segments of a path, or of a self link from `projects` on.
pub fn segments(text: &str) -> Vec<&str> {
    let start = text.find("/projects/").filter(|_| text.starts_with("https://") || text.starts_with("//"));
    text[start.map_or(0, |slash| slash + 1)..].split('/').collect()
}

impl ClusterRef {
    pub fn parse(text: &str) -> Option<Self> {
        match segments(text)[..] {
            [name] => Self::new(None, None, name),
            ["projects", project, "locations" | "zones", location, "clusters", name] => {
                Self::new(Some(project), Some(location), name)
            }
            _ => None,
        }
    }

    /// The cluster and the name of the pool with this id.
    pub fn of_pool(id: &str) -> Option<(Self, &str)> {
        let (project, location, cluster, pool) = match segments(id)[..] {
            ["projects", project, "locations" | "zones", location, "clusters", cluster, "nodePools", pool]
            | [project, location, cluster, pool] => (Some(project), location, cluster, pool),
            [location, cluster, pool] => (None, location, cluster, pool),
            _ => return None,
        };
        Self::new(project, Some(location), cluster).zip(Some(pool).filter(|pool| is_label(pool)))
    }

    /// The cluster of a block, with the block's project and location if the cluster is given by name.
    pub fn of(block: &Block) -> Result<Self> {
        let invalid = || Error::refused(format!("{:?} is not a cluster's name or id", block.cluster));
        let Self { project, location, name } = Self::parse(&block.cluster).ok_or_else(invalid)?;
        Ok(Self { project: project.or(block.project.clone()), location: location.or(block.location.clone()), name })
    }

    fn new(project: Option<&str>, location: Option<&str>, name: &str) -> Option<Self> {
        let is_valid = project.is_none_or(is_project) && location.is_none_or(|text| region_of(text).is_some());
        let cluster = Self { project: project.map(Into::into), location: location.map(Into::into), name: name.into() };
        (is_valid && is_label(name)).then_some(cluster)
    }

    /// Writes the cluster into a block as a read gives it.
    pub fn write(self, block: &mut Block) {
        (block.project, block.location, block.cluster) = (self.project, self.location, self.name);
    }
}

impl Place {
    pub fn pool_id(&self, name: &str) -> String {
        format!("{self}/nodePools/{name}")
    }
}

impl From<&Place> for ClusterRef {
    fn from(Place { project, location, cluster }: &Place) -> Self {
        Self { project: Some(project.clone()), location: Some(location.clone()), name: cluster.clone() }
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "projects/{}/locations/{}/clusters/{}", self.project, self.location, self.cluster)
    }
}

#[cfg(test)]
mod tests {
    use super::ClusterRef;

    #[test]
    fn the_ids_of_other_clouds_are_not_ours() {
        for id in ["arn:aws:eks:us-east-1:111111111111:nodegroup/us-east1/web/abc", "demo:web", "fr-par/abc", "a/b/c"] {
            assert_eq!(ClusterRef::of_pool(id), None, "{id}");
        }
    }

    #[test]
    fn a_project_may_have_a_domain() {
        let (cluster, pool) = ClusterRef::of_pool("example.com:shop/europe-west4-a/prod/web").unwrap();
        assert_eq!((cluster.project.as_deref(), pool), (Some("example.com:shop"), "web"));
    }
}
