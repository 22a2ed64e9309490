//! The ids of clusters and node groups.

use nodegroup_group::{Error, Result};

use crate::{aws::Region, block::Block};

/// A cluster as the user named it, or a node group's cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClusterRef {
    pub name: String,
    pub region: Option<Region>,
    pub account: Option<String>,
}

/// A node group as an id names it.
#[derive(Clone, Debug)]
pub struct GroupRef {
    pub cluster: ClusterRef,
    pub name: String,
}

fn is_name(text: &str) -> bool {
    text.len() <= 100
        && text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}

/// The place in an EKS ARN, and the parts of its resource.
fn split_arn(text: &str) -> Option<(Region, String, Vec<&str>)> {
    let ["arn", partition, "eks", region, account, resource] = text.splitn(6, ':').collect::<Vec<_>>()[..] else {
        return None;
    };
    let is_account = account.len() == 12 && account.chars().all(|c| c.is_ascii_digit());
    Some((
        Region::parse(region).ok().filter(|_| is_account && is_name(partition) && is_name(region))?,
        account.into(),
        resource.split('/').collect(),
    ))
}

impl ClusterRef {
    pub fn parse(text: &str) -> Option<Self> {
        let cluster = match split_arn(text) {
            None => Self { name: text.into(), region: None, account: None },
            Some((region, account, parts)) => {
                let ["cluster", name] = parts[..] else { return None };
                Self { name: name.into(), region: Some(region), account: Some(account) }
            }
        };
        is_name(&cluster.name).then_some(cluster)
    }

    /// The cluster of a block, with the block's region if the cluster is given by name.
    pub fn of(block: &Block) -> Result<Self> {
        let invalid = || Error::refused(format!("{:?} is not a cluster's name or ARN", block.cluster));
        let cluster = Self::parse(&block.cluster).ok_or_else(invalid)?;
        let region = block.region.as_deref().map(Region::parse).transpose()?;
        Ok(Self { region: cluster.region.or(region), ..cluster })
    }

    pub fn arn(&self) -> Option<String> {
        let (region, account) = self.region.as_ref().zip(self.account.as_ref())?;
        Some(format!("arn:{}:eks:{region}:{account}:cluster/{}", region.partition(), self.name))
    }
}

impl GroupRef {
    /// Reads an ARN, or `cluster:name`.
    pub fn parse(text: &str) -> Option<Self> {
        let (cluster, name, region, account) = match split_arn(text) {
            None => text.split_once(':').map(|(cluster, name)| (cluster, name, None, None))?,
            Some((region, account, parts)) => {
                let ["nodegroup", cluster, name, uuid] = parts[..] else { return None };
                is_name(uuid).then_some((cluster, name, Some(region), Some(account)))?
            }
        };
        let group = Self { cluster: ClusterRef { name: cluster.into(), region, account }, name: name.into() };
        (is_name(cluster) && is_name(name)).then_some(group)
    }
}
