//! The node type and its root disk, held against the zone's catalogue.

use std::collections::BTreeMap;

use nodegroup_group::{Faults, Path, Spec};

use crate::{
    Scaleway, align,
    block::ScalewayVolumeType::{self, Block5k, Local, Retired},
    wire::{BYTES_PER_GB, NodeType},
};

/// The node type of machines that join a multicloud cluster from elsewhere.
pub const EXTERNAL: &str = "external";
pub const SMALLEST_DISK_GB: u32 = 20;
pub const LARGEST_DISK_GB: u32 = 10_000;
/// The types that Kapsule is known to refuse have this much memory or less.
const TOO_LITTLE_MEMORY: u64 = 2 << 30;
const MOST_SUGGESTIONS: usize = 8;

impl NodeType {
    fn local_disk_gb(&self) -> u32 {
        let bytes = self.volumes_constraint.as_ref().and_then(|limits| limits.max_size).unwrap_or_default();
        u32::try_from(bytes / BYTES_PER_GB).unwrap_or(u32::MAX)
    }

    fn flaw(&self) -> Option<&'static str> {
        if self.ram.is_some_and(|ram| ram <= TOO_LITTLE_MEMORY) {
            return Some("has too little memory for Kubernetes");
        }
        (self.end_of_service == Some(true)).then_some("has reached its end of service")
    }
}

/// The catalogue's entry, if a pool can have it. Messages keep the user's spelling, so that a secret is masked.
pub fn find<'a>(
    catalogue: &'a BTreeMap<String, NodeType>,
    typed: &str,
    zone: &str,
    faults: &mut Faults,
) -> Option<&'a NodeType> {
    let name = align::node_type(typed);
    let reason = match catalogue.get(&name) {
        None => format!("there is no node type {typed} in {zone}"),
        Some(kind) => match kind.flaw() {
            None => return Some(kind),
            Some(flaw) => format!("{typed} {flaw}"),
        },
    };
    let usable = catalogue.iter().filter(|(_, kind)| kind.flaw().is_none()).map(|(other, _)| other.as_str());
    let family = usable.filter(|other| other.split('-').next() == name.split('-').next()).take(MOST_SUGGESTIONS);
    let advice = match family.collect::<Vec<_>>().join(", ") {
        family if family.is_empty() => format!("`scw instance server-type list zone={zone}` lists the others"),
        family => format!("its family has {family}"),
    };
    faults.refuse(Path::from("instanceTypes").index(0), format!("{reason}; {advice}"));
    None
}

/// Settles the type and the size of the root disk. `inherited` is the type of the predecessor's.
pub fn choose_disk(
    spec: &mut Spec<Scaleway>,
    kind: &NodeType,
    inherited: Option<ScalewayVolumeType>,
    faults: &mut Faults,
) {
    let local = kind.local_disk_gb();
    let fits_locally = spec.disk_size_gb.unwrap_or(SMALLEST_DISK_GB) <= local;
    let volume = spec.block.root_volume_type.unwrap_or(match inherited {
        None | Some(Local) if fits_locally => Local,
        None | Some(Local | Retired) => Block5k,
        Some(block_storage) => block_storage,
    });
    match volume {
        Retired => faults.refuse("scaleway.rootVolumeType", "b_ssd is retired; use sbs_5k or sbs_15k"),
        Local if local < SMALLEST_DISK_GB => {
            faults
                .refuse("scaleway.rootVolumeType", "the node type has no local disk for l_ssd; use sbs_5k or sbs_15k");
        }
        Local if !fits_locally => faults.refuse(
            "diskSizeGb",
            format!("the node type's local disk holds {local} GB; lower it, or set scaleway.rootVolumeType to sbs_5k"),
        ),
        _ if spec.block.root_volume_type.is_none() && inherited.is_some_and(|inherited| inherited != volume) => {
            faults
                .warn("scaleway.rootVolumeType", "the successor gets sbs_5k, as it cannot have its predecessor's type");
        }
        _ => {}
    }
    spec.block.root_volume_type = Some(volume);
    spec.disk_size_gb.get_or_insert(if volume == Local { local } else { SMALLEST_DISK_GB });
}

/// External machines come with their own disks.
pub fn check_external(spec: &Spec<Scaleway>, is_multicloud: bool, faults: &mut Faults) {
    if !is_multicloud {
        faults.refuse("instanceTypes", "external needs a multicloud cluster; choose a node type such as PRO2-XXS");
    }
    let disk = [
        ("diskSizeGb", spec.disk_size_gb.is_some()),
        ("scaleway.rootVolumeType", spec.block.root_volume_type.is_some()),
    ];
    for (path, _) in disk.into_iter().filter(|(_, is_given)| *is_given) {
        faults.refuse(path, "means nothing for external nodes; remove it");
    }
}
