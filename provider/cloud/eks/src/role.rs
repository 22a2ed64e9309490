//! The IAM role that is generated for a group whose program names none.
//!
//! It is known by the form of its name, also after an import. A successor keeps it, and it goes with the last group.

use std::time::{Duration, Instant};

use futures::future::try_join_all;
use nodegroup_group::{Error, ErrorKind, Fresh, Result, Run, Spec};
use nodegroup_http::linked_pages;
use serde::{Deserialize, de::DeserializeOwned};
use serde_json::json;

use crate::{
    Eks,
    aws::{Api, Region},
    ec2::Present,
    names,
};

const POLICIES: [&str; 3] = ["AmazonEKSWorkerNodePolicy", "AmazonEKS_CNI_Policy", "AmazonEC2ContainerRegistryReadOnly"];
/// How long a change of a role may take to be seen, by EKS or by IAM itself.
const PROPAGATION: Duration = Duration::from_secs(120);
const SHORTEST_PAUSE: Duration = Duration::from_millis(250);
const LONGEST_PAUSE: Duration = Duration::from_secs(8);

/// IAM's answer to a listing: one result, with one list.
#[derive(Deserialize)]
struct Listing<T> {
    #[serde(
        alias = "ListAttachedRolePoliciesResult",
        alias = "ListRolePoliciesResult",
        alias = "ListInstanceProfilesForRoleResult"
    )]
    result: ListResult<T>,
}

#[derive(Deserialize)]
struct ListResult<T> {
    #[serde(
        default = "Option::default",
        alias = "AttachedPolicies",
        alias = "PolicyNames",
        alias = "InstanceProfiles"
    )]
    list: Option<Members<T>>,
    #[serde(rename = "Marker")]
    next: Option<String>,
}

#[derive(Deserialize)]
pub struct Members<T> {
    #[serde(default = "Vec::new")]
    pub member: Vec<T>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct AttachedPolicy {
    policy_arn: String,
}

/// The ARN of a new role for a located spec.
pub fn new_arn(spec: &Spec<Eks>, region: &Region, account: &str) -> String {
    format!("arn:{}:iam::{account}:role/{}", region.partition(), names::generate(spec))
}

/// The name of the group's role, if that was generated for it or for a predecessor.
pub fn generated(spec: &Spec<Eks>) -> Option<&str> {
    let (_, name) = spec.block.node_role_arn.as_deref()?.split_once(":role/")?;
    names::is_generated(name).then_some(name)
}

/// Whether every generated role has this policy.
pub fn is_basic_policy(arn: &str) -> bool {
    arn.split_once(":iam::aws:policy/").is_some_and(|(_, name)| POLICIES.contains(&name))
}

/// Whether two ARNs name one role. Within an account a name is unique, whatever its path and letter case.
pub fn is_same(one: &str, other: &str) -> bool {
    let identity = |arn: &str| {
        let (account, path) = arn.split_once(":role/")?;
        Some((account.to_owned(), path.rsplit('/').next()?.to_lowercase()))
    };
    identity(one).is_some_and(|one| Some(one) == identity(other))
}

impl Eks {
    pub(crate) async fn iam<T: DeserializeOwned>(
        &self,
        region: &Region,
        action: &str,
        role: &str,
        fields: &[(&str, &str)],
    ) -> Result<T> {
        self.aws.query(Api::Iam, region, action, &[&[("RoleName", role)], fields].concat()).await
    }

    async fn listed<T: DeserializeOwned>(&self, region: &Region, action: &str, role: &str) -> Result<Vec<T>> {
        linked_pages(|marker| async move {
            let marker = marker.as_deref().map(|marker| ("Marker", marker));
            let Listing { result } = self.iam(region, action, role, marker.as_slice()).await?;
            Ok((result.list.into_iter().flat_map(|list| list.member).collect(), result.next))
        })
        .await
    }

    pub(crate) async fn attached_policies(&self, region: &Region, role: &str) -> Result<Vec<String>> {
        let attached = self.listed::<AttachedPolicy>(region, "ListAttachedRolePolicies", role).await?;
        Ok(attached.into_iter().map(|policy| policy.policy_arn).collect())
    }

    /// Creates the group's generated role, if it has one, and says whether EKS may not see it yet.
    pub(crate) async fn ensure_role(
        &self,
        run: &Run<'_>,
        region: &Region,
        spec: &Spec<Self>,
        has_ipv6: bool,
    ) -> Result<bool> {
        let Some(role) = generated(spec) else { return Ok(false) };
        let configure = || async {
            let Some(settings) = &spec.block.node_role else { return Ok(()) };
            self.configure_role(region, role, settings).await.map_err(|error| error.during("applying eks.nodeRole"))
        };
        // An inherited role is made again only if it went with a predecessor that was deleted first.
        if !role.starts_with(&names::stem(spec))
            && !self.attached_policies(region, role).await.is_err_and(|error| error.kind == ErrorKind::NotFound)
        {
            return configure().await.map(|()| false);
        }
        let create = async {
            run.context.put_on_record(format!("creating the node role {role}")).await;
            let trust = json!({
                "Version": "2012-10-17",
                "Statement": [{"Effect": "Allow", "Principal": {"Service": region.ec2_principal()}, "Action": "sts:AssumeRole"}],
            });
            let description =
                format!("Nodes of the EKS node group {} in the cluster {}", spec.name(), spec.block.cluster);
            let mut fields = spec.block.node_role.clone().unwrap_or_default().create_fields();
            fields["RoleName"] = role.into();
            fields["AssumeRolePolicyDocument"] = trust.to_string().into();
            fields["Description"] = description.into();
            match self.aws.query_with::<Present>(Api::Iam, region, "CreateRole", &fields).await {
                Err(error) if error.kind != ErrorKind::NameTaken => return Err(error),
                _ => {}
            }
            let complete = async {
                self.grant(region, role, has_ipv6).await?;
                configure().await
            };
            complete.await.map_err(|error| match error.kind {
                ErrorKind::NotFound if error.message.contains(role) => Error::new(ErrorKind::Busy, error.message),
                _ => error,
            })?;
            Ok(Instant::now())
        };
        let created = self.roles.get(role.into(), Fresh::ANY, create).await;
        let created =
            created.map_err(|error| error.during("generating a node role, which eks.nodeRoleArn would avoid"))?;
        Ok(created.elapsed() < PROPAGATION)
    }

    async fn grant(&self, region: &Region, role: &str, has_ipv6: bool) -> Result<()> {
        let partition = region.partition();
        let attach = |policy| async move {
            let arn = format!("arn:{partition}:iam::aws:policy/{policy}");
            self.iam::<Present>(region, "AttachRolePolicy", role, &[("PolicyArn", &arn)]).await
        };
        try_join_all(POLICIES.map(attach)).await?;
        if has_ipv6 {
            let policy = json!({
                "Version": "2012-10-17",
                "Statement": [{
                    "Effect": "Allow",
                    "Action": ["ec2:AssignIpv6Addresses", "ec2:UnassignIpv6Addresses"],
                    "Resource": format!("arn:{partition}:ec2:*:*:network-interface/*"),
                }],
            });
            let fields = [("PolicyName", "ipv6"), ("PolicyDocument", &policy.to_string())];
            self.iam::<Present>(region, "PutRolePolicy", role, &fields).await?;
        }
        Ok(())
    }

    /// Deletes the group's generated role, unless other nodes have come to use it.
    pub(crate) async fn delete_role(&self, run: &Run<'_>, region: &Region, role: &str) -> Result<()> {
        self.roles.forget(&role.into()).await;
        let started = Instant::now();
        loop {
            match self.dismantle(run, region, role).await {
                // IAM may still see the policies that it has just detached.
                Err(error) if error.message.contains("(DeleteConflict)") && started.elapsed() < PROPAGATION => {
                    run.context.progress(format!("waiting to delete the node role {role}: {error}"));
                    run.pause(started.elapsed().clamp(SHORTEST_PAUSE, LONGEST_PAUSE)).await?;
                }
                other => return other,
            }
        }
    }

    async fn dismantle(&self, run: &Run<'_>, region: &Region, role: &str) -> Result<()> {
        let (profiles, attached, inline) = tokio::try_join!(
            self.listed::<Present>(region, "ListInstanceProfilesForRole", role),
            self.attached_policies(region, role),
            self.listed::<String>(region, "ListRolePolicies", role),
        )?;
        if !profiles.is_empty() {
            run.context.warn(format!(
                "the generated IAM role {role} is kept, because other nodes use it. If they are not a NodeGroup's, delete it when they are gone"
            ));
            return Ok(());
        }
        let attached = attached.iter().map(|arn| ("DetachRolePolicy", "PolicyArn", arn));
        let inline = inline.iter().map(|name| ("DeleteRolePolicy", "PolicyName", name));
        let remove = |(action, key, value): (&'static str, &'static str, &String)| {
            let value = value.clone();
            async move { Error::optional(self.iam::<Present>(region, action, role, &[(key, &value)]).await) }
        };
        try_join_all(attached.chain(inline).map(remove).collect::<Vec<_>>()).await?;
        self.iam::<Present>(region, "DeleteRole", role, &[]).await.map(drop)
    }
}
