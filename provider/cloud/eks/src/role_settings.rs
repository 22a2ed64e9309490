//! `eks.nodeRole`: the boundary, the further policies and the tags of a generated role.
//!
//! Others may add to the role too. So a tag on it lists digests of what the program gave, and only that is ever read
//! as an input or taken off again.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Error, ErrorKind, Faults, Fresh, Group, Json, Path, Result, Spec, mark};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    Eks,
    aws::{Api, Region},
    bodies::map_delta,
    ec2::Present,
    names, role, rules,
};

pub const PATH: &str = "eks.nodeRole";
const LEDGER: &str = "pulumi-nodegroup/declared";
/// As many digests as fit the value of a tag, and as many tags as fit beside it.
const MOST_SETTINGS: usize = 49;

/// Settings of the role that is generated when `nodeRoleArn` is left out.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct EksNodeRole {
    /// The ARN of the policy that is the role's permissions boundary. The role is created with it.
    #[schemars(transform = mark::id)]
    pub permissions_boundary_arn: Option<String>,
    /// The ARNs of managed policies to attach, beside the three that nodes need.
    #[schemars(transform = mark::id)]
    pub extra_policy_arns: Vec<String>,
    /// The role's tags.
    pub tags: BTreeMap<String, String>,
}

fn digest(kind: &str, name: &str) -> String {
    BASE64_STANDARD.encode(&names::digest(&format!("{kind} {name}"))[..3])
}

impl EksNodeRole {
    fn digests(&self) -> Vec<String> {
        let boundary = self.permissions_boundary_arn.iter().map(|_| digest("boundary", ""));
        let policies = self.extra_policy_arns.iter().map(|arn| digest("policy", arn));
        boundary.chain(policies).chain(self.tags.keys().map(|key| digest("tag", key))).collect()
    }

    /// The tags to write, with the list of all that is declared.
    fn all_tags(&self) -> Json {
        let ledger = self.digests().join(" ");
        let tags = self.tags.iter().map(|(key, value)| (key.as_str(), value));
        let tags = tags.chain((!ledger.is_empty()).then_some((LEDGER, &ledger)));
        json!({"member": tags.map(|(key, value)| json!({"Key": key, "Value": value})).collect::<Vec<_>>()})
    }

    /// The fields of `CreateRole` that a policy may demand from the start.
    pub(crate) fn create_fields(&self) -> Json {
        json!({"PermissionsBoundary": self.permissions_boundary_arn, "Tags": self.all_tags()})
    }
}

pub fn check(spec: &Spec<Eks>, faults: &mut Faults) {
    let Some(settings) = &spec.block.node_role else { return };
    if spec.block.node_role_arn.is_some() && faults.knows("eks.nodeRoleArn") && *settings != EksNodeRole::default() {
        faults.refuse(PATH, "is for a generated role; remove eks.nodeRoleArn, or set these on that role yourself");
    }
    let boundary =
        settings.permissions_boundary_arn.iter().map(|arn| (Path::from(PATH).key("permissionsBoundaryArn"), arn));
    let policies = settings.extra_policy_arns.iter().enumerate();
    let policies = policies.map(|(index, arn)| (Path::from(PATH).key("extraPolicyArns").index(index), arn));
    for (path, _) in boundary.chain(policies).filter(|(_, arn)| !(arn.starts_with("arn:") && arn.contains(":policy/")))
    {
        faults.refuse(path, "must be a policy's ARN, such as arn:aws:iam::aws:policy/AmazonSSMManagedInstanceCore");
    }
    rules::tags("eks.nodeRole.tags", &settings.tags, faults);
    let is_allowed = |c: char| c.is_alphanumeric() || " _.:/=+-@".contains(c);
    for (key, _) in settings.tags.iter().filter(|(key, value)| !key.chars().chain(value.chars()).all(is_allowed)) {
        faults.refuse(Path::from("eks.nodeRole.tags").key(key), "IAM takes only letters, digits, spaces and _.:/=+-@");
    }
    if settings.digests().len() > MOST_SETTINGS {
        faults.refuse(PATH, format!("takes at most {MOST_SETTINGS} tags and policies together"));
    }
}

/// Refuses settings for a role that the group has kept, and that was not generated.
pub fn check_is_generated(spec: &Spec<Eks>, faults: &mut Faults) {
    let has_settings = spec.block.node_role.as_ref().is_some_and(|settings| *settings != EksNodeRole::default());
    if has_settings && spec.block.node_role_arn.is_some() && role::generated(spec).is_none() {
        faults.refuse(PATH, "is for a generated role, and the group keeps one of your own; set these on that role");
    }
}

#[derive(Deserialize)]
struct RoleAnswer {
    #[serde(rename = "GetRoleResult")]
    result: RoleResult,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct RoleResult {
    role: Role,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Role {
    permissions_boundary: Option<Boundary>,
    tags: Option<role::Members<Tag>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Boundary {
    permissions_boundary_arn: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Tag {
    key: String,
    #[serde(default)]
    value: String,
}

impl Eks {
    /// What a role has of all that programs have declared for it.
    async fn declared_on(&self, region: &Region, role: &str) -> Result<EksNodeRole> {
        let found = self.iam::<RoleAnswer>(region, "GetRole", role, &[]).await?.result.role;
        let tags = found.tags.into_iter().flat_map(|tags| tags.member).map(|tag| (tag.key, tag.value));
        let mut tags = tags.collect::<BTreeMap<_, _>>();
        let Some(ledger) = tags.remove(LEDGER) else { return Ok(EksNodeRole::default()) };
        let is_declared = |kind: &str, name: &str| ledger.split(' ').any(|listed| listed == digest(kind, name));
        let mut extra_policy_arns = self.attached_policies(region, role).await?;
        extra_policy_arns.retain(|arn| is_declared("policy", arn));
        tags.retain(|key, _| is_declared("tag", key));
        let boundary = found.permissions_boundary.filter(|_| is_declared("boundary", ""));
        Ok(EksNodeRole {
            permissions_boundary_arn: boundary.and_then(|it| it.permissions_boundary_arn),
            extra_policy_arns,
            tags,
        })
    }

    /// Adds the settings of its generated role to a group that was just read, unless its program is known to have none.
    pub(crate) async fn read_role(
        &self,
        region: &Region,
        group: &mut Group<Self>,
        declared: Option<&Spec<Self>>,
    ) -> Result<()> {
        let may_have_any = declared.is_none_or(|declared| declared.block.node_role.is_some());
        let Some(role) = role::generated(&group.spec).filter(|_| may_have_any) else { return Ok(()) };
        let read = async {
            match Error::optional(self.declared_on(region, role).await) {
                // Who only looks at a group needs no rights in IAM.
                Err(error) if error.kind == ErrorKind::Refused && declared.is_none() => Ok(EksNodeRole::default()),
                found => Ok(found?.unwrap_or_default()),
            }
        };
        let settings = self.role_settings.get(role.into(), Fresh::ANY, read).await?;
        group.spec.block.node_role = Some(EksNodeRole::clone(&settings)).filter(|it| *it != EksNodeRole::default());
        Ok(())
    }

    /// Gives a role these settings, and takes off those that were declared earlier. It is safe to repeat at any point.
    pub(crate) async fn configure_role(&self, region: &Region, role: &str, wanted: &EksNodeRole) -> Result<()> {
        let call = |action: &'static str, mut fields: Json| async move {
            fields["RoleName"] = role.into();
            self.aws.query_with::<Present>(Api::Iam, region, action, &fields).await.map(drop)
        };
        let current = self.declared_on(region, role).await?;

        // What goes is taken off while the list still has it, and what comes is listed before it is added.
        for arn in current.extra_policy_arns.iter().filter(|arn| !wanted.extra_policy_arns.contains(arn)) {
            if !role::is_basic_policy(arn) {
                Error::optional(call("DetachRolePolicy", json!({"PolicyArn": arn})).await)?;
            }
        }
        if current.permissions_boundary_arn.is_some() && wanted.permissions_boundary_arn.is_none() {
            Error::optional(call("DeleteRolePermissionsBoundary", json!({})).await)?;
        }
        let (_, mut removed) = map_delta(&current.tags, &wanted.tags);
        removed.extend((*wanted == EksNodeRole::default() && current != *wanted).then_some(LEDGER));
        if !removed.is_empty() {
            call("UntagRole", json!({"TagKeys": {"member": removed}})).await?;
        }
        if *wanted != EksNodeRole::default() && current != *wanted {
            call("TagRole", json!({"Tags": wanted.all_tags()})).await?;
        }
        if let Some(arn) = wanted.permissions_boundary_arn.as_ref()
            && current.permissions_boundary_arn.as_ref() != Some(arn)
        {
            call("PutRolePermissionsBoundary", json!({"PermissionsBoundary": arn})).await?;
        }
        for arn in wanted.extra_policy_arns.iter().filter(|arn| !current.extra_policy_arns.contains(arn)) {
            call("AttachRolePolicy", json!({"PolicyArn": arn})).await?;
        }
        // IAM's reads lag behind its writes, so the rest of the run goes by what it has accepted.
        self.role_settings.get(role.into(), Fresh::now(), async { Ok(wanted.clone()) }).await.map(drop)
    }
}
