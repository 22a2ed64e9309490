//! The writes other than a PUT: deleting a pool, giving it the newest image, and aborting its operation.

use serde_json::json;

use super::{put::check_room, rules};
use crate::{
    clouds::aks::{
        catalogue,
        cluster::Cluster,
        error::{Error, Result},
    },
    engine::{Engine, OperationKind},
};

/// A delete takes the place of any other operation, and joins a delete that is running.
pub fn delete(cluster: &mut Cluster, index: usize, engine: &mut Engine) -> Result<()> {
    cluster.check_other_system_pool(&cluster.pools[index])?;
    let pool = &mut cluster.pools[index];
    if !(pool.delete_was_issued && pool.operation.is_some()) {
        pool.delete_was_issued = true;
        pool.start(OperationKind::Delete, "Deleting", None, engine);
    }
    Ok(())
}

/// A pool whose nodes have the newest image keeps them.
pub fn upgrade_image(cluster: &mut Cluster, index: usize, image_release: u32, engine: &mut Engine) -> Result<()> {
    let pool = &cluster.pools[index];
    pool.check_at_rest()?;
    let newest = json!(catalogue::image(&pool.properties, image_release));
    let is_behind = pool.properties["nodeImageVersion"] != newest;
    let rolls = is_behind || pool.has_old_nodes;
    let doom = check_room(cluster, pool, if rolls { rules::surge(&pool.properties)? } else { 0 }, engine)?;

    let pool = &mut cluster.pools[index];
    if is_behind {
        pool.previous_image = Some(std::mem::replace(&mut pool.properties["nodeImageVersion"], newest));
    }
    let kind = if rolls { OperationKind::Roll } else { OperationKind::Update };
    pool.start(kind, "UpgradingNodeImageVersion", doom, engine);
    Ok(())
}

/// Nothing is rolled back, but a pool that was being stopped runs on.
pub fn abort(cluster: &mut Cluster, index: usize, engine: &mut Engine) -> Result<()> {
    let pool = &mut cluster.pools[index];
    if pool.operation.is_none() || pool.delete_was_issued {
        return Err(Error::not_allowed("The agent pool has no operation that can be aborted."));
    }
    if pool.properties["provisioningState"] == "Stopping" {
        pool.set("powerState", json!({"code": "Running"}));
    }
    pool.start(OperationKind::Update, "Canceling", None, engine);
    Ok(())
}
