//! Predecessors and successors, found through this run's notes and through the marker label.

use std::sync::Arc;

use futures::future::try_join_all;
use nodegroup_drain::Prospect;

use super::{Lifecycle, memory::Outgoing};
use crate::{Cloud, Fresh, Group, Result, Run, Spec, Status, catalog::RESOURCE, model::marker::Marker};

/// What a census keeps of a group.
pub(super) struct Listed {
    id: String,
    name: String,
    marker: Option<Marker>,
    prospect: Option<Prospect>,
}

/// What a successor takes over.
pub(super) struct Legacy<C: Cloud> {
    /// The number of nodes to start with, before the successor's own bounds.
    pub size: u32,
    /// The group that serves, unless none ever came up.
    pub spec: Option<Spec<C>>,
    /// Those that still exist.
    pub living: Vec<Group<C>>,
}

/// The command that brings a group into a stack.
pub(super) fn import_command(name: &str, id: &str) -> String {
    shlex::try_join(["pulumi", "import", RESOURCE, name, id]).unwrap_or_default()
}

impl<C: Cloud> Lifecycle<C> {
    async fn census(&self, run: &Run<'_>, spec: &Spec<C>) -> Result<Arc<Vec<Listed>>> {
        let listed = |group: Group<C>| Listed {
            marker: Marker::of(&group.spec),
            prospect: group.prospect().filter(|_| Self::are_neighbours(&group.spec, spec)),
            name: group.spec.name().into(),
            id: group.id,
        };
        let list =
            || async { Ok(self.cloud.list(spec, None, self.memory.recent()).await?.into_iter().map(listed).collect()) };
        run.ask(|| self.census.get(Self::location(&spec.to_json()), Fresh::ANY, list())).await
    }

    /// The other groups of the cluster that an autoscaler can grow.
    pub(super) async fn prospects(&self, run: &Run<'_>, group: &Group<C>) -> Result<Vec<Prospect>> {
        let census = self.census(run, &group.spec).await?;
        let listed = census.iter().filter_map(|listed| listed.prospect.clone());
        let own = C::nodes(group);
        Ok(listed.chain(self.cluster(&group.spec).new_prospects()).filter(|prospect| prospect.group != own).collect())
    }

    /// The groups of the cluster that passed `keep` when this run first looked, and that still exist.
    async fn neighbours(&self, run: &Run<'_>, spec: &Spec<C>, keep: impl Fn(&Listed) -> bool) -> Result<Vec<Group<C>>> {
        let census = self.census(run, spec).await?;
        let ids = census.iter().filter(|listed| keep(listed)).map(|listed| &listed.id).collect::<Vec<_>>();
        let groups = try_join_all(ids.into_iter().map(|id| self.current(run, id, None))).await?;
        Ok(groups.into_iter().flatten().collect())
    }

    /// The group that has the name which `spec` asks for.
    pub(super) async fn namesake(&self, run: &Run<'_>, spec: &Spec<C>) -> Result<Option<Group<C>>> {
        Ok(self.neighbours(run, spec, |listed| listed.name == spec.name()).await?.pop())
    }

    /// What the groups before this one leave to it. A successor that failed may stand between it and the one that serves.
    pub(super) async fn legacy(
        &self,
        run: &Run<'_>,
        spec: &Spec<C>,
        outgoing: Option<&Outgoing>,
    ) -> Result<Option<Legacy<C>>> {
        let context = run.context;
        let is_relative = |listed: &Listed| {
            listed.marker.as_ref().is_some_and(|marker| marker.is_from(&context.urn))
                && outgoing.is_none_or(|outgoing| outgoing.id != listed.id)
        };
        let mut groups = self.neighbours(run, spec, is_relative).await?;
        groups.retain(|group| group.status != Status::Deleting);
        for group in groups.iter().filter(|group| group.spec.name != spec.name) {
            context.warn(format!(
                "this resource created the group {} earlier. If this run does not go on to delete it, it is left \
                 over from a run that was killed, and `{}` brings it back into the stack",
                group.spec.name(),
                import_command(group.spec.name(), &group.id)
            ));
        }
        let mut living = groups.clone();
        if let Some(outgoing) = outgoing.filter(|outgoing| C::recognises(&outgoing.id)) {
            let live = self.current(run, &outgoing.id, None).await?.map(|live| live.after(&outgoing.outputs));
            // A healthy predecessor is the one that serves, and a marker is no reason to prefer another.
            if live.as_ref().is_some_and(|live| live.status == Status::Active) {
                groups.clear();
                living.clear();
            }
            living.extend(live.clone());
            groups.extend(live.or_else(|| departed(outgoing)));
        }
        let elsewhere = outgoing.filter(|outgoing| !C::recognises(&outgoing.id)).map(|outgoing| outgoing.size);
        let size = groups.iter().map(|group| group.size).chain(elsewhere).max();
        let serving =
            groups.into_iter().filter(|group| group.status != Status::CreateFailed).max_by_key(|group| group.size);
        Ok(size.map(|size| Legacy { size, spec: serving.map(|group| group.spec), living }))
    }

    /// The last group that this resource created after `old`, going by their markers.
    pub(super) async fn youngest_after(&self, run: &Run<'_>, old: &Group<C>) -> Result<Option<Group<C>>> {
        let (urn, own) = (&run.context.urn, Marker::of(&old.spec));
        let is_younger =
            |listed: &Listed| listed.marker.as_ref().is_some_and(|m| m.is_from(urn)) && listed.marker > own;
        Ok(self.neighbours(run, &old.spec, is_younger).await?.into_iter().max_by_key(|group| Marker::of(&group.spec)))
    }
}

/// A predecessor that was deleted first, as it was last seen.
fn departed<C: Cloud>(outgoing: &Outgoing) -> Option<Group<C>> {
    let group = Group::new(outgoing.id.clone(), Spec::from_json(&outgoing.outputs).ok()?);
    Some(Group { size: outgoing.size, status: outgoing.status, ..group })
}
