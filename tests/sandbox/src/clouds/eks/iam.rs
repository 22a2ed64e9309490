//! One account's IAM roles.

use std::collections::{BTreeMap, BTreeSet};

use percent_encoding::utf8_percent_encode;
use serde::Serialize;
use serde_json::{Value, json};

use super::{
    Scope,
    error::{Error, Result},
    nodegroups::tags,
    paging::Paging,
    query::{Parameters, iso_time},
    random_hex,
    signature::RESERVED,
};
use crate::{cloud::StringMap, engine::now, syntax::matches_pattern};

pub const MANAGED_POLICIES: [&str; 7] = [
    "AmazonEKSWorkerNodePolicy",
    "AmazonEKS_CNI_Policy",
    "AmazonEC2ContainerRegistryReadOnly",
    "AmazonEC2ContainerRegistryPullOnly",
    "AmazonEKSWorkerNodeMinimalPolicy",
    "AmazonSSMManagedInstanceCore",
    "CloudWatchAgentServerPolicy",
];

/// The account and the name in a role's ARN.
pub fn parse_role_arn(arn: &str) -> Option<(&str, &str)> {
    let well_formed = matches_pattern!(r"^arn:aws(-cn)?:iam::\d{12}:role/(.+/)?[\w+=,.@-]+$", arn);
    Some((arn.split(':').nth(4)?, arn.rsplit('/').next()?)).filter(|_| well_formed)
}

#[derive(Default, Serialize)]
pub struct Role {
    pub name: String,
    pub arn: String,
    path: String,
    trust_policy: Value,
    tags: StringMap,
    boundary: Option<String>,
    pub attached: BTreeSet<String>,
    pub inline: BTreeMap<String, Value>,
    #[serde(skip)]
    id: String,
    #[serde(skip)]
    description: Option<String>,
    #[serde(skip)]
    pub created_at: f64,
}

impl Role {
    pub fn trusts(&self, service: &str) -> bool {
        // A policy may give one value wherever it may give a list.
        fn each(value: &Value) -> &[Value] {
            value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
        }
        each(&self.trust_policy["Statement"]).iter().any(|statement| {
            statement["Effect"] == "Allow"
                && each(&statement["Action"]).contains(&json!("sts:AssumeRole"))
                && each(&statement["Principal"]["Service"]).contains(&json!(service))
        })
    }

    fn inline_record(&self, name: &str) -> Result<Value> {
        let document = self.inline.get(name).ok_or_else(|| no_such_inline_policy(name))?.to_string();
        let document = utf8_percent_encode(&document, RESERVED).to_string();
        Ok(json!({"RoleName": self.name, "PolicyName": name, "PolicyDocument": document}))
    }

    fn record(&self) -> Value {
        let tags: Vec<_> = self.tags.iter().map(|(key, value)| json!({"Key": key, "Value": value})).collect();
        json!({
            "RoleName": self.name,
            "RoleId": self.id,
            "Arn": self.arn,
            "Path": self.path,
            "CreateDate": iso_time(self.created_at),
            "Description": self.description,
            "AssumeRolePolicyDocument": utf8_percent_encode(&self.trust_policy.to_string(), RESERVED).to_string(),
            "MaxSessionDuration": 3600,
            "PermissionsBoundary": self.boundary.as_ref().map(|arn| json!({"PermissionsBoundaryType": "Policy", "PermissionsBoundaryArn": arn})),
            "Tags": (!tags.is_empty()).then_some(tags),
        })
    }
}

/// The profile that EKS wraps around a node role for as long as the group exists.
pub struct InstanceProfile {
    pub name: String,
    pub role_arn: String,
    pub created_at: f64,
}

pub struct Iam {
    pub account: String,
    pub partition: &'static str,
    /// By lower-case name, since names that differ only in case collide.
    pub roles: BTreeMap<String, Role>,
}

impl Iam {
    pub(super) fn new(scope: &Scope) -> Self {
        Self { account: scope.account.clone(), partition: scope.partition(), roles: BTreeMap::new() }
    }

    pub fn add_role(&mut self, name: &str, path: &str, trust_policy: Value) -> &mut Role {
        self.roles.entry(name.to_lowercase()).or_insert(Role {
            name: name.to_owned(),
            arn: format!("arn:{}:iam::{}:role{path}{name}", self.partition, self.account),
            path: path.to_owned(),
            trust_policy,
            id: format!("AROA{}", random_hex(17).to_uppercase()),
            created_at: now(),
            ..Role::default()
        })
    }

    pub fn handle(
        &mut self,
        action: &str,
        parameters: &Parameters,
        profiles: &[InstanceProfile],
        paging: Paging,
    ) -> Result<Value> {
        let page = |name: &str, items: Vec<Value>| {
            let page = paging.page(items, parameters.get("MaxItems"), 1..=1000, parameters.get("Marker"));
            let (items, marker) = page.map_err(Error::validation)?;
            Ok(json!({name: items, "IsTruncated": marker.is_some(), "Marker": marker}))
        };
        match action {
            "CreateRole" => return self.create_role(parameters),
            "GetRole" => return Ok(json!({"Role": self.role(parameters)?.record()})),
            "ListRolePolicies" => {
                return page("PolicyNames", self.role(parameters)?.inline.keys().map(|name| json!(name)).collect());
            }
            "GetRolePolicy" => return self.role(parameters)?.inline_record(parameters.required("PolicyName")?),
            "ListAttachedRolePolicies" => {
                let entry = |arn: &String| json!({"PolicyArn": arn, "PolicyName": arn.rsplit('/').next()});
                return page("AttachedPolicies", self.role(parameters)?.attached.iter().map(entry).collect());
            }
            "ListInstanceProfilesForRole" => return page("InstanceProfiles", self.profiles_of(parameters, profiles)?),
            "DeleteRole" => self.delete_role(parameters, profiles)?,
            "TagRole" => self.role(parameters)?.tags.extend(requested_tags(parameters)?),
            "UntagRole" => {
                let keys = parameters.list("TagKeys.member");
                self.role(parameters)?.tags.retain(|key, _| !keys.contains(&key.as_str()));
            }
            "PutRolePermissionsBoundary" => {
                self.role(parameters)?.boundary = Some(self.policy_arn(parameters.required("PermissionsBoundary")?)?);
            }
            "DeleteRolePermissionsBoundary" => {
                self.role(parameters)?.boundary.take().ok_or(no_such_entity("The role has no boundary.".to_owned()))?;
            }
            "AttachRolePolicy" => {
                let arn = self.policy_arn(parameters.required("PolicyArn")?)?;
                self.role(parameters)?.attached.insert(arn);
            }
            "DetachRolePolicy" => {
                let arn = parameters.required("PolicyArn")?;
                self.role(parameters)?
                    .attached
                    .take(arn)
                    .ok_or(no_such_entity(format!("Policy {arn} was not found.")))?;
            }
            "PutRolePolicy" => {
                let (name, document) = (parameters.required("PolicyName")?, policy(parameters, "PolicyDocument")?);
                self.role(parameters)?.inline.insert(name.to_owned(), document);
            }
            "DeleteRolePolicy" => {
                let name = parameters.required("PolicyName")?;
                self.role(parameters)?.inline.remove(name).ok_or_else(|| no_such_inline_policy(name))?;
            }
            _ => return Err(Error::invalid_action(action)),
        }
        Ok(Value::Null)
    }

    /// One of AWS's own policies that the sandbox knows, or any of the account's.
    fn policy_arn(&self, arn: &str) -> Result<String> {
        let of_aws = arn.strip_prefix(&format!("arn:{}:iam::aws:policy/", self.partition));
        let is_own = arn.starts_with(&format!("arn:{}:iam::{}:policy/", self.partition, self.account));
        if is_own || of_aws.is_some_and(|name| MANAGED_POLICIES.contains(&name)) {
            return Ok(arn.to_owned());
        }
        Err(no_such_entity(format!("Policy {arn} does not exist or is not attachable.")))
    }

    fn role(&mut self, parameters: &Parameters) -> Result<&mut Role> {
        let name = role_name(parameters)?;
        let missing = no_such_entity(format!("The role with name {name} cannot be found."));
        self.roles.get_mut(&name.to_lowercase()).ok_or(missing)
    }

    fn create_role(&mut self, parameters: &Parameters) -> Result<Value> {
        let name = role_name(parameters)?;
        let path = parameters.get("Path").unwrap_or("/");
        if !matches_pattern!(r"^/([!-~]+/)?$", path) {
            return Err(Error::validation("The specified value for path is invalid. It must begin and end with /."));
        }
        let (trust_policy, tags) = (policy(parameters, "AssumeRolePolicyDocument")?, requested_tags(parameters)?);
        if self.roles.contains_key(&name.to_lowercase()) {
            return Err(Error::new(409, "EntityAlreadyExists", format!("Role with name {name} already exists.")));
        }
        let boundary = parameters.get("PermissionsBoundary").map(|arn| self.policy_arn(arn)).transpose()?;
        let role = self.add_role(name, path, trust_policy);
        role.boundary = boundary;
        role.tags = tags;
        role.description = parameters.get("Description").map(str::to_owned);
        Ok(json!({"Role": role.record()}))
    }

    fn delete_role(&mut self, parameters: &Parameters, profiles: &[InstanceProfile]) -> Result<()> {
        let role = self.role(parameters)?;
        let first_step = if !role.attached.is_empty() {
            "detach all policies"
        } else if !role.inline.is_empty() {
            "delete policies"
        } else if profiles.iter().any(|profile| profile.role_arn == role.arn) {
            "remove roles from instance profile"
        } else {
            self.roles.remove(&role_name(parameters)?.to_lowercase());
            return Ok(());
        };
        Err(Error::new(409, "DeleteConflict", format!("Cannot delete entity, must {first_step} first.")))
    }

    fn profiles_of(&mut self, parameters: &Parameters, profiles: &[InstanceProfile]) -> Result<Vec<Value>> {
        let (partition, account) = (self.partition, self.account.clone());
        let role = self.role(parameters)?;
        let record = |profile: &InstanceProfile| {
            json!({
                "InstanceProfileName": profile.name,
                "InstanceProfileId": format!("AIPA{}", profile.name.replace('-', "").to_uppercase()),
                "Arn": format!("arn:{partition}:iam::{account}:instance-profile/{}", profile.name),
                "Path": "/",
                "CreateDate": iso_time(profile.created_at),
                "Roles": [role.record()],
            })
        };
        Ok(profiles.iter().filter(|profile| profile.role_arn == role.arn).map(record).collect())
    }
}

fn no_such_entity(message: String) -> Error {
    Error::new(404, "NoSuchEntity", message)
}

fn no_such_inline_policy(name: &str) -> Error {
    no_such_entity(format!("The role policy with name {name} cannot be found."))
}

fn role_name(parameters: &Parameters) -> Result<&str> {
    let name = parameters.required("RoleName")?;
    let constraint = if name.len() > 64 {
        "have length less than or equal to 64"
    } else if !matches_pattern!(r"^[\w+=,.@-]+$", name) {
        r"satisfy regular expression pattern: [\w+=,.@-]+"
    } else {
        return Ok(name);
    };
    Err(Error::validation(format!(
        "Value '{name}' at 'roleName' failed to satisfy constraint: Member must {constraint}"
    )))
}

fn policy(parameters: &Parameters, name: &str) -> Result<Value> {
    let document = serde_json::from_str::<Value>(parameters.required(name)?).ok();
    document.filter(|document| document.get("Statement").is_some()).ok_or(Error::new(
        400,
        "MalformedPolicyDocument",
        "Syntax errors in policy.",
    ))
}

fn requested_tags(parameters: &Parameters) -> Result<StringMap> {
    let mut requested = StringMap::new();
    for (tag, key) in parameters.structures("Tags.member", "Key") {
        let value = parameters.get(&format!("{tag}.Value")).unwrap_or_default();
        if !key.chars().chain(value.chars()).all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c)) {
            return Err(Error::validation(
                r"Tags must satisfy regular expression pattern: [\p{L}\p{Z}\p{N}_.:/=+\-@]*",
            ));
        }
        requested.insert(key.to_owned(), value.to_owned());
    }
    tags::check(&requested).map_err(Error::validation)?;
    Ok(requested)
}
