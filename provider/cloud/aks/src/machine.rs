//! VM sizes. Compute lists those of a region, for a role on the subscription. Without one, a size's name must do.

use std::sync::Arc;

use nodegroup_group::{ErrorKind, Faults, Fresh, Machine, Path, Result, Spec};

use crate::{Aks, id::ClusterId, wire::VmSize};

impl Aks {
    /// Empty if Compute does not tell.
    async fn vm_sizes(&self, spec: &Spec<Self>, location: &str) -> Result<Arc<Vec<VmSize>>> {
        let subscription = ClusterId::parse(&spec.block.cluster)?.subscription;
        let fetch = async {
            match self.api.vm_sizes(&subscription, location).await {
                Err(error) if matches!(error.kind, ErrorKind::Refused | ErrorKind::NotFound) => Ok(Vec::new()),
                other => other,
            }
        };
        self.vm_sizes.get((subscription.clone(), location.into()), Fresh::ANY, fetch).await
    }

    pub(crate) async fn check_vm_size(&self, spec: &Spec<Self>, location: &str, faults: &mut Faults) -> Result<()> {
        let Some(typed) = spec.instance_types.first().filter(|_| faults.knows("instanceTypes")) else { return Ok(()) };
        let (sizes, path) = (self.vm_sizes(spec, location).await?, Path::from("instanceTypes").index(0));
        let find = |name: &str| sizes.iter().find(|size| size.name.eq_ignore_ascii_case(name));
        if !sizes.is_empty() && find(typed).is_none() {
            let advice = match find(&format!("Standard_{typed}")) {
                Some(size) => format!("did you mean {}?", size.name),
                None => format!("`az vm list-skus --location {location}` lists the others"),
            };
            faults.refuse(path, format!("there is no VM size {typed} in {location}; {advice}"));
        }
        Ok(())
    }

    pub(crate) async fn first_machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        let Some(mut machine) = spec.instance_types.first().and_then(|size| describe(size)) else { return Ok(None) };
        let location = &self.cluster_of(spec).await?.location;
        let sizes = self.vm_sizes(spec, location).await?;
        if let Some(size) = sizes.iter().find(|size| size.name.eq_ignore_ascii_case(&machine.name)) {
            machine.name.clone_from(&size.name);
            // The list counts the CPUs that a constrained size has switched off.
            machine.cpus = size.number_of_cores.map_or(machine.cpus, |cores| cores.min(machine.cpus));
            machine.memory = size.memory_in_mb.map_or(machine.memory, |memory| memory * f64::from(1 << 20));
        }
        machine.zones = spec.block.zones.iter().map(|zone| format!("{location}-{zone}")).collect();
        Ok(Some(machine))
    }
}

/// What the name of a VM size tells, as in `Standard_D4ps_v5`: the family, the CPUs, features, and the generation.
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
