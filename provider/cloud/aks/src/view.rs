//! A pool as a portable group.

use nodegroup_group::{CapacityType, Error, Group, Portable, Result, Spec, Status, decode};

use crate::{
    Aks,
    block::Details,
    codec,
    id::PoolId,
    operations::{Kind, Notes},
    owned, surge,
    wire::{Cluster, DELETING, Pool, Record, SCALE_SETS, SUCCEEDED},
};

/// Parallel creates in one virtual network can fail with this.
const PASSING_FAILURE: &str = "SetVNetOwnershipFailed";
/// Prices have five decimals, and come back from a 32-bit number.
const PRICE_SCALE: f64 = 1e5;

fn spec(id: &PoolId, record: &Record, pool: Pool, declared: Option<&Spec<Aks>>) -> Result<Spec<Aks>> {
    let autoscaling = pool.enable_auto_scaling.unwrap_or_default();
    let is_spot = pool.scale_set_priority.as_deref() == Some("Spot");
    let portable = Portable {
        name: Some(id.name.clone()),
        instance_types: vec![pool.vm_size],
        min_size: autoscaling.then(|| pool.min_count.unwrap_or_default()),
        max_size: autoscaling.then(|| pool.max_count.unwrap_or(pool.count)),
        autoscaling: Some(autoscaling),
        disk_size_gb: pool.os_disk_size_gb.filter(|size| *size > 0),
        capacity_type: Some(if is_spot { CapacityType::Spot } else { CapacityType::OnDemand }),
        labels: pool.node_labels.into_iter().flatten().filter(|(key, _)| !owned::is_label(key)).collect(),
        taints: pool.node_taints.iter().flatten().filter_map(|text| owned::parse_taint(text)).collect(),
        tags: pool.tags.unwrap_or_default(),
        version: record.text("currentOrchestratorVersion").map(String::from).or(pool.orchestrator_version),
        auto_repair: Some(true),
        ..Portable::default()
    };
    let mut spec = Spec::<Aks> { portable, block: codec::decode(&record.0, &id.cluster.to_string())? };
    spec.block.spot.take_if(|_| !is_spot);
    if let Some(price) = spec.block.spot.as_mut().and_then(|spot| spot.max_price.as_mut()) {
        *price = (*price * PRICE_SCALE).round() / PRICE_SCALE;
    }
    owned::strip(&mut spec);
    surge::restate(&mut spec, pool.upgrade_settings.as_ref(), declared);
    Ok(spec)
}

/// A pool's fields show its goal from the moment that it is asked for, so only its state tells whether it is there.
fn status(record: &Record, cluster: &Cluster, notes: &Notes) -> Status {
    match (record.state(), notes.last_write()) {
        (DELETING, _) => Status::Deleting,
        _ if cluster.state == DELETING => Status::Deleting,
        ("Creating", _) => Status::Creating,
        _ if record.is_busy() => Status::Updating,
        (SUCCEEDED, _) if record.is_stopped() => Status::Blocked,
        (SUCCEEDED, _) => Status::Active,
        (_, Some(Kind::Delete)) => Status::DeleteFailed,
        _ if record.is_going() => Status::DeleteFailed,
        // AKS has one word for every failure. State tells whether the group has ever been ready.
        ("Failed", None | Some(Kind::Create)) => Status::CreateFailed,
        _ => Status::Degraded,
    }
}

pub fn group(
    id: &PoolId,
    record: &Record,
    cluster: &Cluster,
    notes: &Notes,
    declared: Option<&Spec<Aks>>,
) -> Result<Group<Aks>> {
    let unreadable = |error: Error| error.during(format!("reading AKS's answer about {}", id.name));
    let unsupported = |what: &str| {
        let supported = format!("only System and User pools of the type {SCALE_SETS} are supported");
        Error::refused(format!("{} is a {what} pool, and {supported}", id.name))
    };
    if let Some(kind) = record.text("type").filter(|kind| *kind != SCALE_SETS) {
        return Err(unsupported(kind));
    }
    if record.text("mode") == Some("Gateway") {
        return Err(unsupported("Gateway"));
    }
    let pool: Pool = decode(&record.0).map_err(|error| unreadable(Error::refused(error)))?;
    let details = Details {
        node_image_version: record.text("nodeImageVersion").map(String::from),
        current_orchestrator_version: record.text("currentOrchestratorVersion").map(String::from),
        node_resource_group: cluster.node_resource_group.clone(),
        effective_taints: pool.node_taints.iter().flatten().filter_map(|text| owned::parse_taint(text)).collect(),
    };
    let mut spec = spec(id, record, pool, declared).map_err(unreadable)?;
    spec.block.default_max_pods = cluster.default_max_pods;

    let failure = notes.failure_of(record);
    let stopped = record.is_stopped().then(|| "the pool is stopped; start it, or its cluster, with `az aks`".into());
    Ok(Group {
        size: record.count(),
        size_is_live: true,
        status: status(record, cluster, notes),
        cloud_status: record.state().into(),
        problems: failure.iter().map(|failure| failure.describe()).chain(stopped).collect(),
        worth_retrying: failure.is_some_and(|failure| failure.mentions(PASSING_FAILURE)),
        details,
        record: record.clone(),
        ..Group::new(id.to_string(), spec)
    })
}
