//! EKS's own calls on clusters and node groups.

use std::sync::Arc;

use futures::future::try_join_all;
use nodegroup_group::{
    Accepted, Error, ErrorKind, Fresh, Group, Groups, Json, Progress, Result, Run, Spec, Status, Step, Unmodelled,
    Unreadable,
};
use nodegroup_http::{Method, linked_pages};
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::{
    Eks,
    aws::Region,
    block::{Block, EksLaunchTemplate},
    bodies,
    id::{ClusterRef, GroupRef},
    role,
    table::Call,
    versions,
    wire::{self, Cluster, ClusterAnswer, Created, Issue, NodegroupAnswer, NodegroupNames, Update, UpdateAnswer},
};

/// A cluster, with its region resolved.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Place {
    pub region: Region,
    pub cluster: String,
}

fn parse_id(id: &str) -> Result<GroupRef> {
    GroupRef::parse(id).ok_or_else(|| Error::refused(format!("{id:?} is not the id of an EKS node group")))
}

impl Eks {
    async fn resolve(&self, cluster: &ClusterRef) -> Result<Place> {
        let region = match &cluster.region {
            Some(region) => region.clone(),
            None => self.aws.default_region().await?,
        };
        Ok(Place { region, cluster: cluster.name.clone() })
    }

    pub(crate) async fn place(&self, block: &Block) -> Result<Place> {
        self.resolve(&ClusterRef::of(block)?).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        place: &Place,
        method: Method,
        path: &[&str],
        query: &[(&str, &str)],
        body: Option<Json>,
    ) -> Result<T> {
        self.aws.eks(&place.region, method, &[&["clusters", &place.cluster], path].concat(), query, body).await
    }

    pub(crate) async fn cluster(&self, place: &Place, fresh: Fresh) -> Result<Arc<Cluster>> {
        let fetch = async { Ok(self.call::<ClusterAnswer>(place, Method::GET, &[], &[], None).await?.cluster) };
        self.clusters.get(place.clone(), fresh, fetch).await
    }

    /// A name means nothing in another account: what it finds there, or fails to find, is not the user's.
    async fn check_account(&self, place: &Place, expected: Option<&String>, seen: Option<String>) -> Result<()> {
        let Some(expected) = expected else { return Ok(()) };
        let actual = match seen {
            Some(account) => account,
            None => self.aws.account(&place.region).await?.to_string(),
        };
        if actual == *expected {
            return Ok(());
        }
        Err(Error::refused(format!(
            "the cluster {} is in the AWS account {expected}, but the credentials are for the account {actual}; \
             use that account's credentials, profile or role",
            place.cluster
        )))
    }

    pub(crate) async fn find_cluster(&self, spec: &mut Spec<Self>) -> Result<String> {
        let named = ClusterRef::of(&spec.block)?;
        let place = self.resolve(&named).await?;
        let found = Error::optional(self.cluster(&place, Fresh::lately()).await)?;
        let account = found.as_ref().and_then(|cluster| ClusterRef::parse(&cluster.arn)?.account);
        self.check_account(&place, named.account.as_ref(), account.clone()).await?;
        let Place { region, cluster } = place;
        if found.is_none() {
            let account = self.aws.account(&region).await?;
            return Err(Error::new(
                ErrorKind::NotFound,
                format!("there is no cluster {cluster} in {region} of the AWS account {account}"),
            ));
        }
        let description =
            format!("the cluster {cluster}, region {region}, AWS account {}", account.unwrap_or_default());
        (spec.block.cluster, spec.block.region) = (cluster, Some(region.to_string()));
        Ok(description)
    }

    /// EKS's record of a group, if there is such a group.
    pub(crate) async fn record(&self, place: &Place, name: &str) -> Result<Option<Json>> {
        let answer = self.call::<NodegroupAnswer<Json>>(place, Method::GET, &["node-groups", name], &[], None).await;
        Ok(Error::optional(answer)?.map(|answer| answer.nodegroup))
    }

    async fn describe(&self, place: &Place, name: &str) -> Result<Option<Group<Self>>> {
        let Some(record) = self.record(place, name).await? else { return Ok(None) };
        let mut group = wire::group(record)?;
        Box::pin(self.read_settings(place, &mut group)).await?;
        self.correct_size(&mut group).await?;
        Ok(Some(group))
    }

    pub(crate) async fn find_group(&self, id: &str, declared: Option<&Spec<Self>>) -> Result<Option<Group<Self>>> {
        let GroupRef { cluster, name } = parse_id(id)?;
        let place = self.resolve(&cluster).await?;
        let found = self.describe(&place, &name).await?;
        let account = found.as_ref().and_then(|group| GroupRef::parse(&group.id)?.cluster.account);
        self.check_account(&place, cluster.account.as_ref(), account).await?;
        // Another ARN under the same name is a group that somebody created after ours went.
        let Some(mut group) = found.filter(|group| cluster.account.is_none() || group.id == id) else {
            return Ok(None);
        };
        Box::pin(self.read_role(&place.region, &mut group, declared)).await?;
        Ok(Some(group))
    }

    pub(crate) async fn group_names(&self, place: &Place) -> Result<Vec<String>> {
        let page = |token: Option<String>| async move {
            let query =
                [&[("maxResults", "100")], token.as_deref().map(|token| ("nextToken", token)).as_slice()].concat();
            let page: NodegroupNames = self.call(place, Method::GET, &["node-groups"], &query, None).await?;
            Ok((page.nodegroups, page.next_token))
        };
        linked_pages(page).await
    }

    /// EKS lists only names, so each group takes a request.
    pub(crate) async fn find_groups(&self, place: &Place, name: Option<&str>) -> Result<Groups<Self>> {
        let names = match name {
            Some(name) => vec![name.into()],
            None => self.group_names(place).await?,
        };
        let describe = |name: String| async move {
            match self.describe(place, &name).await {
                Err(error) if error.kind == ErrorKind::Refused => Ok(Some(Err(Unreadable { name, error }))),
                other => other.map(|group| group.map(Ok)),
            }
        };
        Ok(try_join_all(names.into_iter().map(describe)).await?.into_iter().flatten().collect())
    }

    /// A refusal while the cluster itself is changing says nothing about the request.
    pub(crate) async fn blame_cluster(&self, place: &Place, error: Error) -> Error {
        if error.kind == ErrorKind::Refused
            && let Ok(cluster) = self.cluster(place, Fresh::now()).await
            && matches!(cluster.status.as_str(), "CREATING" | "UPDATING")
        {
            return Error::new(
                ErrorKind::Busy,
                format!("the cluster {} is {}: {error}", place.cluster, cluster.status),
            );
        }
        error
    }

    /// Asks for the group, and again at its fallback version if EKS refuses its own.
    async fn ask_for(
        &self,
        run: &Run<'_>,
        place: &Place,
        spec: &Spec<Self>,
        generated: Option<&EksLaunchTemplate>,
        carried: &[Unmodelled],
    ) -> Result<Created> {
        let ask = |spec: &Spec<Self>| {
            let body = Some(bodies::create(spec, generated, carried));
            self.call::<NodegroupAnswer<Created>>(place, Method::POST, &["node-groups"], &[], body)
        };
        match (ask(spec).await, &spec.block.fallback_version) {
            (Err(error), Some(version)) if versions::is_refused(&error) => {
                let mut newer = spec.clone();
                newer.version = Some(version.clone());
                // Without a release, EKS takes the newest of that version.
                newer.block.release_version.take_if(|_| spec.block.follows_latest);
                let answer = ask(&newer).await?;
                run.context.warn(format!("the successor is created at {version}, because EKS said: {error}"));
                Ok(answer.nodegroup)
            }
            (answer, _) => Ok(answer?.nodegroup),
        }
    }

    pub(crate) async fn create_group(
        &self,
        run: &Run<'_>,
        spec: &Spec<Self>,
        carried: &[Unmodelled],
    ) -> Result<Accepted> {
        let place = self.place(&spec.block).await?;
        let cluster = self.cluster(&place, Fresh::ANY).await?;
        let has_ipv6 = cluster
            .kubernetes_network_config
            .as_ref()
            .is_some_and(|network| network.ip_family.as_deref() == Some("ipv6"));
        let has_new_role = Box::pin(self.ensure_role(run, &place.region, spec, has_ipv6)).await?;
        let generated = Box::pin(self.ensure_template(run, &place, spec)).await?;
        match self.ask_for(run, &place, spec, generated.as_ref(), carried).await {
            Ok(created) => Ok(Accepted { id: created.nodegroup_arn, operation: None }),
            Err(error)
                if has_new_role
                    && error.message.contains("InvalidParameter")
                    && error.message.to_lowercase().contains("role") =>
            {
                Err(Error::new(ErrorKind::Busy, format!("the new node role has not propagated to EKS yet: {error}")))
            }
            Err(error) => Err(self.blame_cluster(&place, self.templates.excuse(spec, error)).await),
        }
    }

    pub(crate) async fn update_group(&self, call: Call, step: &Step<'_, Self>) -> Result<Option<String>> {
        let live = step.live;
        let place = self.place(&live.spec.block).await?;
        let (action, body) = match call {
            Call::Role => {
                let Some(name) = role::generated(&live.spec) else { return Ok(None) };
                let settings = step.target.block.node_role.clone().unwrap_or_default();
                return Box::pin(self.configure_role(&place.region, name, &settings)).await.map(|()| None);
            }
            Call::Tags => return self.retag(&place, step).await.map(|()| None),
            Call::Config => ("update-config", bodies::config(step)),
            Call::Version => {
                let generated = Box::pin(self.version_for_roll(&place, step)).await?;
                ("update-version", bodies::version(step, generated.as_ref()))
            }
        };
        match self
            .call::<UpdateAnswer>(&place, Method::POST, &["node-groups", live.spec.name(), action], &[], Some(body))
            .await
        {
            Ok(UpdateAnswer { update }) => Ok((update.status != "Successful").then_some(update.id)),
            // Such a group can stay as it is for ever, so waiting would not help.
            Err(error) if error.kind == ErrorKind::Busy && live.status != Status::Active => {
                Err(Error::refused(format!(
                    "{error}. The group is {}: {}. Remove the cause, or replace the group with `pulumi up --replace`",
                    live.cloud_status,
                    live.problems.join("; ")
                )))
            }
            Err(error) => Err(self.blame_cluster(&place, self.templates.excuse(&live.spec, error)).await),
        }
    }

    async fn retag(&self, place: &Place, Step { live, target, .. }: &Step<'_, Self>) -> Result<()> {
        let (set, removed) = bodies::map_delta(&live.spec.tags, &target.tags);
        let path = ["tags", &live.id];
        // Removals go first, to stay under the limit on tags.
        if !removed.is_empty() {
            let query = removed.into_iter().map(|key| ("tagKeys", key)).collect::<Vec<_>>();
            self.aws.eks::<Json>(&place.region, Method::DELETE, &path, &query, None).await?;
        }
        if !set.is_empty() {
            self.aws.eks::<Json>(&place.region, Method::POST, &path, &[], Some(json!({"tags": set}))).await?;
        }
        Ok(())
    }

    pub(crate) async fn update_progress(&self, id: &str, update: &str) -> Result<Progress> {
        let GroupRef { cluster, name } = parse_id(id)?;
        let place = self.resolve(&cluster).await?;
        let answer: UpdateAnswer =
            self.call(&place, Method::GET, &["updates", update], &[("nodegroupName", &name)], None).await?;
        let Update { status, errors, .. } = answer.update;
        let errors = errors.unwrap_or_default().iter().map(Issue::describe).collect::<Vec<_>>().join("; ");
        Ok(match status.as_str() {
            "Successful" => Progress::Done,
            "Failed" | "Cancelled" if errors.contains("PodEvictionFailure") => {
                Progress::Failed(format!("{errors}. Loosen the PodDisruptionBudget, or set upgrade.force"))
            }
            "Failed" | "Cancelled" => Progress::Failed(format!("the update ended as {status}: {errors}")),
            _ => Progress::Running(None),
        })
    }

    pub(crate) async fn delete_group(&self, group: &Group<Self>) -> Result<()> {
        if group.status == Status::Deleting {
            return Ok(());
        }
        let place = self.place(&group.spec.block).await?;
        self.call::<Json>(&place, Method::DELETE, &["node-groups", group.spec.name()], &[], None).await.map(drop)
    }
}
