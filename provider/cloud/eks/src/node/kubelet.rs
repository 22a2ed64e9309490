//! The kubelet's settings, and their names in a KubeletConfiguration, on Bottlerocket and as flags.

use std::collections::BTreeMap;

use nodegroup_group::{Faults, Json, Path, Taint, TaintEffect, decode, lean};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Settings of the kubelet. Give any others in `userData`.
#[derive(Clone, Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct EksKubelet {
    /// The most pods on a node. More than the instance has addresses for need the VPC CNI's prefix delegation.
    #[schemars(range(min = 1))]
    pub max_pods: Option<u32>,
    /// What is set aside for Kubernetes' daemons, such as `{cpu: "250m", memory: "1Gi"}`.
    pub kube_reserved: Option<BTreeMap<String, String>>,
    /// What is set aside for the operating system.
    pub system_reserved: Option<BTreeMap<String, String>>,
    /// The levels at which pods are evicted at once, such as `{"memory.available": "200Mi"}`.
    pub eviction_hard: Option<BTreeMap<String, String>>,
    /// The levels at which pods are evicted after `evictionSoftGracePeriod`.
    pub eviction_soft: Option<BTreeMap<String, String>>,
    /// How long each signal of `evictionSoft` may last, such as `{"memory.available": "1m30s"}`.
    pub eviction_soft_grace_period: Option<BTreeMap<String, String>>,
    /// The disk usage, in percent, at which unused images are removed.
    #[schemars(range(max = 100))]
    pub image_gc_high_threshold_percent: Option<u32>,
    /// The disk usage, in percent, at which that stops.
    #[schemars(range(max = 100))]
    pub image_gc_low_threshold_percent: Option<u32>,
    /// The size at which a container's log is rotated, such as `50Mi`.
    pub container_log_max_size: Option<String>,
    /// The most log files of one container.
    #[schemars(range(min = 2))]
    pub container_log_max_files: Option<u32>,
    /// `static` gives Guaranteed pods whole CPUs of their own, and `none` does not.
    pub cpu_manager_policy: Option<String>,
    /// `none`, `best-effort`, `restricted` or `single-numa-node`.
    pub topology_manager_policy: Option<String>,
    /// The most processes in one pod.
    pub pod_pids_limit: Option<u32>,
    /// The addresses of the DNS servers that pods use.
    pub cluster_dns: Option<Vec<String>>,
    /// With `imageId`, the labels that a node joins with. Defaults to `labels`.
    pub node_labels: Option<BTreeMap<String, String>>,
    /// With `imageId`, the taints that a node joins with, each as `key=value:Effect`. Defaults to `taints`.
    pub register_with_taints: Option<Vec<String>>,
}

/// The names of one setting.
pub struct Names {
    pub input: &'static str,
    /// `None` if nodeadm is given the flag.
    pub config: Option<&'static str>,
    pub bottlerocket: &'static str,
    pub flag: &'static str,
}

const fn names(input: &'static str, config: &'static str, bottlerocket: &'static str, flag: &'static str) -> Names {
    Names { input, config: Some(config), bottlerocket, flag }
}

/// A setting whose name differs only in its style.
const fn plain(camel_case: &'static str, kebab_case: &'static str) -> Names {
    names(camel_case, camel_case, kebab_case, kebab_case)
}

pub const LABELS: Names = Names { config: None, ..plain("nodeLabels", "node-labels") };
pub const TAINTS: Names =
    Names { input: "registerWithTaints", config: None, bottlerocket: "node-taints", flag: "register-with-taints" };

#[rustfmt::skip]
pub static NAMES: [Names; 16] = [
    plain("maxPods", "max-pods"),
    plain("kubeReserved", "kube-reserved"),
    plain("systemReserved", "system-reserved"),
    plain("evictionHard", "eviction-hard"),
    plain("evictionSoft", "eviction-soft"),
    plain("evictionSoftGracePeriod", "eviction-soft-grace-period"),
    names("imageGcHighThresholdPercent", "imageGCHighThresholdPercent", "image-gc-high-threshold-percent", "image-gc-high-threshold"),
    names("imageGcLowThresholdPercent", "imageGCLowThresholdPercent", "image-gc-low-threshold-percent", "image-gc-low-threshold"),
    plain("containerLogMaxSize", "container-log-max-size"),
    plain("containerLogMaxFiles", "container-log-max-files"),
    plain("cpuManagerPolicy", "cpu-manager-policy"),
    plain("topologyManagerPolicy", "topology-manager-policy"),
    names("podPidsLimit", "podPidsLimit", "pod-pids-limit", "pod-max-pids"),
    names("clusterDns", "clusterDNS", "cluster-dns-ip", "cluster-dns"),
    LABELS,
    TAINTS,
];

const RESOURCES: [&str; 4] = ["cpu", "memory", "ephemeral-storage", "pid"];
#[rustfmt::skip]
const SIGNALS: [&str; 8] = [
    "memory.available", "nodefs.available", "nodefs.inodesFree", "imagefs.available", "imagefs.inodesFree",
    "containerfs.available", "containerfs.inodesFree", "pid.available",
];
/// The kubelet's own thresholds for removing images.
const IMAGE_GC: (u32, u32) = (80, 85);

/// Taints as `--register-with-taints` takes them, in a fixed order.
pub fn taint_flags(taints: &[Taint]) -> Vec<String> {
    let flag = |Taint { key, value, effect }: &Taint| match value.as_deref() {
        None | Some("") => format!("{key}:{effect:?}"),
        Some(value) => format!("{key}={value}:{effect:?}"),
    };
    let mut flags = taints.iter().map(flag).collect::<Vec<_>>();
    flags.sort();
    flags
}

fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), Into::into)
}

impl Names {
    /// The setting as one word of the kubelet's command line.
    pub fn as_flag(&self, value: &Json) -> String {
        let sign = if matches!(self.input, "evictionHard" | "evictionSoft") { '<' } else { '=' };
        let items = match value {
            Json::Object(entries) => entries.iter().map(|(key, value)| format!("{key}{sign}{}", text(value))).collect(),
            Json::Array(items) => items.iter().map(text).collect(),
            other => vec![text(other)],
        };
        format!("--{}={}", self.flag, items.join(","))
    }
}

impl EksKubelet {
    /// The settings that are given.
    pub(super) fn entries(&self) -> Vec<(&'static Names, Json)> {
        let json = lean(self);
        NAMES.iter().filter_map(|names| Some((names, json.get(names.input)?.clone()))).collect()
    }

    /// The reverse of [`Self::entries`]. `None` if a value has the wrong type.
    pub(super) fn from_entries(entries: Vec<(&Names, Json)>) -> Option<Self> {
        decode(&Json::Object(entries.into_iter().map(|(names, value)| (names.input.into(), value)).collect())).ok()
    }

    /// Refuses what would keep the kubelet from starting.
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
                if !known.contains(&key.as_str()) {
                    faults.refuse_key(at(input).key(key), format!("is not one of {}", known.join(", ")));
                } else if input != "evictionSoftGracePeriod" && !is_quantity(value.trim_end_matches('%')) {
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
