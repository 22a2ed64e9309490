//! Azure's resource ids. Their letter case means nothing, and varies from answer to answer, so ours have one spelling.

use std::fmt::{self, Display};

use nodegroup_group::{Error, Result};

pub const CLUSTER_FORM: &str = "/subscriptions/<subscription>/resourceGroups/<group>/providers/Microsoft.ContainerService/managedClusters/<cluster>";
pub const POOL_FORM: &str = "/subscriptions/<subscription>/resourceGroups/<group>/providers/Microsoft.ContainerService/\
                             managedClusters/<cluster>/agentPools/<name>";

/// A cluster, with its names in lower case.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct ClusterId {
    pub subscription: String,
    pub resource_group: String,
    pub name: String,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct PoolId {
    pub cluster: ClusterId,
    pub name: String,
}

/// The names that stand where `form` has a `<name>`, in lower case. The first slash is often left out.
fn names_in(id: &str, form: &str) -> Option<Vec<String>> {
    let id = id.to_ascii_lowercase();
    let parts = id.strip_prefix('/').unwrap_or(&id).split('/').collect::<Vec<_>>();
    let expected = form.split('/').skip(1).collect::<Vec<_>>();
    if parts.len() != expected.len() {
        return None;
    }
    let mut names = Vec::new();
    for (part, expected) in parts.into_iter().zip(expected) {
        let fits = match expected {
            "<group>" => !part.ends_with('.') && part.chars().all(|c| c.is_alphanumeric() || "-_.()".contains(c)),
            _ if expected.starts_with('<') => part.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c)),
            _ => part.eq_ignore_ascii_case(expected),
        };
        if !fits || part.is_empty() {
            return None;
        }
        names.extend(expected.starts_with('<').then(|| part.to_owned()));
    }
    Some(names)
}

impl ClusterId {
    pub fn parse(id: &str) -> Result<Self> {
        match names_in(id, CLUSTER_FORM).and_then(|names| names.try_into().ok()) {
            Some::<[String; 3]>([subscription, resource_group, name]) => {
                Ok(Self { subscription, resource_group, name })
            }
            None => Err(Error::refused(format!("{id:?} is not a cluster's id, which has the form {CLUSTER_FORM}"))),
        }
    }

    pub fn pool(&self, name: &str) -> PoolId {
        PoolId { cluster: self.clone(), name: name.to_ascii_lowercase() }
    }

    /// The segments of its path, and then those of something `below` it.
    pub fn path<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        let group = ["subscriptions", &self.subscription, "resourceGroups", &self.resource_group];
        [&group, &["providers", "Microsoft.ContainerService", "managedClusters", &self.name], below].concat()
    }
}

impl PoolId {
    pub fn parse(id: &str) -> Result<Self> {
        match names_in(id, POOL_FORM).and_then(|names| names.try_into().ok()) {
            Some::<[String; 4]>([subscription, resource_group, cluster, name]) => {
                Ok(Self { cluster: ClusterId { subscription, resource_group, name: cluster }, name })
            }
            None => Err(Error::refused(format!("{id:?} is not a pool's id, which has the form {POOL_FORM}"))),
        }
    }

    /// The segments of its path, and then those of something `below` it.
    pub fn path<'a>(&'a self, below: &[&'a str]) -> Vec<&'a str> {
        self.cluster.path(&[&["agentPools", &self.name], below].concat())
    }
}

impl Display for ClusterId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.path(&[]).join("/"))
    }
}

impl Display for PoolId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "/{}", self.path(&[]).join("/"))
    }
}

/// Whether this is the id of a resource of this type, such as `subnets`.
pub fn is_of_type(id: &str, kind: &str) -> bool {
    let id = id.to_ascii_lowercase();
    id.starts_with("/subscriptions/") && id.rsplit('/').nth(1).is_some_and(|named| named.eq_ignore_ascii_case(kind))
}

/// The `spec.providerID` of a virtual machine's Node. Azure's cloud provider puts the resource group in lower case.
pub fn provider_id(resource_id: &str) -> String {
    let mut parts = resource_id.split('/').map(String::from).collect::<Vec<_>>();
    if let [_, _, _, keyword, group, ..] = parts.as_mut_slice() {
        (*keyword, *group) = ("resourceGroups".into(), group.to_lowercase());
    }
    format!("azure://{}", parts.join("/"))
}

#[cfg(test)]
mod tests {
    use super::*;

    const POOL: &str = "/subscriptions/1-a/resourceGroups/my(shop).eu/providers/Microsoft.ContainerService/managedClusters/a_b/agentPools/web";

    #[test]
    fn every_spelling_gives_one_id() {
        for spelling in [POOL.into(), POOL.to_uppercase(), POOL.to_lowercase(), POOL[1..].into()] {
            assert_eq!(PoolId::parse(&spelling).unwrap().to_string(), POOL);
        }
    }

    #[test]
    fn what_is_nearly_an_id_is_none() {
        let changes =
            [("my(shop).eu", ".."), ("a_b", ""), ("web", "web?x"), ("web", "web/machines"), ("agentPools", "pools")];
        for (part, other) in changes {
            assert!(PoolId::parse(&POOL.replace(part, other)).is_err(), "{other}");
        }
        assert!(ClusterId::parse(POOL).is_err());
    }

    #[test]
    fn only_the_resource_group_of_a_provider_id_is_in_lower_case() {
        let tail = "providers/Microsoft.Compute/virtualMachineScaleSets/aks-web-1-vmss/virtualMachines/0";
        assert_eq!(
            provider_id(&format!("/subscriptions/1/resourceGroups/MC_Shop/{tail}")),
            format!("azure:///subscriptions/1/resourceGroups/mc_shop/{tail}")
        );
    }
}
