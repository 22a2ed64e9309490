//! The successor's side of a delete: finding it, and making sure that it can take over.

use std::time::Duration;

use nodegroup_drain::{Order, Session, Successor};

use super::{
    Lifecycle,
    kin::import_command,
    kubernetes::{WAYS_OUT, node_count},
    wait::gone,
};
use crate::{Cloud, Error, Group, Result, Run, Sizes, Spread, Status, model::drain::DrainRules, plan::held};

/// How long a successor's own Delete may take to arrive, when a destroy removes both.
const DESTROY_SKEW: Duration = Duration::from_secs(1);

/// The group that takes over from one that is deleted.
pub(super) struct Heir<C: Cloud> {
    pub group: Group<C>,
    /// Whether the engine has named it. One that only its marker points to may be in no stack, or in another.
    is_sure: bool,
    /// Whether we may give it more nodes.
    can_grow: bool,
}

impl<C: Cloud> Heir<C> {
    /// Whether it is going to bring nodes to the cluster of `old`.
    pub fn brings_nodes_for(&self, old: &Group<C>) -> bool {
        Lifecycle::are_neighbours(&self.group.spec, &old.spec)
            && (self.group.size > 0 || self.can_grow && old.may_serve())
    }
}

impl<C: Cloud> Lifecycle<C> {
    /// The group that takes over from `old`, unless that is being deleted too.
    pub(super) async fn heir(&self, run: &Run<'_>, old: &Group<C>) -> Result<Option<Heir<C>>> {
        if matches!(old.status, Status::CreateFailed | Status::Deleting | Status::DeleteFailed) {
            return Ok(None);
        }
        let notes = self.memory.recall(&run.context.urn);
        match notes.current_id.filter(|id| *id != old.id) {
            Some(id) if C::recognises(&id) => {
                let group =
                    self.current(run, &id, None).await?.ok_or_else(|| gone().during(format!("its successor {id}")))?;
                // Bounds alone do not tell a group that is meant to stay as it is.
                let is_wanted_scaling =
                    notes.checked.is_none_or(|inputs| Sizes::resolve(&inputs, Spread::FLAT, 0).autoscaling);
                let can_grow = is_wanted_scaling && held::held_sizes(&group, None).autoscaling;
                return Ok(Some(Heir { group, is_sure: true, can_grow }));
            }
            Some(id) if notes.is_unready => {
                return Err(Error::refused(format!("its successor {id} is not ready, so both groups stay")));
            }
            _ => {}
        }
        let Some(youngest) = self.youngest_after(run, old).await? else { return Ok(None) };
        run.pause(DESTROY_SKEW).await?;
        if self.memory.is_deleting(&youngest.id) {
            return Ok(None);
        }
        let found = self.current(run, &youngest.id, None).await?.filter(|group| group.status != Status::Deleting);
        Ok(found.map(|group| Heir { group, is_sure: false, can_grow: false }))
    }

    /// Makes sure that the successor is ready, and has as many as `nodes` if its bounds allow.
    pub(super) async fn ready_heir(
        &self,
        run: &Run<'_>,
        heir: &mut Heir<C>,
        nodes: u32,
        session: Option<&Session>,
    ) -> Result<()> {
        let Heir { group, is_sure, can_grow } = heir;
        let spec = group.spec.clone();
        self.join(run, group, &spec).await?;
        let (sizes, spread) = (held::held_sizes(group, None), C::spread(&spec));
        let needed = sizes.fit(spread.to_units(nodes), spread);
        if *can_grow && group.status == Status::Active && needed > sizes.size && node_count(group, session) < nodes {
            run.context.info(format!("grows its successor {} to {} nodes first", spec.name(), spread.to_nodes(needed)));
            self.resize(run, group, needed).await?;
        }
        let advice = match *is_sure {
            _ if group.status == Status::Active => return Ok(()),
            true => "Mend or undo the change and run `pulumi up` again".into(),
            false => format!(
                "If it is left over from a run that was killed, delete it, or bring it in with `{}`. To delete this \
                 group all the same, set NODEGROUP_DRAIN_FORCE=true",
                import_command(spec.name(), &group.id)
            ),
        };
        Err(Error::refused(format!(
            "its successor {} is not ready, so both groups stay: {}. {advice}",
            spec.name(),
            group.condition()
        )))
    }

    /// What the drain of `old` is to do.
    pub(super) async fn order(
        &self,
        run: &Run<'_>,
        old: &Group<C>,
        heir: Option<&Heir<C>>,
        session: &Session,
        rules: &DrainRules,
    ) -> Result<Order> {
        let group = C::nodes(old);
        if !rules.force {
            session
                .check_count(&group, old.counted_nodes())
                .map_err(|error| Error::refused(format!("{error}. {WAYS_OUT}")))?;
        }
        let mut order =
            Order { group, successor: None, prospects: self.prospects(run, old).await?, force: rules.force };
        let Some(heir) = heir
            .filter(|heir| heir.group.status == Status::Active && Self::are_neighbours(&heir.group.spec, &old.spec))
        else {
            return Ok(order);
        };
        let successor = Successor {
            group: C::nodes(&heir.group),
            nodes: node_count(&heir.group, Some(session)).max(1).min(heir.group.size),
            taint_keys: heir.group.spec.taints.iter().map(|taint| taint.key.clone()).collect(),
            machine: run.guard(self.cloud.machine(&heir.group.spec)).await.ok().flatten(),
        };
        order.prospects.retain(|prospect| prospect.group != successor.group);
        order.prospects.extend(heir.group.prospect().filter(|_| heir.can_grow));
        Ok(Order { successor: Some(successor), ..order })
    }
}
