//! What Scaleway offers: zones, Kubernetes versions and node types.

use serde_json::{Map, Value, json};

use crate::cloud::Machine;

pub const GB: u64 = 1_000_000_000;

/// Each region, with its number of zones.
const REGIONS: [(&str, u8); 4] = [("fr-par", 3), ("nl-ams", 3), ("pl-waw", 3), ("it-mil", 1)];

pub fn is_region(name: &str) -> bool {
    REGIONS.iter().any(|(region, _)| *region == name)
}

/// `None` if there is no such zone.
pub fn region_of(zone: &str) -> Option<&'static str> {
    let has_zone = |(region, zones): &(&str, u8)| (1..=*zones).any(|number| format!("{region}-{number}") == zone);
    REGIONS.into_iter().find(has_zone).map(|(region, _)| region)
}

/// Newest first, each with the days of its release, its deprecation and its end.
pub const VERSIONS: [(&str, [&str; 3]); 4] = [
    ("1.36.1", ["2026-07-07", "2027-07-07", "2027-09-07"]),
    ("1.35.3", ["2026-01-19", "2027-01-19", "2027-03-19"]),
    ("1.34.6", ["2025-09-29", "2026-09-29", "2026-11-29"]),
    ("1.33.10", ["2025-09-04", "2026-09-04", "2026-11-04"]),
];

pub const KUBELET_ARGS: [(&str, &str); 16] = [
    ("containerLogMaxFiles", "uint16"),
    ("containerLogMaxSize", "quantity"),
    ("cpuCFSQuota", "bool"),
    ("cpuCFSQuotaPeriod", "duration"),
    ("cpuManagerPolicy", "enum:none|static"),
    ("cpuManagerPolicyOptions", "map[string]string"),
    ("enableDebuggingHandlers", "bool"),
    ("evictionHard", "map[string]string"),
    ("evictionMinimumReclaim", "map[string]string"),
    ("imageGCHighThresholdPercent", "uint32"),
    ("imageGCLowThresholdPercent", "uint32"),
    ("maxParallelImagePulls", "int32"),
    ("maxPods", "uint16"),
    ("registryBurst", "int32"),
    ("registryPullQPS", "int32"),
    ("serializeImagePulls", "bool"),
];

pub fn versions(region: &str) -> impl Iterator<Item = Value> {
    VERSIONS.into_iter().map(move |(name, days)| {
        let [released, deprecated, ended] = days.map(|day| format!("{day}T00:00:00Z"));
        json!({
            "region": region,
            "name": name,
            "label": format!("Kubernetes {name}"),
            "available_cnis": ["cilium", "cilium_native", "calico", "kilo", "none"],
            "available_container_runtimes": ["containerd"],
            "available_feature_gates":
                ["HPAScaleToZero", "CPUManagerPolicyAlphaOptions", "ImageVolume", "MutatingAdmissionPolicy"],
            "available_admission_plugins": ["AlwaysPullImages", "PodNodeSelector", "PodTolerationRestriction"],
            "available_kubelet_args": KUBELET_ARGS.into_iter().collect::<Value>(),
            "released_at": released,
            "deprecated_at": deprecated,
            "end_of_life_at": ended,
        })
    })
}

#[derive(Clone, Copy)]
pub struct NodeType {
    pub name: &'static str,
    pub is_arm: bool,
    cpus: u32,
    pub memory_gib: u32,
    gpus: u32,
    /// 0 if it has no local disk.
    pub local_disk_gb: u64,
    hourly_price: f64,
    pub end_of_service: bool,
}

impl NodeType {
    pub fn machine(self) -> Machine {
        Machine { cpus: self.cpus, memory_mib: self.memory_gib * 1024, gpus: self.gpus }
    }
}

const fn x86(name: &'static str, cpus: u32, memory_gib: u32, local_disk_gb: u64, hourly_price: f64) -> NodeType {
    NodeType { name, is_arm: false, cpus, memory_gib, gpus: 0, local_disk_gb, hourly_price, end_of_service: false }
}

const NODE_TYPES: [NodeType; 14] = [
    NodeType { is_arm: true, ..x86("BASIC2-A2C-4G", 2, 4, 0, 0.023) },
    x86("DEV1-L", 4, 8, 80, 0.04284),
    x86("DEV1-M", 3, 4, 40, 0.020196),
    x86("DEV1-S", 2, 2, 20, 0.008976),
    x86("GP1-XS", 4, 16, 150, 0.09282),
    NodeType { gpus: 1, ..x86("L4-1-24G", 8, 48, 0, 0.7875) },
    x86("PLAY2-NANO", 2, 4, 0, 0.02754),
    x86("PLAY2-PICO", 1, 2, 0, 0.01428),
    x86("POP2-2C-8G", 2, 8, 0, 0.0735),
    x86("PRO2-S", 8, 32, 0, 0.22338),
    x86("PRO2-XS", 4, 16, 0, 0.1122),
    x86("PRO2-XXS", 2, 8, 0, 0.0561),
    x86("STARDUST1-S", 1, 1, 10, 0.0006),
    NodeType { end_of_service: true, ..x86("START1-M", 4, 4, 100, 0.0194) },
];

/// Zones differ in what they have: here, a third zone has no GPUs.
pub fn node_types(zone: &str) -> impl Iterator<Item = NodeType> {
    NODE_TYPES.into_iter().filter(move |kind| kind.gpus == 0 || !zone.ends_with("-3"))
}

pub fn node_type(zone: &str, spelling: &str) -> Option<NodeType> {
    let name = spelling.to_uppercase().replace('_', "-");
    node_types(zone).find(|kind| kind.name == name)
}

/// The `servers` of the Instance API's list.
pub fn servers(types: Vec<NodeType>) -> Map<String, Value> {
    let server = |kind: NodeType| {
        json!({
            "arch": if kind.is_arm { "arm64" } else { "x86_64" },
            "ncpus": kind.cpus,
            "ram": u64::from(kind.memory_gib) << 30,
            "gpu": kind.gpus,
            "volumes_constraint": {"min_size": 0, "max_size": kind.local_disk_gb * GB},
            "hourly_price": kind.hourly_price,
            "end_of_service": kind.end_of_service,
        })
    };
    types.into_iter().map(|kind| (kind.name.to_owned(), server(kind))).collect()
}
