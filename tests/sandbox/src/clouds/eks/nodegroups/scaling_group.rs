//! The Auto Scaling group behind a node group: its machines, their hook, and what it does by itself.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::{Value, json};
use uuid::Uuid;

use super::{Nodegroup, Status};
use crate::{
    cloud::ec2_provider_id,
    clouds::eks::{
        CLOUD,
        error::{Error, Result},
        query::iso_time,
    },
    engine::{Engine, Failure, now},
};

const DRAIN_HOOK: &str = "Terminate-LC-Hook";
const LAUNCH_FAILURES: &str = "AsgInstanceLaunchFailures";
const NO_QUOTA: &str = "Could not launch On-Demand Instances. VcpuLimitExceeded - You have requested more vCPU \
                        capacity than your current vCPU limit allows. Launching EC2 instance failed.";
const LAUNCH_RETRY_SECONDS: f64 = 1.0;

/// How many seconds each thing takes to happen.
#[derive(Clone, Copy, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Delays {
    /// A terminated machine reaches the hook.
    before_hook: f64,
    /// EKS ends the hook itself.
    hook: f64,
    /// EKS's record shows a size that was changed in Auto Scaling.
    record: f64,
    /// A machine that is lacking is first tried for.
    first_launch: f64,
    /// A group that lacks machines is `DEGRADED`.
    degrade: f64,
    /// Uneven zones are evened.
    rebalance: f64,
}

impl Default for Delays {
    fn default() -> Self {
        Self { before_hook: 0.0, hook: 5.0, record: 0.0, first_launch: 0.0, degrade: 60.0, rebalance: 5.0 }
    }
}

#[derive(Default)]
pub struct ScalingGroup {
    /// Whether the create waits for nothing but machines.
    pub holds_create: bool,
    /// By node: from when until when it is in the hook.
    hooks: BTreeMap<String, (f64, f64)>,
    /// The size that EKS's record still shows, and until when.
    stale_size: Option<(u32, f64)>,
    /// Oldest first: when each launch began, and the instance that it gave, if any.
    launches: Vec<(f64, Uuid, Option<String>)>,
    logged_nodes: BTreeSet<String>,
    short_since: Option<f64>,
    uneven_since: Option<f64>,
}

fn instance_id(node: &str) -> String {
    ec2_provider_id("", node).rsplit('/').next().unwrap_or_default().to_owned()
}

/// How long a condition has held, if it does.
fn held_for(since: &mut Option<f64>, holds: bool) -> Option<f64> {
    *since = holds.then(|| since.unwrap_or_else(now));
    since.map(|since| now() - since)
}

impl Nodegroup {
    pub fn scaling_group_name(&self) -> String {
        format!("eks-{}-{}", self.name, self.uuid)
    }

    pub fn scaling_group_tags(&self) -> Vec<(&str, &str)> {
        let extra = self.scaling_group_extra_tags.iter().map(|(key, value)| (key.as_str(), value.as_str()));
        [("eks:cluster-name", self.cluster_name.as_str()), ("eks:nodegroup-name", &self.name)]
            .into_iter()
            .chain(extra)
            .collect()
    }

    /// The desired size as EKS knows it.
    pub(super) fn recorded_size(&self) -> u32 {
        let stale = self.scaling.stale_size.filter(|(_, until)| now() < *until);
        stale.map_or(self.config.sizes.desired_size, |(size, _)| size)
    }

    /// An update starts from EKS's record, and writes that to Auto Scaling.
    pub(super) fn write_back_recorded_size(&mut self) {
        self.config.sizes.desired_size = self.recorded_size();
        self.scaling.stale_size = None;
    }

    pub fn scaling_group_record(&self, engine: &Engine) -> Value {
        let instance = |node: &String, state: &str| {
            json!({
                "InstanceId": instance_id(node),
                "AvailabilityZone": engine.zone(node),
                "LifecycleState": state,
                "HealthStatus": "Healthy",
                "ProtectedFromScaleIn": false,
            })
        };
        let serving = engine.nodes(&self.arn).iter().map(|node| instance(node, "InService"));
        let going = engine.terminating(&self.arn).map(|node| instance(node, self.termination_state(node)));
        let pool_size = self.config.warm_pool.and_then(|pool| pool.min_size).unwrap_or_default();
        let warm = (0..pool_size).map(|number| instance(&format!("{}-{number}", self.uuid), "Warmed:Stopped"));
        let sizes = self.config.sizes;
        json!({
            "AutoScalingGroupName": self.scaling_group_name(),
            "MinSize": sizes.min_size,
            "MaxSize": sizes.max_size,
            "DesiredCapacity": sizes.desired_size,
            "DefaultCooldown": 300,
            "AvailabilityZones": self.zones,
            "HealthCheckType": "EC2",
            "CreatedTime": iso_time(self.created_at),
            "Instances": serving.chain(going).chain(warm).collect::<Vec<_>>(),
            "Tags": self.scaling_group_tags().iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Vec<_>>(),
        })
    }

    fn termination_state(&self, node: &str) -> &'static str {
        match self.scaling.hooks.get(node) {
            Some((from, _)) if now() < *from => "Terminating",
            Some((_, until)) if now() < *until => "Terminating:Wait",
            _ => "Terminating:Proceed",
        }
    }

    fn activity(&self, (time, id): (f64, Uuid), description: String, status: &str) -> Value {
        json!({
            "ActivityId": id.to_string(),
            "AutoScalingGroupName": self.scaling_group_name(),
            "Description": description,
            "Cause": "A difference between desired and actual capacity, or a user request.",
            "StartTime": jiff::Timestamp::from_millisecond((time * 1e3) as i64).unwrap_or_default().to_string(),
            "StatusCode": status,
            "StatusMessage": (status == "Failed").then_some(NO_QUOTA),
        })
    }

    /// Its launches, newest first.
    pub fn scaling_activities(&self) -> Vec<Value> {
        let record = |(time, id, instance): &(f64, Uuid, Option<String>)| {
            let (ending, status) = match instance {
                Some(instance) => (format!(": {instance}"), "Successful"),
                None => (format!(".  Status Reason: {NO_QUOTA}"), "Failed"),
            };
            self.activity((*time, *id), format!("Launching a new EC2 instance{ending}"), status)
        };
        self.scaling.launches.iter().rev().map(record).collect()
    }

    /// The node that an instance of this group is, even one that is going.
    pub fn node_of(&self, instance: &str, engine: &Engine) -> Option<String> {
        let mut nodes = engine.nodes(&self.arn).iter().chain(engine.terminating(&self.arn));
        nodes.find(|node| instance_id(node) == instance).cloned()
    }

    pub fn set_capacity(&mut self, capacity: i64, delays: Delays, engine: &mut Engine) -> Result<()> {
        let (min, max) = (self.config.sizes.min_size, self.config.sizes.max_size);
        let capacity =
            u32::try_from(capacity).ok().filter(|capacity| (min..=max).contains(capacity)).ok_or_else(|| {
                Error::validation(format!("New SetDesiredCapacity value {capacity} is not between {min} and {max}."))
            })?;
        self.scaling.stale_size = Some((self.recorded_size(), now() + delays.record));
        self.config.sizes.desired_size = capacity;
        engine.resize(CLOUD, &self.arn, capacity);
        Ok(())
    }

    /// Returns the activity. A machine that is going already lowers the capacity again.
    pub fn terminate(&mut self, node: &str, decrements: bool, delays: Delays, engine: &mut Engine) -> Result<Value> {
        let sizes = self.config.sizes;
        if decrements && sizes.desired_size <= sizes.min_size {
            return Err(Error::validation(format!(
                "Currently, desiredSize equals minSize ({}). Terminating instance without replacement will violate \
                 group's min size constraint. Either set shouldDecrementDesiredCapacity flag to false or lower group's \
                 min size.",
                sizes.min_size
            )));
        }
        self.send_to_hook(node, delays, engine);
        self.set_capacity(i64::from(sizes.desired_size) - i64::from(decrements), delays, engine)?;
        let description = format!("Terminating EC2 instance: {}", instance_id(node));
        Ok(self.activity((now(), Uuid::new_v4()), description, "InProgress"))
    }

    fn send_to_hook(&mut self, node: &str, delays: Delays, engine: &mut Engine) {
        if engine.terminate(CLOUD, &self.arn, node) {
            let from = now() + delays.before_hook;
            self.scaling.hooks.insert(node.to_owned(), (from, from + delays.hook));
            engine.hold_termination(node, from + delays.hook);
        }
    }

    pub fn complete_hook(&mut self, hook: &str, instance: &str, engine: &mut Engine) -> Result<()> {
        let is_held = |node: &String| hook == DRAIN_HOOK && self.termination_state(node) == "Terminating:Wait";
        let node = self.node_of(instance, engine).filter(is_held).ok_or_else(|| {
            Error::validation(format!("No active Lifecycle Action found with instance ID {instance}"))
        })?;
        self.scaling.hooks.remove(&node);
        engine.hold_termination(&node, now());
        Ok(())
    }

    pub fn run_scaling_group(&mut self, delays: Delays, engine: &mut Engine) {
        let short_for = held_for(&mut self.scaling.short_since, engine.lacking(&self.arn) > 0);
        self.log_launches(short_for.is_some_and(|seconds| seconds >= delays.first_launch), engine);
        let blames_launches = self.health_issue.as_ref().is_some_and(|issue| issue.message == NO_QUOTA);
        match (self.status, short_for) {
            (Status::Creating, None) if self.scaling.holds_create => {
                (self.status, self.scaling.holds_create) = (Status::Active, false);
            }
            (Status::Active, Some(seconds)) if seconds >= delays.degrade => {
                let issue = Failure { code: LAUNCH_FAILURES.to_owned(), message: NO_QUOTA.to_owned() };
                (self.status, self.health_issue) = (Status::Degraded, Some(issue));
            }
            (Status::Degraded, None) if blames_launches => (self.status, self.health_issue) = (Status::Active, None),
            _ => {}
        }
        self.rebalance(delays, engine);
    }

    fn log_launches(&mut self, is_failing: bool, engine: &Engine) {
        let ScalingGroup { logged_nodes, launches, short_since, .. } = &mut self.scaling;
        for node in engine.nodes(&self.arn) {
            if !logged_nodes.contains(node) {
                logged_nodes.insert(node.clone());
                launches.push((now(), Uuid::new_v4(), Some(instance_id(node))));
            }
        }
        let has_just_failed = launches.last().is_some_and(|(time, _, instance)| {
            instance.is_none() && Some(*time) >= *short_since && now() < time + LAUNCH_RETRY_SECONDS
        });
        if is_failing && !has_just_failed {
            launches.push((now(), Uuid::new_v4(), None));
        }
    }

    /// Launches a machine in the emptiest zone, and then terminates the oldest of the fullest, whatever runs on it.
    fn rebalance(&mut self, delays: Delays, engine: &mut Engine) {
        let nodes = engine.nodes(&self.arn);
        let in_zone = |zone: &String| nodes.iter().filter(|node| engine.zone(node) == zone).collect::<Vec<_>>();
        let mut zones: Vec<_> = self.zones.iter().map(in_zone).collect();
        zones.sort_by_key(Vec::len);
        let fullest = zones.last().filter(|fullest| fullest.len() > zones[0].len() + 1);
        let (oldest, size) = (fullest.map(|fullest| fullest[0].clone()), nodes.len() as u32);
        let uneven_for = held_for(&mut self.scaling.uneven_since, oldest.is_some());
        if let Some(oldest) = oldest.filter(|_| uneven_for >= Some(delays.rebalance) && engine.room() > 0) {
            self.scaling.uneven_since = None;
            engine.resize(CLOUD, &self.arn, size + 1);
            self.send_to_hook(&oldest, delays, engine);
        }
    }
}
