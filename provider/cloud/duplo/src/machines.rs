//! What the names of instance types and images tell. DuploCloud has no catalogue to ask.

use crate::block::DuploAmiType;

const CUSTOM: &str = "CUSTOM";

pub const AMI_TYPES: [&str; 7] = [
    "AL2023_x86_64_STANDARD",
    "AL2023_x86_64_NVIDIA",
    "AL2023_ARM_64_STANDARD",
    "AL2_x86_64",
    "AL2_x86_64_GPU",
    "AL2_ARM_64",
    CUSTOM,
];

/// Whether the name has the form of EC2's: a family with its generation, and a size.
pub fn is_instance_type(name: &str) -> bool {
    let name = name.to_ascii_lowercase();
    let Some((family, size)) = name.split_once('.') else {
        return false;
    };
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
    let is_size = ["nano", "micro", "small", "medium", "large"].contains(&size)
        || size.trim_start_matches(|c: char| c.is_ascii_digit()) == "xlarge"
        || size.starts_with("metal") && is_word(size);
    is_size && is_word(family) && family.contains(|c: char| c.is_ascii_digit())
}

/// Graviton families have a `g` after their generation, apart from the first, `a1`. NVIDIA's Grace is Arm too.
pub fn is_arm(instance_type: &str) -> bool {
    let name = instance_type.to_ascii_lowercase();
    let family = name.split('.').next().unwrap_or_default();
    let features = family.trim_start_matches(char::is_alphabetic).trim_start_matches(char::is_numeric);
    family == "a1" || features.starts_with('g') || features.contains("-gb")
}

impl DuploAmiType {
    pub(crate) fn is_custom(&self) -> bool {
        self.0 == CUSTOM
    }

    /// Whether it is what DuploCloud picks for the instance types.
    pub(crate) fn is_default(&self) -> bool {
        self.0.starts_with("AL2023_") && self.0.ends_with("_STANDARD")
    }

    /// Whether it can start on the instance type, as far as its name tells.
    pub(crate) fn fits(&self, instance_type: &str) -> bool {
        !self.0.contains(if is_arm(instance_type) { "x86_64" } else { "ARM_64" })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_family_tells_the_architecture() {
        for name in ["a1.large", "t4g.nano", "c7gn.16xlarge", "g5g.xlarge", "im4gn.large", "p6e-gb200.36xlarge"] {
            assert!(is_instance_type(name) && is_arm(name), "{name}");
        }
        for name in ["g4dn.xlarge", "g6.xlarge", "m7i-flex.large", "trn1.2xlarge", "u-6tb1.metal", "c7i.metal-24xl"] {
            assert!(is_instance_type(name) && !is_arm(name), "{name}");
        }
    }

    #[test]
    fn other_names_are_no_instance_types() {
        for name in ["", "m5", "m5.lareg", "large.m5", "m5.large,m5.xlarge", "e2-medium", "m5.2large"] {
            assert!(!is_instance_type(name), "{name}");
        }
    }
}
