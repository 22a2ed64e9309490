//! What a change of each input does on GKE.

use std::sync::LazyLock;

use nodegroup_group::{Compare, Field, Json, Path, Table};
use nodegroup_plugin::Segment;

use crate::{codec, defaults, scopes};

/// The update requests, in order. Inputs share one only where GKE is known to take them together.
///
/// The autoscaler is set before the size, or it could undo that. Rolls come last, so that they run under the new size
/// and upgrade settings; among them, what others may need comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Call {
    Autoscaling,
    /// Whatever shared a request with the zones would reach only new nodes.
    Locations,
    Size,
    Management,
    UpgradeSettings,
    DrainConfig,
    MaintenancePolicy,
    Labels,
    Taints,
    TaintConfig,
    NetworkTags,
    ResourceManagerTags,
    ConsolidationDelay,
    /// The version, the image and the resource labels.
    Software,
    /// The machine type, the boot disk and its storage pools.
    Machine,
    /// The kubelet and Linux.
    System,
    Containerd,
    ImageStreaming,
    Gvnic,
    FastSocket,
    Bandwidth,
    PrivateNodes,
    Datapath,
    ConfidentialNodes,
    WorkloadMetadata,
    Logging,
    Windows,
    Accelerators,
    FlexStart,
    MaxRunDuration,
}

pub static TABLE: LazyLock<Table<Call>> = LazyLock::new(|| {
    let rows = [portable(), pool(), network(), node_in_place(), node_fixed()].concat();
    let rows = rows.into_iter().map(|row| row.keeps_undeclared(is_kept_undeclared));
    // A pool shows the values of a roll that failed.
    Table::new(rows.map(|row| if row.rolls() { row.shown_early() } else { row }))
});

/// What Google's own tools set on a pool: its feature switches, and words that are newer than this provider.
fn is_kept_undeclared(path: &Path, value: &Json) -> bool {
    match path.segments() {
        [Segment::Key(block), Segment::Key(field)] if block == "gke" && field == "autoprovisioned" => true,
        [Segment::Key(map), Segment::Key(key)] if map == "labels" => {
            key.starts_with("cloud.google.com/") && key != "cloud.google.com/compute-class"
        }
        _ => codec::is_unlisted_word(path, value),
    }
}

fn portable() -> Vec<Field<Call>> {
    vec![
        Field::roll("instanceTypes", Call::Machine)
            .or([defaults::MACHINE_TYPE])
            .compare(Compare::Loose)
            .note("Replaces if either type comes with GPUs or local SSDs, unless both are G2 with one GPU."),
        Field::live("desiredSize", Call::Size).note("A fixed total must be a multiple of the number of zones."),
        Field::live("minSize", Call::Autoscaling),
        Field::live("maxSize", Call::Autoscaling),
        Field::live("autoscaling", Call::Autoscaling),
        Field::roll("diskSizeGb", Call::Machine).or(defaults::DISK_SIZE_GB),
        Field::replace("capacityType").or("ON_DEMAND"),
        Field::live("labels", Call::Labels),
        Field::live("taints", Call::Taints).repeated_in("gke.effectiveTaints"),
        Field::roll("tags", Call::Software).note("Keys that start with `goog-gke` are GKE's, and ignored."),
        Field::roll("version", Call::Software).stays().compare(Compare::Version),
        Field::live("autoRepair", Call::Management).or(true),
        Field::live("upgrade.maxUnavailable", Call::UpgradeSettings).or(0),
        Field::refused("upgrade.maxUnavailablePercentage", "Give a number of nodes in `upgrade.maxUnavailable`."),
        Field::live("upgrade.maxSurge", Call::UpgradeSettings).or(defaults::MAX_SURGE),
        Field::setting("upgrade.force"),
    ]
}

fn pool() -> Vec<Field<Call>> {
    vec![
        Field::replace("gke.cluster"),
        Field::replace("gke.project").stays(),
        Field::replace("gke.location").stays(),
        Field::live("gke.nodeLocations", Call::Locations)
            .changes_spread()
            .stays()
            .compare(Compare::Set)
            .note("A change that takes nodes from a zone replaces the group under upgrade.strategy REPLACE."),
        Field::live("gke.sizesPerZone", Call::Autoscaling).changes_spread().or(false),
        Field::live("gke.locationPolicy", Call::Autoscaling).server_filled(),
        Field::live("gke.autoprovisioned", Call::Autoscaling).server_filled(),
        Field::live("gke.autoUpgrade", Call::Management).or(true),
        Field::replace("gke.maxPodsPerNode").stays(),
        Field::live("gke.upgradeStrategy", Call::UpgradeSettings).or("SURGE"),
        Field::live("gke.blueGreenSettings", Call::UpgradeSettings).server_filled(),
        Field::replace("gke.placementPolicy").server_filled(),
        Field::replace("gke.queuedProvisioning").server_filled(),
        Field::replace("gke.bestEffortProvisioning").server_filled(),
        Field::live("gke.nodeDrainConfig", Call::DrainConfig).server_filled(),
        Field::live("gke.maintenancePolicy", Call::MaintenancePolicy).server_filled(),
    ]
}

fn network() -> Vec<Field<Call>> {
    let at = |field: &str| format!("gke.networkConfig.{field}");
    vec![
        Field::replace("gke.networkConfig").server_filled(),
        Field::replace(&at("network")).stays(),
        Field::replace(&at("subnetwork")).stays(),
        Field::replace(&at("createPodRange")).write_only().stays(),
        Field::replace(&at("podRange")).stays(),
        Field::replace(&at("podIpv4CidrBlock")).stays(),
        Field::roll(&at("networkPerformanceConfig"), Call::Bandwidth).server_filled(),
        Field::roll(&at("enablePrivateNodes"), Call::PrivateNodes).stays(),
        Field::roll(&at("datapathProvider"), Call::Datapath).stays(),
    ]
}

fn node(field: &str) -> String {
    format!("gke.nodeConfig.{field}")
}

/// The parts of NodeConfig that an update request can change.
fn node_in_place() -> Vec<Field<Call>> {
    let live = |field, call| Field::live(&node(field), call);
    let roll = |field, call| Field::roll(&node(field), call);
    vec![
        live("tags", Call::NetworkTags).compare(Compare::Set),
        live("resourceManagerTags", Call::ResourceManagerTags),
        live("taintConfig", Call::TaintConfig),
        live("taintConfig.architectureTaintBehavior", Call::TaintConfig).or("ARM"),
        live("consolidationDelay", Call::ConsolidationDelay).or("0s"),
        roll("imageType", Call::Software).or(defaults::IMAGE_TYPE).compare(Compare::Loose),
        roll("nodeImageConfig", Call::Software).server_filled(),
        roll("diskType", Call::Machine).server_filled(),
        roll("bootDisk", Call::Machine).stays(),
        roll("storagePools", Call::Machine).compare(Compare::Set).note("Removing all of them replaces."),
        roll("kubeletConfig", Call::System).server_filled(),
        roll("kubeletConfig.allowedUnsafeSysctls", Call::System).compare(Compare::Set),
        roll("kubeletConfig.cpuCfsQuota", Call::System).or(true),
        roll("kubeletConfig.cpuManagerPolicy", Call::System).or("none"),
        roll("kubeletConfig.insecureKubeletReadonlyPortEnabled", Call::System).server_filled().compare(Compare::Stated),
        roll("linuxNodeConfig", Call::System).server_filled(),
        roll("containerdConfig", Call::Containerd).server_filled(),
        roll("gcfsConfig", Call::ImageStreaming).server_filled(),
        roll("gvnic", Call::Gvnic).server_filled(),
        roll("fastSocket", Call::FastSocket).server_filled(),
        roll("confidentialNodes", Call::ConfidentialNodes).server_filled(),
        roll("workloadMetadataConfig", Call::WorkloadMetadata).stays(),
        roll("loggingConfig", Call::Logging).server_filled(),
        roll("windowsNodeConfig", Call::Windows).server_filled(),
        roll("accelerators", Call::Accelerators).server_filled().note("Replaces if more than the driver changes."),
        roll("flexStart", Call::FlexStart).server_filled(),
        roll("maxRunDuration", Call::MaxRunDuration).server_filled().note("Removing it replaces."),
    ]
}

/// The rest of NodeConfig. A row of its own gives a default, so that spelling that out replaces nothing.
fn node_fixed() -> Vec<Field<Call>> {
    let replace = |field| Field::replace(&node(field));
    vec![
        Field::replace("gke.nodeConfig").server_filled(),
        replace("hostMaintenancePolicy.maintenanceInterval").or("AS_NEEDED"),
        replace("localSsdEncryptionMode").or("STANDARD_ENCRYPTION"),
        replace("metadata.disable-legacy-endpoints").or("true").compare(Compare::Loose),
        replace("minCpuPlatform").or("automatic").compare(Compare::Loose),
        replace("oauthScopes").or(scopes::default()).compare(Compare::Set),
        replace("reservationAffinity.consumeReservationType").or("ANY_RESERVATION"),
        replace("reservationAffinity.values").compare(Compare::Set),
        replace("serviceAccount").or("default").compare(Compare::Loose),
        replace("shieldedInstanceConfig.enableIntegrityMonitoring").or(true),
        replace("soleTenantConfig.nodeAffinities").compare(Compare::Set),
    ]
}
