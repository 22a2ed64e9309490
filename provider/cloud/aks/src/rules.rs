//! What AKS refuses, as far as that can be told off the network.

use std::collections::BTreeSet;

use nodegroup_group::{CapacityType, Faults, Naming, Path, Spec, TaintEffect};

use crate::{
    Aks, align,
    id::{self, ClusterId},
    owned::{self, OLD_POOL_LABEL, POOL_LABEL, SPOT_KEY, SPOT_VALUE},
    surge,
};

pub const NAMING: Naming = Naming {
    longest: 12,
    allows: |c| c.is_ascii_lowercase() || c.is_ascii_digit(),
    digit_first: false,
    alphabet: "lower-case letters and digits",
};
pub const WINDOWS_NAMING: Naming =
    Naming { longest: 6, alphabet: "lower-case letters and digits, on Windows", ..NAMING };

const RESERVED_NAME: &str = "aksmanagedap";
const MOST_NODES: u32 = 1000;
const LARGEST_DISK_GB: u32 = 2048;
const LEAST_SYSTEM_PODS: u32 = 30;
const SIZES: [&str; 4] = ["desiredSize", "minSize", "maxSize", "autoscaling"];

pub fn check(spec: &Spec<Aks>, faults: &mut Faults) {
    ids(spec, faults);
    machines(spec, faults);
    labels_and_tags(spec, faults);
    rolls(spec, faults);
    parts(spec, faults);
    if faults.knows("capacityType") {
        spot(spec, faults);
    }
    if faults.knows_all(&["aks.osType", "aks.osSku"]) {
        operating_system(spec, faults);
    }
    if spec.block.is_system() && faults.knows("aks.mode") {
        system_pool(spec, faults);
    }
}

fn ids(spec: &Spec<Aks>, faults: &mut Faults) {
    if let Err(error) = ClusterId::parse(&spec.block.cluster) {
        faults.refuse("aks.cluster", format!("{error}. `az aks show --query id` prints it"));
    }
    for (input, kind, id) in spec.block.clone().resource_ids() {
        if !id::is_of_type(id, kind) {
            faults.refuse(input, format!("{id:?} is not a resource id of the form /subscriptions/…/{kind}/<name>"));
        }
    }
    if spec.name() == RESERVED_NAME {
        faults.refuse("name", "is reserved by AKS; choose another");
    }
}

fn machines(spec: &Spec<Aks>, faults: &mut Faults) {
    if spec.instance_types.len() != 1 {
        faults.refuse("instanceTypes", "AKS takes exactly one VM size, such as Standard_D4s_v5");
    }
    for (input, size) in SIZES.into_iter().zip([spec.desired_size, spec.min_size, spec.max_size]) {
        if size.is_some_and(|size| size > MOST_NODES) {
            faults.refuse(input, format!("a pool holds at most {MOST_NODES} nodes; spread them over several groups"));
        }
    }
    if spec.disk_size_gb.is_some_and(|size| size > LARGEST_DISK_GB) {
        faults.warn("diskSizeGb", format!("is over {LARGEST_DISK_GB}, which AKS may refuse"));
    }
    if matches!(spec.capacity_type, Some(CapacityType::Preemptible | CapacityType::CapacityBlock)) {
        faults.refuse(
            "capacityType",
            "AKS has ON_DEMAND and SPOT; for reserved machines give aks.capacityReservationGroupId",
        );
    }
    for (index, zone) in spec.block.zones.iter().enumerate() {
        if align::zone_number(zone).parse::<u8>().is_err() {
            faults.refuse(Path::from("aks.zones").index(index), format!("{zone:?} is not a zone such as \"1\""));
        }
    }
    if spec.block.mode.as_ref().is_some_and(|mode| mode.0.eq_ignore_ascii_case("Gateway")) {
        faults.refuse("aks.mode", "a Gateway pool runs no workloads, and is not supported; use System or User");
    }
}

fn labels_and_tags(spec: &Spec<Aks>, faults: &mut Faults) {
    for (key, value) in &spec.labels {
        let path = Path::from("labels").key(key);
        if key == SPOT_KEY {
            if (!owned::is_spot(spec) || value != SPOT_VALUE) && faults.knows("capacityType") {
                faults.refuse(path, format!("AKS sets it to {SPOT_VALUE} where capacityType is SPOT; remove it"));
            }
        } else if owned::is_label(key) {
            faults.refuse_key(path, "kubernetes.azure.com is reserved for AKS's own labels; use a domain of your own");
        } else if key == OLD_POOL_LABEL {
            faults.warn(path, format!("AKS sets it to the pool's name, like {POOL_LABEL}; remove it"));
        }
    }
    let mut keys = BTreeSet::new();
    for key in spec.tags.keys() {
        let path = Path::from("tags").key(key);
        if key.contains(['<', '>', '%', '&', '\\', '?', '/']) {
            faults.warn(path, "Azure may refuse a key with any of < > % & \\ ? /");
        } else if !keys.insert(key.to_ascii_lowercase()) {
            faults.refuse_key(path, "differs from another key only in its case, which Azure ignores; keep one");
        }
    }
}

fn rolls(spec: &Spec<Aks>, faults: &mut Faults) {
    let (upgrade, settings) = (spec.upgrade(), spec.block.upgrade_settings.clone().unwrap_or_default());
    if !faults.knows_all(&surge::INPUTS) {
        return;
    }
    if upgrade.max_surge.is_some() && settings.max_surge_percentage.is_some() {
        faults.refuse("aks.upgradeSettings.maxSurgePercentage", "cannot be set beside upgrade.maxSurge; keep one");
    }
    if upgrade.max_surge.or(settings.max_surge_percentage) == Some(0) && upgrade.max_unavailable == Some(0) {
        faults.refuse("upgrade.maxUnavailable", "is 0, and so is the surge, so no node could roll; raise one");
    }
}

/// The inputs that need one another.
fn parts(spec: &Spec<Aks>, faults: &mut Faults) {
    let block = &spec.block;
    if block.node_public_ip.as_ref().is_some_and(|public| public.prefix_id.is_some() && public.enabled != Some(true)) {
        faults.refuse("aks.nodePublicIp.enabled", "must be true beside prefixId");
    }
    if block.local_dns_profile.as_ref().is_some_and(|profile| profile.mode.is_none()) {
        faults.refuse("aks.localDnsProfile.mode", "is required; set it to Required to give the nodes the cache");
    }
    let kubelet = block.kubelet_config.clone().unwrap_or_default();
    if kubelet.image_gc_low_threshold.zip(kubelet.image_gc_high_threshold).is_some_and(|(low, high)| low > high)
        && faults.knows("aks.kubeletConfig.imageGcHighThreshold")
    {
        faults.refuse("aks.kubeletConfig.imageGcLowThreshold", "is above imageGcHighThreshold; lower it");
    }
    for (index, ports) in block.network_profile.iter().flat_map(|network| &network.allowed_host_ports).enumerate() {
        if ports.port_start.zip(ports.port_end).is_some_and(|(start, end)| start > end) {
            faults.refuse(Path::from("aks.networkProfile.allowedHostPorts").index(index), "starts after its end");
        }
    }
}

fn spot(spec: &Spec<Aks>, faults: &mut Faults) {
    let terms = spec.block.spot.clone().unwrap_or_default();
    if terms.max_price.is_some_and(|price| price <= 0.0 && price != -1.0) {
        faults.refuse("aks.spot.maxPrice", "must be above 0, or -1 for the on-demand price");
    }
    if !owned::is_spot(spec) && terms != Default::default() {
        faults.refuse("aks.spot", "has no effect unless capacityType is SPOT; set that, or remove this");
    }
    if owned::is_spot(spec) && spec.block.upgrade_settings.as_ref().is_some_and(|it| it.max_surge_percentage.is_some())
    {
        let reason = "AKS rolls a Spot pool without a surge; remove it. upgrade.maxSurge limits a replacement";
        faults.refuse("aks.upgradeSettings.maxSurgePercentage", reason);
    }
}

fn operating_system(spec: &Spec<Aks>, faults: &mut Faults) {
    let block = &spec.block;
    if block.os_sku.is_some() && block.has_windows_image() != block.is_windows() {
        faults.refuse("aks.osSku", "is not an image of aks.osType; make them agree");
    }
    let (linux, windows) = (!block.is_windows(), block.is_windows());
    let for_the_other = [
        ("aks.linuxOsConfig", windows && block.linux_os_config.is_some(), "Linux"),
        ("aks.messageOfTheDay", windows && block.message_of_the_day.is_some(), "Linux"),
        ("aks.windowsProfile", linux && block.windows_profile.is_some(), "Windows"),
    ];
    for (input, _, system) in for_the_other.into_iter().filter(|(_, is_given, _)| *is_given) {
        faults.refuse(input, format!("is only for {system} pools; remove it"));
    }
}

fn system_pool(spec: &Spec<Aks>, faults: &mut Faults) {
    let (block, upgrade, sizes) = (&spec.block, spec.upgrade(), spec.sizes());
    let surge_percentage = block.upgrade_settings.as_ref().and_then(|settings| settings.max_surge_percentage);
    let is_empty = faults.knows_all(&SIZES) && (sizes.size == 0 || sizes.autoscaling && sizes.min == 0);
    let broken = [
        ("capacityType", owned::is_spot(spec), "cannot be Spot"),
        ("aks.osType", block.is_windows() && faults.knows("aks.osSku"), "must be Linux"),
        ("aks.maxPods", block.max_pods.is_some_and(|pods| pods < LEAST_SYSTEM_PODS), "needs 30 or more"),
        (if spec.min_size == Some(0) { "minSize" } else { "desiredSize" }, is_empty, "needs at least one node"),
        ("upgrade.maxSurge", upgrade.max_surge == Some(0), "needs a surge"),
        ("aks.upgradeSettings.maxSurgePercentage", surge_percentage == Some(0), "needs a surge"),
        ("upgrade.maxUnavailable", upgrade.max_unavailable.is_some_and(|nodes| nodes > 0), "cannot spare a node"),
        ("upgrade.maxUnavailablePercentage", upgrade.max_unavailable_percentage.is_some(), "cannot spare a node"),
    ];
    for (input, _, rule) in broken.into_iter().filter(|(_, is_broken, _)| *is_broken) {
        faults.refuse(input, format!("a System pool {rule}; change this, or set aks.mode to User"));
    }
    for (index, taint) in spec.taints.iter().enumerate() {
        if taint.key != "CriticalAddonsOnly" && taint.effect != TaintEffect::PreferNoSchedule {
            let reason =
                "keeps the cluster's own pods off a System pool, and AKS may refuse it; use CriticalAddonsOnly";
            faults.warn(Path::from("taints").index(index), reason);
        }
    }
}
