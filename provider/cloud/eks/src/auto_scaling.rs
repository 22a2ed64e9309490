//! The calls of EC2 Auto Scaling, which runs the machines behind a node group.

use std::collections::BTreeMap;

use jiff::Timestamp;
use nodegroup_group::{Error, ErrorKind, Json, Result};
use nodegroup_http::linked_pages;
use serde::{
    Deserialize,
    de::{DeserializeOwned, IgnoredAny},
};
use serde_json::json;

use crate::aws::{Api, Aws, Region};

/// The hook with which EKS holds a machine while it drains the node.
const DRAIN_HOOK: &str = "Terminate-LC-Hook";
/// A well-formed id that no instance has.
const NO_INSTANCE: &str = "i-00000000000000000";

/// Auto Scaling writes every list as `<member>` elements.
#[derive(Deserialize)]
struct Members<T> {
    #[serde(default = "Vec::new")]
    member: Vec<T>,
}

#[derive(Deserialize)]
struct Answer<T> {
    #[serde(rename = "DescribeAutoScalingGroupsResult", alias = "DescribeScalingActivitiesResult")]
    page: Page<T>,
}

#[derive(Deserialize)]
struct Page<T> {
    #[serde(rename = "AutoScalingGroups", alias = "Activities")]
    items: Members<T>,
    #[serde(rename = "NextToken")]
    next_token: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct ScalingGroup {
    #[serde(rename = "AutoScalingGroupName")]
    pub name: String,
    pub desired_capacity: u32,
    instances: Option<Members<Instance>>,
}

impl ScalingGroup {
    pub fn instances(&self) -> impl Iterator<Item = &Instance> {
        self.instances.iter().flat_map(|instances| &instances.member)
    }

    pub fn launched(&self) -> impl Iterator<Item = &Instance> {
        self.instances().filter(|instance| instance.stage() == Stage::Launched)
    }

    pub fn size(&self) -> u32 {
        self.launched().count() as u32
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Instance {
    instance_id: String,
    availability_zone: String,
    lifecycle_state: String,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Stage {
    /// It counts towards the desired capacity.
    Launched,
    /// It is going, and has not reached the hooks.
    BeforeHooks,
    InHooks,
    AfterHooks,
    /// It is in the warm pool, on standby, detached or gone.
    Apart,
}

impl Instance {
    pub fn provider_id(&self) -> String {
        format!("aws:///{}/{}", self.availability_zone, self.instance_id)
    }

    pub fn stage(&self) -> Stage {
        match self.lifecycle_state.as_str() {
            "Terminating" => Stage::BeforeHooks,
            "Terminating:Wait" => Stage::InHooks,
            "Terminating:Proceed" => Stage::AfterHooks,
            // A retained instance stays until somebody ends it by hand.
            "Terminating:Retained" | "Terminated" | "Detaching" | "Detached" | "EnteringStandby" | "Standby" => {
                Stage::Apart
            }
            state if state.starts_with("Warmed:") => Stage::Apart,
            _ => Stage::Launched,
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
pub struct Activity {
    pub start_time: Timestamp,
    pub status_code: String,
    #[serde(default)]
    pub status_message: String,
    #[serde(default)]
    pub description: String,
}

/// Auto Scaling in one region.
pub struct AutoScaling<'a> {
    pub aws: &'a Aws,
    pub region: Region,
}

impl AutoScaling<'_> {
    async fn call<T: DeserializeOwned>(&self, action: &str, fields: &[(&str, &str)]) -> Result<T> {
        self.aws.query(Api::AutoScaling, &self.region, action, fields).await
    }

    async fn first_group(&self, fields: &[(&str, &str)]) -> Result<Option<ScalingGroup>> {
        let page = |token: Option<String>| async move {
            let fields = [fields, token.as_deref().map(|token| ("NextToken", token)).as_slice()].concat();
            let Answer { page } = self.call("DescribeAutoScalingGroups", &fields).await?;
            Ok((page.items.member, page.next_token))
        };
        Ok(linked_pages(page).await?.into_iter().next())
    }

    pub async fn named(&self, name: &str) -> Result<Option<ScalingGroup>> {
        self.first_group(&[("AutoScalingGroupNames.member.1", name)]).await
    }

    /// Finds a scaling group by the tags that EKS gives it.
    pub async fn tagged(&self, cluster: &str, node_group: &str) -> Result<Option<ScalingGroup>> {
        self.first_group(&[
            ("Filters.member.1.Name", "tag:eks:cluster-name"),
            ("Filters.member.1.Values.member.1", cluster),
            ("Filters.member.2.Name", "tag:eks:nodegroup-name"),
            ("Filters.member.2.Values.member.1", node_group),
        ])
        .await
    }

    /// The first page, which has those in progress and then the newest.
    pub async fn recent_activities(&self, group: &str) -> Result<Vec<Activity>> {
        let Answer { page } = self.call("DescribeScalingActivities", &[("AutoScalingGroupName", group)]).await?;
        Ok(page.items.member)
    }

    pub async fn set_capacity(&self, group: &str, capacity: i64) -> Result<()> {
        let fields = [("AutoScalingGroupName", group), ("DesiredCapacity", &capacity.to_string())];
        self.call::<IgnoredAny>("SetDesiredCapacity", &fields).await.map(drop)
    }

    pub async fn tag(&self, group: &str, tags: &BTreeMap<String, String>) -> Result<()> {
        let tag = |(key, value)| json!({"Key": key, "Value": value, "PropagateAtLaunch": false});
        self.send_tags("CreateOrUpdateTags", group, tags.iter().map(tag).collect()).await
    }

    pub async fn untag(&self, group: &str, keys: &[&str]) -> Result<()> {
        self.send_tags("DeleteTags", group, keys.iter().map(|key| json!({"Key": key})).collect()).await
    }

    async fn send_tags(&self, action: &str, group: &str, mut tags: Vec<Json>) -> Result<()> {
        if tags.is_empty() {
            return Ok(());
        }
        for tag in &mut tags {
            tag["ResourceId"] = group.into();
            tag["ResourceType"] = "auto-scaling-group".into();
        }
        let fields = json!({"Tags": {"member": tags}});
        self.aws.query_with::<IgnoredAny>(Api::AutoScaling, &self.region, action, &fields).await.map(drop)
    }

    /// Has no token, so a lost answer is not followed by a blind repeat, which might lower the capacity twice.
    pub async fn terminate(&self, instance: &Instance) -> Result<()> {
        let fields = [("InstanceId", instance.instance_id.as_str()), ("ShouldDecrementDesiredCapacity", "true")];
        let action = "TerminateInstanceInAutoScalingGroup";
        match self.aws.query_once::<IgnoredAny>(Api::AutoScaling, &self.region, action, &fields).await {
            Err(error) if error.message.contains("No managed instance found") => Ok(()),
            other => other.map(drop),
        }
    }

    pub async fn end_drain_hook(&self, group: &str, instance: &Instance) -> Result<()> {
        let fields = [
            ("AutoScalingGroupName", group),
            ("LifecycleHookName", DRAIN_HOOK),
            ("InstanceId", &instance.instance_id),
            ("LifecycleActionResult", "CONTINUE"),
        ];
        match self.call::<IgnoredAny>("CompleteLifecycleAction", &fields).await {
            // EKS has ended the hook already, or will: this call only saves time.
            Err(error) if error.kind == ErrorKind::Refused => Ok(()),
            other => other.map(drop),
        }
    }

    /// Auto Scaling has no dry run. These requests name the group, as a policy may, and ask for the impossible.
    pub async fn probe_writes(&self, group: &str) -> Result<()> {
        let fields = [
            ("AutoScalingGroupName", group),
            ("InstanceIds.member.1", NO_INSTANCE),
            ("ShouldDecrementDesiredCapacity", "false"),
        ];
        allowed(self.call::<IgnoredAny>("TerminateInstanceInAutoScalingGroup", &fields).await.map(drop))?;
        allowed(self.set_capacity(group, -1).await)
    }
}

/// A request that is refused for what it says, or for its timing, was not refused for who sent it.
fn allowed(answer: Result<()>) -> Result<()> {
    let is_past_policies = |error: &Error| error.kind == ErrorKind::Busy || error.message.contains("(ValidationError)");
    answer.or_else(|error| if is_past_policies(&error) { Ok(()) } else { Err(error) })
}
