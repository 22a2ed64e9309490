//! The settings with which a kubelet would not start, so that its node would never join.

use std::collections::BTreeMap;

use nodegroup_group::{Faults, Json, Path, TaintEffect, check_kubelet_labels, decode};

use super::kubelet::{EksKubelet, TAINTS};

const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
#[rustfmt::skip]
const SIGNALS: [&str; 8] = [
    "memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
    "containerfs.available", "containerfs.inodesFree", "pid.available",
];
/// The kubelet's own thresholds for removing images.
const IMAGE_GC: (u32, u32) = (80, 85);

impl EksKubelet {
    pub(super) fn check(&self, faults: &mut Faults) {
        let at = |input: &str| Path::from("eks.kubelet").key(input);
        for (names, value) in self.entries() {
            check_words(&at(names.input), &value, faults);
        }
        let maps: [(_, _, &[&str]); 5] = [
            ("kubeReserved", &self.kube_reserved, &RESOURCES),
            ("systemReserved", &self.system_reserved, &RESOURCES),
            ("evictionHard", &self.eviction_hard, &SIGNALS),
            ("evictionSoft", &self.eviction_soft, &SIGNALS),
            ("evictionSoftGracePeriod", &self.eviction_soft_grace_period, &SIGNALS),
        ];
        for (input, map, known) in maps {
            for (key, value) in map.iter().flatten() {
                let amount = if input.starts_with("eviction") { value.trim_end_matches('%') } else { value };
                if !known.contains(&key.as_str()) {
                    faults.refuse_key(at(input).key(key), format!("is not one of {}", known.join(", ")));
                } else if input == "evictionSoftGracePeriod" {
                    if !is_duration(value) {
                        faults.refuse(at(input).key(key), "is not a duration such as 90s or 1m30s");
                    }
                } else if !is_quantity(amount) {
                    faults.refuse(at(input).key(key), "is not a quantity such as 250m or 1Gi");
                }
            }
        }
        if self.container_log_max_size.as_deref().is_some_and(|size| !is_quantity(size)) {
            faults.refuse(at("containerLogMaxSize"), "is not a quantity such as 50Mi");
        }
        let policies: [(_, _, &[&str]); 2] = [
            ("cpuManagerPolicy", &self.cpu_manager_policy, &["none", "static"]),
            (
                "topologyManagerPolicy",
                &self.topology_manager_policy,
                &["none", "best-effort", "restricted", "single-numa-node"],
            ),
        ];
        for (input, policy, known) in policies {
            if policy.as_deref().is_some_and(|policy| !known.contains(&policy)) {
                faults.refuse(at(input), format!("must be one of {}", known.join(", ")));
            }
        }
        for (index, address) in self.cluster_dns.iter().flatten().enumerate() {
            if address.parse::<std::net::IpAddr>().is_err() {
                faults.refuse(at("clusterDns").index(index), "is not an IP address");
            }
        }
        for (index, taint) in self.register_with_taints.iter().flatten().enumerate() {
            if taint
                .rsplit_once(':')
                .is_none_or(|(_, effect)| decode::<TaintEffect>(&effect.into()).is_err() || effect.contains('_'))
            {
                faults.refuse(at(TAINTS.input).index(index), "is not a taint such as tier=web:NoSchedule");
            }
        }
        if let Some(labels) = &self.node_labels {
            check_kubelet_labels(labels, &at("nodeLabels"), faults);
        }
        self.check_pairs(faults);
    }

    fn check_pairs(&self, faults: &mut Faults) {
        let (high, low) = ("eks.kubelet.imageGcHighThresholdPercent", "eks.kubelet.imageGcLowThresholdPercent");
        let least = self.image_gc_low_threshold_percent.unwrap_or(IMAGE_GC.0);
        let most = self.image_gc_high_threshold_percent.unwrap_or(IMAGE_GC.1);
        if least >= most && faults.knows_all(&[high, low]) {
            faults.refuse(low, format!("is {least}, and must be below imageGcHighThresholdPercent, which is {most}"));
        }
        for signal in self.eviction_soft.iter().flat_map(BTreeMap::keys) {
            if self.eviction_soft_grace_period.as_ref().is_none_or(|periods| !periods.contains_key(signal)) {
                faults.refuse(
                    "eks.kubelet.evictionSoftGracePeriod",
                    format!("needs an entry for {signal}, as evictionSoft has one"),
                );
            }
        }
    }
}

fn is_quantity(text: &str) -> bool {
    const UNITS: [&str; 14] = ["", "m", "k", "M", "G", "T", "P", "E", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
    let number = text.trim_end_matches(|c: char| c.is_ascii_alphabetic());
    number.parse::<f64>().is_ok_and(|number| number >= 0.0) && UNITS.contains(&&text[number.len()..])
}

/// As Go reads one: every number has its unit.
fn is_duration(text: &str) -> bool {
    let is_of_number = |c: char| c.is_ascii_digit() || c == '.';
    let mut units = text.split(is_of_number).filter(|unit| !unit.is_empty());
    text == "0"
        || text.starts_with(is_of_number)
            && !text.ends_with(is_of_number)
            && units.all(|unit| ["ns", "us", "ms", "s", "m", "h"].contains(&unit))
}

/// No setting has a use for the characters that would end its word in a command line.
fn check_words(path: &Path, value: &Json, faults: &mut Faults) {
    let is_word = |text: &str| text.chars().all(|c| c.is_ascii_alphanumeric() || "._-/%:=+".contains(c));
    let reason = "may hold only letters, digits and ._-/%:=+";
    match value {
        Json::String(text) if !is_word(text) => faults.refuse(path, reason),
        Json::Array(items) => {
            items.iter().enumerate().for_each(|(index, item)| check_words(&path.index(index), item, faults));
        }
        Json::Object(entries) => {
            for (key, item) in entries {
                if !is_word(key) {
                    faults.refuse_key(path.key(key), reason);
                }
                check_words(&path.key(key), item, faults);
            }
        }
        _ => {}
    }
}
