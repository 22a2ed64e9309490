//! The PUT, which creates a pool or updates the one that has its name.

use serde_json::{Value, json};

use super::{ALLOCATION_FAILED, Pool, defaults, is_spot, merge, number, rules};
use crate::{
    clouds::aks::{
        catalogue,
        cluster::{Cluster, MOST_POOLS, Shortage},
        error::{Error, Result},
    },
    engine::{Engine, Failure, OperationKind},
    wire::Request,
};

/// Checks `If-Match` and `If-None-Match`.
pub fn check_conditions(request: &Request, pool: Option<&Pool>) -> Result<()> {
    let matches = |tag: &str| pool.is_some_and(|pool| tag == "*" || tag.trim_matches('"') == pool.etag.to_string());
    let failed = |header: &str| {
        let message = format!("Operation is not allowed because the condition in the {header} header is not met.");
        Err(Error::service(412, "PreconditionFailed", message))
    };
    match (request.header("if-match"), request.header("if-none-match")) {
        (Some(tag), _) if !matches(tag) => failed("If-Match"),
        (_, Some(tag)) if matches(tag) => failed("If-None-Match"),
        _ => Ok(()),
    }
}

/// A pool that has passed every check, and is not in its cluster yet.
pub fn draft(cluster: &Cluster, name: &str, sent: Value, image_release: u32) -> Result<Pool> {
    let mut properties = defaults::complete(sent, cluster, image_release)?;
    drop_regular(&mut properties);
    rules::check(name, &properties, cluster)?;
    let pool = Pool::new(&cluster.place, name, properties);
    let bounds = number(&pool.properties, "minCount")..=number(&pool.properties, "maxCount");
    if pool.is_autoscaled() && !bounds.contains(&pool.count()) {
        return Err(Error::invalid("count must be between minCount and maxCount."));
    }
    if cluster.pools.len() >= MOST_POOLS {
        return Err(Error::invalid(format!("A managed cluster can have at most {MOST_POOLS} agent pools.")));
    }
    Ok(pool)
}

pub fn create(cluster: &mut Cluster, name: &str, sent: Value, image_release: u32, engine: &mut Engine) -> Result<()> {
    let mut pool = draft(cluster, name, sent, image_release)?;
    let doom = check_room(cluster, &pool, pool.count(), engine)?;
    pool.start(OperationKind::Create, "Creating", doom, engine);
    cluster.pools.push(pool);
    Ok(())
}

pub fn update(cluster: &mut Cluster, index: usize, sent: Value, image_release: u32, engine: &mut Engine) -> Result<()> {
    let pool = &cluster.pools[index];
    pool.check_at_rest()?;
    let (old, old_image) = (&pool.properties, sent["nodeImageVersion"].clone());
    if !old_image.is_null() && pool.previous_image.as_ref() != Some(&old_image) {
        return Err(Error::invalid("nodeImageVersion asks for a rollback, and must be the pool's previous image."));
    }
    let mut new = merge::merge(old, sent, cluster)?;
    drop_regular(&mut new);
    rules::check(&pool.name, &new, cluster)?;
    if new["mode"] != old["mode"] {
        if [&new["mode"], &old["mode"]].contains(&&json!("Gateway")) {
            return Err(Error::cannot_change("mode"));
        }
        cluster.check_other_system_pool(pool)?;
    }
    if old_image.is_null() && merge::rolls(old, &new) {
        new["nodeImageVersion"] = json!(catalogue::image(&new, image_release));
    }

    // Any PUT resumes a roll that has stopped.
    let rolls = merge::rolls(old, &new) || !old_image.is_null() || pool.has_old_nodes;
    let state = state_of_update(old, &new, rolls);
    let has = if pool.is_scenery { pool.count() } else { engine.nodes(&pool.id()).len() as u32 };
    let surge = if rolls { rules::surge(&new)? } else { 0 };
    let wants = if new["powerState"]["code"] == "Stopped" { 0 } else { number(&new, "count") + surge };
    let doom = check_room(cluster, pool, wants.saturating_sub(has), engine)?;

    let pool = &mut cluster.pools[index];
    if new["nodeImageVersion"] != pool.properties["nodeImageVersion"] {
        pool.previous_image = Some(pool.properties["nodeImageVersion"].take());
    }
    pool.properties = new;
    pool.start(if rolls { OperationKind::Roll } else { OperationKind::Update }, state, doom, engine);
    Ok(())
}

fn drop_regular(properties: &mut Value) {
    if !is_spot(properties) {
        for name in ["scaleSetPriority", "scaleSetEvictionPolicy", "spotMaxPrice"] {
            properties[name] = Value::Null;
        }
    }
}

/// Only a new version or system says that it rolls. Other rolls hide behind `Updating`.
fn state_of_update(old: &Value, new: &Value, rolls: bool) -> &'static str {
    let changes = |name: &str| old[name] != new[name];
    if changes("powerState") {
        if new["powerState"]["code"] == "Stopped" { "Stopping" } else { "Starting" }
    } else if rolls && (changes("currentOrchestratorVersion") || changes("osSKU")) {
        "Upgrading"
    } else if changes("count") {
        "Scaling"
    } else {
        "Updating"
    }
}

/// Refuses a request for more machines than there is room for, or gives the failure that its operation will end in.
pub fn check_room(cluster: &Cluster, pool: &Pool, machines: u32, engine: &Engine) -> Result<Option<Failure>> {
    let running = cluster.pools.iter().filter(|other| other.operation.is_some() && !other.delete_was_issued);
    let promised = running.map(|other| other.count().saturating_sub(engine.nodes(&other.id()).len() as u32)).sum();
    let room = engine.room().saturating_sub(promised);
    if machines <= room {
        return Ok(None);
    }
    if cluster.shortage == Shortage::Allocation {
        let message = "Allocation failed. We do not have sufficient capacity for the requested VM size in this region.";
        return Ok(Some(Failure { code: ALLOCATION_FAILED.to_owned(), message: message.to_owned() }));
    }
    let cpus = catalogue::vm_size(pool.text("vmSize")).map_or(1, |size| size.machine.cpus);
    let message = format!(
        "Insufficient regional vcpu quota left for location {}. left regional vcpu quota {}, requested quota {}.",
        cluster.place.location,
        room * cpus,
        machines * cpus
    );
    Err(Error::service(400, "ErrCode_InsufficientVCPUQuota", message))
}
