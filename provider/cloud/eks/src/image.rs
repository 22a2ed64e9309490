//! Which machine image fits which instance types.

use std::fmt;

use nodegroup_group::Version;

/// The AMI type of a group whose launch template names the AMI.
pub const CUSTOM: &str = "CUSTOM";

pub const AMI_TYPES: [&str; 23] = [
    "AL2023_x86_64_STANDARD",
    "AL2023_x86_64_NVIDIA",
    "AL2023_x86_64_NEURON",
    "AL2023_ARM_64_STANDARD",
    "AL2023_ARM_64_NVIDIA",
    "AL2_x86_64",
    "AL2_x86_64_GPU",
    "AL2_ARM_64",
    "BOTTLEROCKET_x86_64",
    "BOTTLEROCKET_x86_64_FIPS",
    "BOTTLEROCKET_x86_64_NVIDIA",
    "BOTTLEROCKET_x86_64_NVIDIA_FIPS",
    "BOTTLEROCKET_ARM_64",
    "BOTTLEROCKET_ARM_64_FIPS",
    "BOTTLEROCKET_ARM_64_NVIDIA",
    "BOTTLEROCKET_ARM_64_NVIDIA_FIPS",
    "WINDOWS_CORE_2019_x86_64",
    "WINDOWS_FULL_2019_x86_64",
    "WINDOWS_CORE_2022_x86_64",
    "WINDOWS_FULL_2022_x86_64",
    "WINDOWS_CORE_2025_x86_64",
    "WINDOWS_FULL_2025_x86_64",
    CUSTOM,
];

/// The last Kubernetes version with Amazon Linux 2 images.
pub const LAST_AL2_VERSION: &str = "1.32";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Architecture {
    X86,
    Arm,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Accelerator {
    None,
    Nvidia,
    Neuron,
}

/// What an image must support for an instance type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Hardware {
    pub architecture: Architecture,
    pub accelerator: Accelerator,
}

impl Hardware {
    /// What an AMI type is built for, if its name tells.
    pub fn of_image(ami_type: &str) -> Option<Self> {
        let architecture = [("x86_64", Architecture::X86), ("ARM_64", Architecture::Arm)];
        let accelerator =
            [("NVIDIA", Accelerator::Nvidia), ("GPU", Accelerator::Nvidia), ("NEURON", Accelerator::Neuron)];
        Some(Self {
            architecture: architecture.into_iter().find(|(word, _)| ami_type.contains(word))?.1,
            accelerator: accelerator
                .into_iter()
                .find(|(word, _)| ami_type.contains(word))
                .map_or(Accelerator::None, |found| found.1),
        })
    }

    pub fn default_image(self) -> String {
        let flavour = match self.accelerator {
            Accelerator::None => "STANDARD",
            Accelerator::Nvidia => "NVIDIA",
            Accelerator::Neuron => "NEURON",
        };
        format!("AL2023_{}_{flavour}", self.architecture)
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(if *self == Self::Arm { "ARM_64" } else { "x86_64" })
    }
}

/// Whether AWS publishes this AMI type for this Kubernetes version.
pub fn exists_for(ami_type: &str, version: &str) -> bool {
    !(ami_type.starts_with("AL2_") && Version::is_later(version, LAST_AL2_VERSION))
}

pub fn default_disk_size(ami_type: Option<&str>) -> u32 {
    if ami_type.is_some_and(|ami_type| ami_type.starts_with("WINDOWS")) { 50 } else { 20 }
}

/// The `1.33` of Amazon Linux's `1.33.3-20250819`. Bottlerocket's releases end in a hash and carry the OS version.
pub fn version_of_release(release: &str) -> Option<String> {
    let (version, date) = release.split_once('-')?;
    let is_date = date.len() == 8 && date.starts_with("20") && date.chars().all(|c| c.is_ascii_digit());
    Some(version.rsplit_once('.').filter(|_| is_date)?.0.into())
}
