//! The kubelet's settings, and their names in a KubeletConfiguration, on Bottlerocket and as flags.

use std::collections::BTreeMap;

use nodegroup_group::{Json, Taint, decode, lean};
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
}
