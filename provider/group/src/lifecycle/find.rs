//! Looks at groups on behalf of the functions, and of another cloud.

use async_trait::async_trait;
use nodegroup_plugin::{Context, Resource};

use super::{Lifecycle, READ_LIMIT};
use crate::{Cloud, Group, Path, Portable, Result, Spec, Status, Summary};

/// One cloud's side of the provider, with its types erased.
#[async_trait]
pub trait Backend: Resource {
    /// The groups of a cluster by name, or the one of this name. `None` if `cluster` is not one of this cloud's.
    async fn groups(&self, context: &Context, cluster: &str, name: Option<&str>) -> Result<Option<Vec<Summary>>>;

    /// How many nodes a group has now. `None` if it is gone.
    async fn size(&self, context: &Context, id: &str) -> Result<Option<u32>>;
}

#[async_trait]
impl<C: Cloud> Backend for Lifecycle<C> {
    async fn groups(&self, context: &Context, cluster: &str, name: Option<&str>) -> Result<Option<Vec<Summary>>> {
        let Some(block) = C::in_cluster(cluster) else { return Ok(None) };
        let find = || async {
            let mut spec = Spec::<C> { portable: Portable::default(), block: block.clone() };
            self.cloud.locate(&mut spec).await?;
            Ok((spec.to_json(), self.cloud.list(&spec, name, self.memory.recent()).await?))
        };
        let (located, groups) = self.run(context, READ_LIMIT).ask(find).await?;
        // A cloud may list more than the cluster, where names are unique over more.
        let path = Path::from(C::LOCATION[0]);
        let is_member = |group: &Group<C>| {
            group.status != Status::Deleting && path.get(&group.spec.to_json()) == path.get(&located)
        };
        let mut groups = groups.into_iter().filter(is_member).map(Summary::from).collect::<Vec<_>>();
        groups.sort_by(|a, b| a.name.cmp(&b.name));
        Ok(Some(groups))
    }

    async fn size(&self, context: &Context, id: &str) -> Result<Option<u32>> {
        let found = self.current(&self.run(context, READ_LIMIT), id, None).await;
        Ok(found.map_err(|error| error.during(format!("reading {id}")))?.map(|group| group.size))
    }
}
