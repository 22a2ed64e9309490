//! What AKS asks of a pool's name and properties, on a create and on an update alike.

use std::{collections::BTreeSet, ops::RangeInclusive};

use serde_json::Value;

use super::{SPOT_KEY, entries, is_spot, number, texts, view::parse_taint};
use crate::{
    cloud::TaintEffect,
    clouds::aks::{
        catalogue::ZONES,
        cluster::Cluster,
        error::{Error, Result},
    },
    syntax::{is_label_key, is_label_value, matches_pattern},
};

const MOST_NODES: i64 = 1000;

pub fn check(name: &str, properties: &Value, cluster: &Cluster) -> Result<()> {
    check_name(name, properties)?;
    check_size(properties)?;
    check_machines(properties)?;
    check_subnets(properties, cluster)?;
    check_upgrade_settings(properties)?;
    check_labels(name, properties)?;
    check_taints(properties)?;
    check_tags(properties)?;
    match properties["mode"].as_str() {
        None => Err(Error::invalid("Required parameter properties.mode is missing (null).")),
        Some("System") => check_system_pool(properties),
        Some(_) => Ok(()),
    }
}

fn require(holds: bool, message: impl Into<String>) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::invalid(message)) }
}

fn check_range(object: &Value, name: &str, range: RangeInclusive<i64>) -> Result<()> {
    let message = format!("The value of {name} is invalid. It must be between {} and {}.", range.start(), range.end());
    require(object[name].as_i64().is_none_or(|value| range.contains(&value)), message)
}

fn check_name(name: &str, properties: &Value) -> Result<()> {
    let rule =
        "Agent Pool names must start with a lowercase letter, have max length of 12, and only have characters a-z0-9.";
    require(matches_pattern!("^[a-z][a-z0-9]{0,11}$", name), rule)?;
    require(name != "aksmanagedap", "The agent pool name aksmanagedap is reserved.")?;
    if properties["osType"] == "Windows" && name.len() > 6 {
        let message = "Windows agent pool name can not be longer than 6 characters.";
        return Err(Error::service(400, "WindowsAgentPoolNameTooLong", message));
    }
    Ok(())
}

fn check_size(properties: &Value) -> Result<()> {
    ["count", "minCount", "maxCount"].into_iter().try_for_each(|name| check_range(properties, name, 0..=MOST_NODES))?;
    match (properties["enableAutoScaling"] == true, properties["minCount"].as_i64(), properties["maxCount"].as_i64()) {
        (true, Some(min), Some(max)) => require(min <= max, "minCount must not be greater than maxCount."),
        (true, ..) => Err(Error::invalid("minCount and maxCount are required when enableAutoScaling is true.")),
        (false, None, None) => Ok(()),
        (false, ..) => Err(Error::invalid("minCount and maxCount must be null when enableAutoScaling is false.")),
    }
}

fn check_machines(properties: &Value) -> Result<()> {
    check_range(properties, "maxPods", 10..=250)?;
    check_range(properties, "osDiskSizeGB", 30..=2048)?;
    let is_windows_sku = properties["osSKU"].as_str().is_some_and(|sku| sku.starts_with("Windows"));
    require(is_windows_sku == (properties["osType"] == "Windows"), "The osSKU is not one of the osType.")?;
    let price = properties["spotMaxPrice"].as_f64();
    require(price.is_none_or(|price| price == -1.0 || price > 0.0), "spotMaxPrice must be -1 or above 0.")?;
    match texts(&properties["availabilityZones"]).find(|zone| !ZONES.contains(zone)) {
        Some(zone) => {
            let message = format!("The zone '{zone}' is not supported. The supported zones are '{}'.", ZONES.join(","));
            Err(Error::service(400, "AvailabilityZoneNotSupported", message))
        }
        None => Ok(()),
    }
}

fn check_subnets(properties: &Value, cluster: &Cluster) -> Result<()> {
    let network = |subnet: &str| subnet.to_lowercase().split_once("/subnets/").map(|(network, _)| network.to_owned());
    let shared = cluster.pools.first().and_then(|first| network(first.text("vnetSubnetID")));
    for subnet in ["vnetSubnetID", "podSubnetID"].into_iter().filter_map(|name| properties[name].as_str()) {
        let is_id = matches_pattern!(
            r"(?i)^/subscriptions/.+/providers/Microsoft\.Network/virtualNetworks/[^/]+/subnets/[^/]+$",
            subnet
        );
        require(is_id, format!("'{subnet}' is not the resource id of a subnet."))?;
        require(shared.is_none() || shared == network(subnet), "All agent pools must be in one virtual network.")?;
    }
    Ok(())
}

/// How many nodes `maxSurge` or `maxUnavailable` stands for in a pool of `count`, if it is set.
fn nodes(properties: &Value, setting: &str, count: u32) -> Result<Option<u32>> {
    let Some(text) = properties["upgradeSettings"][setting].as_str().filter(|text| !text.is_empty()) else {
        return Ok(None);
    };
    let nodes = match text.strip_suffix('%') {
        Some(share) => share.parse::<u32>().ok().filter(|share| *share <= 100).map(|it| (it * count).div_ceil(100)),
        None => text.parse().ok(),
    };
    nodes.map(Some).ok_or(Error::invalid(format!("{setting} must be a number or a percentage, not '{text}'.")))
}

/// The machines that a roll needs beyond the pool's own.
pub fn surge(properties: &Value) -> Result<u32> {
    let count = number(properties, "count");
    let default = if is_spot(properties) { 0 } else { count.div_ceil(10) };
    Ok(nodes(properties, "maxSurge", count)?.unwrap_or(default).min(count))
}

fn check_upgrade_settings(properties: &Value) -> Result<()> {
    // Terraform sends 0 when no timeout is set.
    if properties["upgradeSettings"]["drainTimeoutInMinutes"] != 0 {
        check_range(&properties["upgradeSettings"], "drainTimeoutInMinutes", 5..=1440)?;
    }
    check_range(&properties["upgradeSettings"], "nodeSoakDurationInMinutes", 0..=30)?;
    let (surge, unavailable) = (nodes(properties, "maxSurge", 100)?, nodes(properties, "maxUnavailable", 100)?);
    if is_spot(properties) {
        require(surge.is_none(), "Spot pools can't set max surge.")?;
        return require(unavailable.is_none(), "Spot pools can't set max unavailable.");
    }
    let (surges, takes_away) = (surge != Some(0), unavailable.is_some_and(|nodes| nodes > 0));
    require(surges != takes_away, "Exactly one of maxSurge and maxUnavailable must be above 0.")?;
    require(surges || properties["mode"] != "System", "System pools can't set max unavailable.")
}

fn check_labels(pool: &str, properties: &Value) -> Result<()> {
    for (key, value) in entries(&properties["nodeLabels"]) {
        require(is_label_key(key) && is_label_value(value), format!("Invalid node label '{key}={value}'."))?;
        let is_own = (is_spot(properties) && (key, value) == (SPOT_KEY, "spot")) || (key, value) == ("agentpool", pool);
        let is_reserved = key == "agentpool" || matches_pattern!(r"^kubernetes\.(azure\.com|io)/", key);
        if is_reserved && !is_own {
            let message = format!("Invalid node label key {key}. It is reserved for AKS.");
            return Err(Error::service(400, "BadRequest", message));
        }
    }
    Ok(())
}

fn check_taints(properties: &Value) -> Result<()> {
    texts(&properties["nodeTaints"]).try_for_each(|text| {
        let is_valid = parse_taint(text).is_some_and(|taint| is_label_key(&taint.key) && is_label_value(&taint.value));
        require(is_valid, format!("Invalid node taint '{text}'. The form is key=value:effect."))
    })
}

fn check_tags(properties: &Value) -> Result<()> {
    let mut seen = BTreeSet::new();
    for (key, value) in entries(&properties["tags"]) {
        if key.contains(['<', '>', '%', '&', '\\', '?', '/']) {
            let message = format!("The tag name '{key}' has one of the reserved characters '<,>,%,&,\\,?,/'.");
            return Err(Error::gateway(400, "InvalidTagNameCharacters", message));
        }
        let fits = (1..=512).contains(&key.chars().count()) && value.chars().count() <= 256;
        require(fits, format!("The tag '{key}' needs a name of 1 to 512 characters, and a value of at most 256."))?;
        require(seen.insert(key.to_lowercase()), format!("The tag '{key}' is given twice. Tag names ignore case."))?;
    }
    require(seen.len() <= 50, "A resource can have at most 50 tags.")
}

fn check_system_pool(properties: &Value) -> Result<()> {
    require(properties["osType"] == "Linux", "System pools must be Linux.")?;
    require(!is_spot(properties), "System pools can't be Spot pools.")?;
    require(number(properties, "maxPods") >= 30, "System pools need a maxPods of 30 or more.")?;
    let least = if properties["enableAutoScaling"] == true { "minCount" } else { "count" };
    require(number(properties, least) >= 1, format!("System pools need a {least} of 1 or more."))?;
    let mut taints = texts(&properties["nodeTaints"]).filter_map(parse_taint);
    if taints.any(|taint| taint.key != "CriticalAddonsOnly" && !matches!(taint.effect, TaintEffect::PreferNoSchedule)) {
        let message = "Placing custom taints on system pool is not supported (except 'CriticalAddonsOnly' taint or \
                       taint effect is 'PreferNoSchedule').";
        return Err(Error::service(400, "SystemPoolHasRestrictedTaint", message));
    }
    Ok(())
}
