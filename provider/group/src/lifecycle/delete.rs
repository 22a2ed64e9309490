//! Delete: whether a group may go, under which rules, and what goes after it.

use std::sync::Arc;

use nodegroup_plugin::{Context, Props, Stored};

use super::{
    Lifecycle, WRITE_LIMIT, memory::Outgoing, predecessor::handover_rules, removal::half_deleted, state::is_stillborn,
};
use crate::{Cloud, DeletionPolicy, Error, Group, Json, Path, Result, Run, Spec, Status, model::drain::DrainRules};

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn delete_group(&self, context: &Context, stored: Stored) -> Result<()> {
        let old_outputs = Props::split(stored.outputs, None);
        let outputs = &old_outputs.json;
        let declared = self.old_inputs(stored.inputs).map(|olds| olds.spec);
        // The program's own policy wins, or a replaced group that PREVENT holds could never be let go.
        let old_policy = declared.as_ref().and_then(|declared| declared.deletion_policy);
        let policy = self.memory.recall(&context.urn).checked.map_or(old_policy, |checked| checked.deletion_policy);
        // A group that never came up makes way for the next try, which may need its name.
        let is_retried = is_stillborn(outputs) && self.memory.recall(&context.urn).outgoing.is_some();
        if [policy, old_policy].contains(&Some(DeletionPolicy::Abandon)) && !is_retried {
            context.warn(format!("deletionPolicy is ABANDON, so {} keeps running, unmanaged", stored.id));
            return Ok(());
        }

        let run = self.run(context, WRITE_LIMIT);
        let live = run.ask(|| self.cloud.read(&stored.id, declared.as_ref(), self.memory.just_now())).await?;
        let live = live.map(|live| live.after(outputs));
        if let Some(live) = &live {
            if policy == Some(DeletionPolicy::Prevent)
                && !matches!(live.status, Status::CreateFailed | Status::Deleting)
            {
                return Err(Error::refused("deletionPolicy is PREVENT; set it to DELETE and run `pulumi up` first"));
            }
            self.memory.note_deleting(&live.id, true);
            // A Create that follows in this run is the second half of a delete-first replacement.
            let last_seen = Arc::new(self.outputs(live, declared.as_ref(), &[&old_outputs]).json);
            self.memory.note(&context.urn, |notes| {
                let outgoing = notes.outgoing.get_or_insert_with(|| Outgoing::new(&live.id, last_seen.clone()));
                if outgoing.id == live.id {
                    outgoing.outputs = last_seen;
                }
            });
            let rules = self.drain_rules(&run, live, declared.as_ref()).await?;
            self.retire(&run, live, declared.as_ref(), &rules).await?;
        }
        match live.map(|live| live.spec).or_else(|| Spec::from_json(outputs).ok()) {
            Some(spec) => {
                // The drain may have used up the time, and this must not be what fails.
                let run = self.run(context, WRITE_LIMIT);
                run.persist(|| self.cloud.clean_up(&run, &spec)).await.map_err(half_deleted)
            }
            None => Ok(()),
        }
    }

    /// Delete is sent only the old inputs, and a stuck drain is mended in the new ones, which Check has seen.
    async fn drain_rules(&self, run: &Run<'_>, live: &Group<C>, declared: Option<&Spec<C>>) -> Result<DrainRules> {
        let notes = self.memory.recall(&run.context.urn);
        let old = declared.and_then(|declared| declared.drain.as_ref());
        let Some(new) = &notes.checked else { return DrainRules::new(old) };
        let mut moves = !Self::is_at(live, &notes.checked_location);
        // The provider's default region or project may have taken the successor elsewhere.
        if !moves
            && [new.drain.as_ref(), old].iter().flatten().any(|drain| drain.kubeconfig.is_some())
            && let Some(id) = notes.current_id.filter(|id| *id != live.id && C::recognises(id))
            && let Ok(Some(successor)) = self.current(run, &id, None).await
        {
            moves = !Self::are_neighbours(&successor.spec, &live.spec);
        }
        handover_rules(new, old, moves)
    }

    /// Whether the group is where these inputs say, however they spell it. A part that they leave out stays as it is.
    fn is_at(group: &Group<C>, location: &Json) -> bool {
        let (held, paths) = (group.spec.to_json(), || C::LOCATION.iter().map(|path| Path::from(*path)));
        let mut asked = held.clone();
        paths().for_each(|path| path.set(&mut asked, path.get(location).cloned()));
        location.get(C::KEY).is_some()
            && Spec::<C>::from_json(&asked).is_ok_and(|asked| {
                let asked = asked.aligned(&group.spec, &group.id).to_json();
                paths().filter(|path| path.get(&asked).is_some()).all(|path| {
                    C::table()
                        .field(&path)
                        .is_some_and(|field| field.satisfied(&path, path.get(&asked), path.get(&held)))
                })
            })
    }
}
