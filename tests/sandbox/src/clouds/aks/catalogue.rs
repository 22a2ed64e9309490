//! What the region offers: VM sizes, Kubernetes versions and node images.

use serde_json::{Value, json};

use crate::cloud::Machine;

/// Oldest first.
pub const VERSIONS: [&str; 7] = ["1.30.14", "1.31.13", "1.32.9", "1.33.5", "1.34.1", "1.34.2", "1.35.0"];
pub const ZONES: [&str; 3] = ["1", "2", "3"];

pub struct VmSize {
    pub name: &'static str,
    pub machine: Machine,
    /// The room for an ephemeral OS disk.
    pub local_disk_gb: i64,
    pub is_arm: bool,
}

const fn size(name: &'static str, cpus: u32, memory_gib: u32, gpus: u32, local_disk_gb: i64) -> VmSize {
    VmSize { name, machine: Machine { cpus, memory_mib: memory_gib * 1024, gpus }, local_disk_gb, is_arm: false }
}

static VM_SIZES: [VmSize; 15] = [
    size("Standard_B2s", 2, 4, 0, 30),
    size("Standard_DS2_v2", 2, 7, 0, 86),
    size("Standard_D2s_v3", 2, 8, 0, 50),
    size("Standard_D4s_v3", 4, 16, 0, 100),
    size("Standard_D2s_v5", 2, 8, 0, 0),
    size("Standard_D4s_v5", 4, 16, 0, 0),
    size("Standard_D8s_v5", 8, 32, 0, 0),
    size("Standard_D2ds_v5", 2, 8, 0, 75),
    size("Standard_D4ds_v5", 4, 16, 0, 150),
    size("Standard_E4s_v5", 4, 32, 0, 0),
    VmSize { is_arm: true, ..size("Standard_D2ps_v5", 2, 8, 0, 0) },
    VmSize { is_arm: true, ..size("Standard_D4pds_v5", 4, 16, 0, 150) },
    size("Standard_NC6s_v3", 6, 112, 1, 320),
    size("Standard_NC4as_T4_v3", 4, 28, 1, 176),
    size("Standard_NC24ads_A100_v4", 24, 220, 1, 64),
];

pub fn vm_size(name: &str) -> Option<&'static VmSize> {
    VM_SIZES.iter().find(|size| size.name.eq_ignore_ascii_case(name))
}

/// Compute's list, without the fields about disks.
pub fn vm_sizes() -> Value {
    let view = |size: &VmSize| {
        let Machine { cpus, memory_mib, .. } = size.machine;
        json!({"name": size.name, "numberOfCores": cpus, "memoryInMB": memory_mib})
    };
    json!({"value": VM_SIZES.iter().map(view).collect::<Value>()})
}

/// The numbers of a version, which compare as versions do.
pub fn numbers(version: &str) -> Vec<u32> {
    version.split('.').map_while(|number| number.parse().ok()).collect()
}

pub fn minor(version: &str) -> u32 {
    numbers(version).get(1).copied().unwrap_or_default()
}

/// Whether `wanted` is this version, or its first two numbers.
pub fn is_named(version: &str, wanted: &str) -> bool {
    version == wanted || version.rsplit_once('.').is_some_and(|(alias, _)| alias == wanted)
}

/// The newest offered version that `wanted` names.
pub fn offered(wanted: &str) -> Option<&'static str> {
    VERSIONS.into_iter().rfind(|version| is_named(version, wanted))
}

/// The node image of a pool with these properties. `release` counts the images that have been published.
pub fn image(properties: &Value, release: u32) -> String {
    let text = |name: &str| properties[name].as_str().unwrap_or_default();
    let is_arm = vm_size(text("vmSize")).is_some_and(|size| size.is_arm);
    let arm = if is_arm { "arm64" } else { "" };
    let date = format!("202612.{:02}.0", release + 1);
    match text("osSKU") {
        "AzureLinux" | "CBLMariner" if minor(text("currentOrchestratorVersion")) < 32 => {
            format!("AKSAzureLinux-V2gen2{arm}-{date}")
        }
        "Ubuntu" | "Ubuntu2204" => format!("AKSUbuntu-2204gen2{arm}containerd-{date}"),
        sku if sku.starts_with("Ubuntu") => format!("AKSUbuntu-{}gen2{arm}containerd-{date}", &sku[6..]),
        sku if sku.starts_with("Windows") => format!("AKSWindows-{}-containerd-20348.4529.2612{release:02}", &sku[7..]),
        _ => format!("AKSAzureLinux-V3gen2{arm}-{date}"),
    }
}
