//! EBS volumes: the inputs, their devices, and what EC2 would refuse only when it launches an instance.

use std::ops::RangeInclusive;

use nodegroup_group::{Faults, Path, mark};
use schemars::{JsonSchema, Schema};
use serde::{Deserialize, Serialize};

use super::Family;

pub const DEFAULT_TYPE: &str = "gp3";
const TYPES: [&str; 7] = [DEFAULT_TYPE, "gp2", "io1", "io2", "st1", "sc1", "standard"];
/// What a gp3 volume of any size has.
const GP3_IOPS: u32 = 3000;
const GP3_THROUGHPUT: RangeInclusive<u32> = 125..=2000;
const IOPS_PER_MIB: u32 = 4;

/// The names that AMIs give their root device.
pub const ROOT_DEVICES: [&str; 2] = ["/dev/xvda", "/dev/sda1"];
pub const BOTTLEROCKET_OS: &str = "/dev/xvda";
pub const BOTTLEROCKET_DATA: &str = "/dev/xvdb";

/// The disk that holds a node's images and pods.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksRootVolume {
    /// The volume's type. Defaults to `gp3`.
    #[serde(rename = "type")]
    pub kind: Option<EksVolumeType>,
    /// Its operations per second: optional for `gp3`, and required for `io1` and `io2`.
    pub iops: Option<u32>,
    /// Its MiB per second, for `gp3`.
    pub throughput: Option<u32>,
    /// Whether it is encrypted. Defaults to true.
    pub encrypted: Option<bool>,
    /// The KMS key, in place of the account's default for EBS. Its policy must let the role
    /// `AWSServiceRoleForAutoScaling` use it and create grants.
    #[schemars(transform = mark::id)]
    pub kms_key_id: Option<String>,
}

/// A further EBS volume of each node.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksVolume {
    /// The device, such as `/dev/xvdf`.
    pub device_name: String,
    /// Its size in GiB. Defaults to the snapshot's.
    pub size_gb: Option<u32>,
    /// The snapshot that it starts from.
    #[schemars(transform = mark::id)]
    pub snapshot_id: Option<String>,
    #[serde(flatten)]
    pub disk: EksRootVolume,
}

/// A type of EBS volume. Types that AWS adds later are accepted as text.
#[derive(Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
#[schemars(transform = |schema: &mut Schema| mark::known_values(schema, &TYPES))]
pub struct EksVolumeType(pub String);

/// The device that `diskSizeGb` and `rootVolume` mean. `image_root` is the root device of a custom AMI.
pub fn main_device(family: Family, image_root: Option<&str>) -> &str {
    match (family, image_root) {
        (Family::Bottlerocket, _) => BOTTLEROCKET_DATA,
        (_, Some(root)) => root,
        (Family::Windows, None) => "/dev/sda1",
        (_, None) => "/dev/xvda",
    }
}

struct Limits {
    gib: RangeInclusive<u32>,
    /// The range, and the most for each GiB.
    iops: Option<(RangeInclusive<u32>, u32)>,
}

fn limits(kind: &str) -> Option<Limits> {
    Some(match kind {
        "gp3" => Limits { gib: 1..=65_536, iops: Some((GP3_IOPS..=80_000, 500)) },
        "io1" => Limits { gib: 4..=16_384, iops: Some((100..=64_000, 50)) },
        "io2" => Limits { gib: 4..=65_536, iops: Some((100..=256_000, 1000)) },
        "gp2" => Limits { gib: 1..=16_384, iops: None },
        "st1" | "sc1" => Limits { gib: 125..=16_384, iops: None },
        "standard" => Limits { gib: 1..=1024, iops: None },
        _ => return None,
    })
}

fn span(range: &RangeInclusive<u32>) -> String {
    format!("from {} to {}", range.start(), range.end())
}

impl EksRootVolume {
    pub(super) fn fill(&mut self) {
        self.kind.get_or_insert_with(|| EksVolumeType(DEFAULT_TYPE.into()));
        self.encrypted.get_or_insert(true);
    }

    pub(super) fn kind(&self) -> &str {
        self.kind.as_ref().map_or(DEFAULT_TYPE, |kind| &kind.0)
    }

    /// Bottlerocket's OS volume beside this data volume.
    pub(super) fn os_volume(&self) -> EksVolume {
        let mut disk = Self { encrypted: self.encrypted, kms_key_id: self.kms_key_id.clone(), ..Self::default() };
        disk.fill();
        EksVolume { device_name: BOTTLEROCKET_OS.into(), disk, ..EksVolume::default() }
    }

    /// The rules that hold at any size.
    pub(super) fn check(&self, path: &Path, faults: &mut Faults) {
        if self.encrypted == Some(false) && self.kms_key_id.is_some() && faults.knows(path.key("encrypted")) {
            faults.refuse(path.key("kmsKeyId"), "cannot be set for a volume that is not encrypted; keep one");
        }
        let kind = self.kind();
        let Some(limits) = limits(kind).filter(|_| faults.knows(path.key("type"))) else { return };
        match (limits.iops, self.iops) {
            (None, Some(_)) => {
                faults.refuse(path.key("iops"), format!("cannot be set for {kind}; remove it, or use gp3, io1 or io2"));
            }
            (Some((range, _)), Some(iops)) if !range.contains(&iops) => {
                faults.refuse(path.key("iops"), format!("must be {} for {kind}", span(&range)));
            }
            (Some((range, _)), None) if kind != "gp3" => {
                faults.refuse(path.key("iops"), format!("is required for {kind}; give a number {}", span(&range)));
            }
            _ => {}
        }
        let Some(throughput) = self.throughput else { return };
        let (needed, path_of_iops) = (throughput.saturating_mul(IOPS_PER_MIB), path.key("iops"));
        if kind != "gp3" {
            faults.refuse(path.key("throughput"), format!("cannot be set for {kind}; remove it, or use gp3"));
        } else if !GP3_THROUGHPUT.contains(&throughput) {
            faults.refuse(path.key("throughput"), format!("must be {} MiB/s", span(&GP3_THROUGHPUT)));
        } else if needed > self.iops.unwrap_or(GP3_IOPS) && faults.knows(&path_of_iops) {
            faults.refuse(
                path.key("throughput"),
                format!("needs at least {needed} IOPS; lower it, or raise {path_of_iops}"),
            );
        }
    }

    /// The rules that depend on the size, which the input at `size_path` decides.
    pub(super) fn check_size(&self, path: &Path, size_path: &Path, gib: u32, faults: &mut Faults) {
        let kind = self.kind();
        let Some(limits) = limits(kind).filter(|_| faults.knows(path.key("type")) && faults.knows(size_path)) else {
            return;
        };
        if !limits.gib.contains(&gib) {
            faults.refuse(size_path, format!("must be {} for {kind}", span(&limits.gib)));
        } else if let Some(((range, per_gib), iops)) = limits.iops.zip(self.iops)
            && iops > (gib * per_gib).max(*range.start())
        {
            let least = iops.div_ceil(per_gib);
            faults.refuse(
                path.key("iops"),
                format!("{kind} gives at most {per_gib} for each of the {gib} GiB; lower it, or raise {size_path} to {least}"),
            );
        }
    }
}

/// Checks `eks.volumes`, as far as the image does not matter.
pub fn check(volumes: &[EksVolume], faults: &mut Faults) {
    for (index, volume) in volumes.iter().enumerate() {
        let path = Path::from("eks.volumes").index(index);
        let (device, name) = (path.key("deviceName"), volume.device_name.as_str());
        let letters = name.strip_prefix("/dev/").unwrap_or(name);
        if !(letters.starts_with("xvd") || letters.starts_with("sd")) {
            faults.refuse(device, "is not a device that EC2 attaches volumes to; use one such as /dev/xvdf");
        } else if ROOT_DEVICES.contains(&name) {
            faults.refuse(device, "is a root device; set diskSizeGb and eks.rootVolume instead");
        } else if volumes[..index].iter().any(|earlier| earlier.device_name == name) {
            faults.refuse(device, "is given twice; choose another device");
        }
        volume.disk.check(&path, faults);
        match volume.size_gb {
            Some(gib) => volume.disk.check_size(&path, &path.key("sizeGb"), gib, faults),
            None if volume.snapshot_id.is_none() => {
                faults.refuse(path.key("sizeGb"), "is required, unless snapshotId is given");
            }
            None => {}
        }
    }
}
