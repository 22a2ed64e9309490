//! The actions of EC2 Auto Scaling, on the scaling groups of one region's node groups.

use serde_json::{Value, json};

use super::{
    Region, Settings,
    error::{Error, Result},
    nodegroups::Nodegroup,
    query::Parameters,
};
use crate::engine::Engine;

/// Whether a request asks for what can never be done, and so is no write: it only shows whether policies allow it.
pub fn is_probe(parameters: &Parameters) -> bool {
    parameters.list("InstanceIds.member") == ["i-00000000000000000"]
        || parameters.get("DesiredCapacity").is_some_and(|capacity| capacity.starts_with('-'))
}

pub(super) fn handle(
    action: &str,
    parameters: &Parameters,
    region: &mut Region,
    settings: &Settings,
    engine: &mut Engine,
) -> Result<Value> {
    let groups = region.clusters.values_mut().flat_map(|cluster| &mut cluster.nodegroups);
    let page = |field: &str, items: Vec<Value>| {
        let page = settings.paging.page(items, parameters.get("MaxRecords"), 1..=100, parameters.get("NextToken"));
        page.map(|(items, next)| json!({field: items, "NextToken": next})).map_err(Error::validation)
    };
    match action {
        "DescribeAutoScalingGroups" => {
            let found = groups.filter(|group| is_asked_for(group, parameters));
            page("AutoScalingGroups", found.map(|group| group.scaling_group_record(engine)).collect())
        }
        "DescribeScalingActivities" => page("Activities", named(groups, parameters)?.scaling_activities()),
        "SetDesiredCapacity" => {
            let capacity = parameters.required("DesiredCapacity")?.parse();
            let capacity = capacity.map_err(|_| Error::validation("DesiredCapacity must be an integer"))?;
            named(groups, parameters)?.set_capacity(capacity, settings.delays, engine).map(|()| Value::Null)
        }
        "TerminateInstanceInAutoScalingGroup" => terminate(groups.collect(), parameters, settings, engine),
        "CreateOrUpdateTags" | "DeleteTags" => retag(groups.collect(), parameters, action == "DeleteTags"),
        "CompleteLifecycleAction" => {
            if !["CONTINUE", "ABANDON"].contains(&parameters.required("LifecycleActionResult")?) {
                return Err(Error::validation("LifecycleActionResult must be CONTINUE or ABANDON"));
            }
            let (hook, instance) = (parameters.required("LifecycleHookName")?, parameters.required("InstanceId")?);
            named(groups, parameters)?.complete_hook(hook, instance, engine).map(|()| json!({}))
        }
        _ => Err(Error::invalid_action(action)),
    }
}

fn named<'a>(
    groups: impl IntoIterator<Item = &'a mut Nodegroup>,
    parameters: &Parameters,
) -> Result<&'a mut Nodegroup> {
    let name = parameters.required("AutoScalingGroupName")?;
    let found = groups.into_iter().find(|group| group.scaling_group_name() == name);
    found.ok_or_else(|| Error::validation(format!("AutoScalingGroup name not found - {name}")))
}

fn retag(mut groups: Vec<&mut Nodegroup>, parameters: &Parameters, removes: bool) -> Result<Value> {
    for (tag, key) in parameters.structures("Tags.member", "Key") {
        let field = |name: &str| parameters.required(&format!("{tag}.{name}"));
        if field("ResourceType")? != "auto-scaling-group" {
            return Err(Error::validation("The only supported resource type is auto-scaling-group"));
        }
        let name = field("ResourceId")?;
        let group = groups.iter_mut().find(|group| group.scaling_group_name() == name);
        let group = group.ok_or_else(|| Error::validation(format!("AutoScalingGroup name not found - {name}")))?;
        if removes {
            group.scaling_group_extra_tags.remove(key);
        } else {
            field("PropagateAtLaunch")?;
            group.scaling_group_extra_tags.insert(key.to_owned(), field("Value").unwrap_or_default().to_owned());
        }
    }
    Ok(Value::Null)
}

fn is_asked_for(group: &Nodegroup, parameters: &Parameters) -> bool {
    let names = parameters.list("AutoScalingGroupNames.member");
    let passes = |(filter, name): &(String, &str)| {
        let values = parameters.list(&format!("{filter}.Values.member"));
        let tags = group.scaling_group_tags();
        tags.iter().any(|(key, value)| name.strip_prefix("tag:") == Some(key) && values.contains(value))
    };
    (names.is_empty() || names.contains(&group.scaling_group_name().as_str()))
        && parameters.structures("Filters.member", "Name").iter().all(passes)
}

/// Takes one instance of any group, or several of a named one.
fn terminate(
    mut groups: Vec<&mut Nodegroup>,
    parameters: &Parameters,
    settings: &Settings,
    engine: &mut Engine,
) -> Result<Value> {
    let decrements = parameters.required("ShouldDecrementDesiredCapacity")? == "true";
    let several = parameters.list("InstanceIds.member");
    if !several.is_empty() {
        groups = vec![named(groups, parameters)?];
    }
    let mut terminate_one = |instance: &str| {
        let found = groups.iter_mut().find_map(|group| Some((group.node_of(instance, engine)?, group)));
        let (node, group) = found.ok_or_else(|| {
            Error::validation(format!("Instance Id not found - No managed instance found for instance ID: {instance}"))
        })?;
        group.terminate(&node, decrements, settings.delays, engine)
    };
    if several.is_empty() {
        return Ok(json!({"Activity": terminate_one(parameters.required("InstanceId")?)?}));
    }
    Ok(json!({"Activities": several.into_iter().map(terminate_one).collect::<Result<Vec<_>>>()?}))
}
