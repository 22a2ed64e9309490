//! A pool's machines, which are the instances of one scale set.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::{Pool, number, texts};
use crate::{
    clouds::aks::{
        CLOUD,
        error::{Error, Result},
    },
    engine::{Engine, OperationKind, now},
    fleet::number_in_name,
    wire::without_nulls,
};

/// The scale set's name, with which each machine's begins.
pub fn name_prefix(pool: &Pool) -> String {
    if pool.text("osType") == "Windows" {
        return format!("aks{}", pool.name);
    }
    format!("aks-{}-{}-vmss", pool.name, pool.serial)
}

fn resource_id(pool: &Pool, resource_group: &str, node: &str) -> String {
    let group = format!("/subscriptions/{}/resourceGroups/{resource_group}", pool.place.subscription);
    let scale_set = format!("{group}/providers/Microsoft.Compute/virtualMachineScaleSets/{}", name_prefix(pool));
    format!("{scale_set}/virtualMachines/{}", number_in_name(node))
}

/// Kubernetes has the resource group in lower case, and AKS does not.
pub fn provider_id(pool: &Pool, node: &str) -> String {
    format!("azure://{}", resource_id(pool, &pool.place.node_resource_group().to_lowercase(), node))
}

/// A machine has no state, so one that is going looks like the others.
pub fn list(pool: &Pool, engine: &Engine) -> Vec<Value> {
    let id = pool.id();
    let view = |node: &String| {
        let [.., high, low] = (number_in_name(node) + 7).to_be_bytes();
        without_nulls(json!({
            "id": format!("{id}/machines/{node}"),
            "name": node,
            "type": "Microsoft.ContainerService/managedClusters/agentPools/machines",
            "zones": engine.zone(node).rsplit_once('-').map(|(_, zone)| [zone]),
            "properties": {
                "network": {"ipAddresses": [{"ip": format!("10.224.{high}.{low}"), "family": "IPv4"}]},
                "resourceId": resource_id(pool, &pool.place.node_resource_group(), node),
            },
        }))
    };
    engine.nodes(&id).iter().chain(engine.terminating(&id)).map(view).collect()
}

/// By itself, a machine has its name twice in its id.
pub fn get(pool: &Pool, name: &str, engine: &Engine) -> Result<Value> {
    let found = list(pool, engine).into_iter().find(|machine| machine["name"] == name);
    let mut machine = found.ok_or(Error::service(404, "NotFound", format!("Could not find the machine: {name}.")))?;
    machine["id"] = json!(format!("{}/machines/{name}/{name}", pool.id()));
    Ok(machine)
}

/// Nothing is cordoned or drained. The count falls at once, and the operation lasts until the machines have gone.
pub fn delete(pool: &mut Pool, body: &Value, engine: &mut Engine) -> Result<()> {
    pool.check_at_rest()?;
    let (id, names) = (pool.id(), texts(&body["machineNames"]).collect::<BTreeSet<_>>());
    if names.is_empty() {
        return Err(Error::invalid("Required parameter machineNames is missing or empty."));
    }
    if let Some(stranger) = names.iter().find(|name| !engine.nodes(&id).iter().any(|node| node == *name)) {
        return Err(Error::invalid(format!("Cannot find the machine {stranger} in the agent pool {}.", pool.name)));
    }
    let left = (engine.nodes(&id).len() - names.len()) as u32;
    let least = number(&pool.properties, "minCount").max(pool.is_system().into());
    if left < least {
        return Err(Error::invalid(format!("The agent pool {} must keep at least {least} machines.", pool.name)));
    }

    pool.start(OperationKind::Update, "Scaling", None, engine);
    if let Some(operation) = pool.operation.clone().filter(|operation| operation.failure.is_none()) {
        for name in names {
            engine.terminate(CLOUD, &id, name);
        }
        engine.prolong(&operation, now() + engine.fleet.termination_time);
        pool.set("count", json!(left));
    }
    Ok(())
}
