//! What a drain needs to know from Azure.

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Access, Error, Machine, Result, Spec};

use crate::{Aks, id::ClusterId, wire::Credentials};

impl Aks {
    /// With Entra ID the kubeconfig runs `kubelogin`. We get the token that it would get, and run nothing.
    pub(crate) async fn cluster_access(&self, spec: &Spec<Self>) -> Result<Access> {
        let credentials: Credentials = self.api.user_credentials(&ClusterId::parse(&spec.block.cluster)?).await?;
        let text = credentials.kubeconfigs.first().and_then(|file| BASE64_STANDARD.decode(&file.value).ok());
        let text = text.and_then(|text| String::from_utf8(text).ok());
        let text = text.ok_or_else(|| Error::refused("AKS's answer holds no kubeconfig that can be read"))?;
        let token = match Access::token_in(&text)? {
            Some(token) => token,
            None if self.cluster_of(spec).await?.has_entra_id => self.api.azure.kubernetes_token().await?.secret,
            None => return Err(Error::refused("the cluster has no Entra ID, and its kubeconfig has no token")),
        };
        Ok(Access::from_kubeconfig(&text, token)?)
    }

    pub(crate) async fn first_machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        let Some(machine) = spec.instance_types.first().and_then(|size| describe(size)) else { return Ok(None) };
        let location = self.cluster_of(spec).await?.location.to_lowercase().replace(' ', "");
        Ok(Some(Machine {
            zones: spec.block.zones.iter().map(|zone| format!("{location}-{zone}")).collect(),
            ..machine
        }))
    }
}

/// What the name of a VM size tells, as in `Standard_D4ps_v5`: the family, the CPUs, features, and the generation.
/// Its memory is only in Compute's catalogue, which takes a permission on the subscription.
fn describe(size: &str) -> Option<Machine> {
    let name = size.to_ascii_lowercase();
    let (kind, rest) = name.strip_prefix("standard_").map(|name| name.split_once('_').unwrap_or((name, "")))?;
    let (family, numbers) = kind.split_at(kind.find(|c: char| c.is_ascii_digit())?);
    let features = numbers.trim_start_matches(|c: char| c.is_ascii_digit() || c == '-');
    // `E8-4s` has 4 of its 8 CPUs. Before the third generation the number was not always that of the CPUs.
    let cpus = numbers.strip_suffix(features)?.rsplit('-').next()?.parse::<f64>().ok()?;
    let generation = rest.rsplit_once('v').and_then(|(_, number)| number.parse::<u32>().ok()).unwrap_or(1);
    Some(Machine {
        name: size.into(),
        is_arm: features.contains('p'),
        cpus: if generation >= 3 { cpus } else { f64::INFINITY },
        memory: f64::INFINITY,
        has_gpus: family.starts_with('n'),
        zones: Vec::new(),
    })
}

#[cfg(test)]
mod tests {
    use super::describe;

    #[test]
    fn a_size_tells_its_cpus_architecture_and_gpus() {
        let told = |size| describe(size).map(|machine| (machine.cpus, machine.is_arm, machine.has_gpus));
        assert_eq!(told("Standard_D4s_v5"), Some((4.0, false, false)));
        assert_eq!(told("standard_d16pds_v6"), Some((16.0, true, false)));
        assert_eq!(told("Standard_E8-4ds_v5"), Some((4.0, false, false)));
        assert_eq!(told("Standard_NC24ads_A100_v4"), Some((24.0, false, true)));
        assert_eq!(told("Standard_DS3_v2"), Some((f64::INFINITY, false, false)));
        assert_eq!(told("m5.large"), None);
    }
}
