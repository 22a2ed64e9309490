//! Delete: whether a group may go, under which rules, and what goes after it.

use std::sync::Arc;

use nodegroup_plugin::{Context, Props, Stored, decode};

use super::Handler;
use crate::{
    Belonging, Cloud, DeletionPolicy, Error, Field, Group, Json, Path, ReplaceStrategy, Result, Run, Spec, Status,
    client::half_deleted,
    model::{drain::DrainRules, marker::Marker},
    rollout::{self, Reason},
    state::{
        hidden::Hidden,
        lineage::import_command,
        run_context::{Notes, Predecessor},
    },
};

impl<C: Cloud> Handler<C> {
    pub(super) async fn delete_group(&self, context: &Context, stored: Stored) -> Result<()> {
        let (id, notes) = (stored.id.clone(), self.run_context().notes(&context.urn));
        // The predecessors of one successor share its surge, so they go one after the other.
        let _turn = match notes.due.and(notes.current_id).filter(|successor| *successor != id) {
            Some(successor) => {
                let turn = async { Ok(self.run_context().lock_delete(&format!("predecessors of {successor}")).await) };
                Some(self.client.writing(context).guard(turn).await?)
            }
            None => None,
        };
        Box::pin(self.delete_entry(context, stored)).await?;
        Box::pin(rollout::complete_successor(&self.client, &self.client.writing(context), &id)).await
    }

    async fn delete_entry(&self, context: &Context, stored: Stored) -> Result<()> {
        let (id, notes) = (&stored.id, self.run_context().notes(&context.urn));
        if let Some(user) = self.run_context().user_of(id, &context.urn) {
            let name = user.rsplit("::").next().unwrap_or_default();
            context.info(format!("the resource {name} still uses {id}, so only a stale entry for it leaves the stack"));
            return Ok(());
        }
        let outputs = Props::split(stored.outputs, None);
        let (hidden, olds) = (Hidden::of(&outputs), self.old_inputs(stored.inputs));
        let declared = olds.as_ref().map(|olds| &olds.spec);
        // The program's own policy wins, or a replaced group that PREVENT holds could never be let go.
        let old_policy = declared.and_then(|declared| declared.deletion_policy);
        let policy = notes.checked.as_ref().map_or(old_policy, |checked| checked.deletion_policy);
        // A group that never came up makes way for the next try, which may need its name.
        let is_retried =
            hidden.create_failed(decode(&outputs.json["status"]).unwrap_or_default()) && notes.predecessor.is_some();
        if [policy, old_policy].contains(&Some(DeletionPolicy::Abandon)) && !is_retried {
            context.warn(format!("deletionPolicy is ABANDON, so {id} keeps running, unmanaged"));
            return Ok(());
        }

        let run = self.client.writing(context);
        let _only_delete = run.guard(async { Ok(self.run_context().lock_delete(id).await) }).await?;
        let live = run.ask(|| self.client.cloud.read(id, declared, self.run_context().just_now())).await?;
        let live = live.map(|live| Group { status: hidden.status(live.status), ..live });
        if let Some(live) = &live {
            if is_stale(context, &notes, &hidden, live) {
                context.warn(format!(
                    "{id} is not deleted through this entry, because a resource has gone back to the group since. If no \
                     stack holds the group afterwards, `{}` brings it back",
                    import_command(context.name(), id)
                ));
                return Ok(());
            }
            if policy == Some(DeletionPolicy::Prevent)
                && !matches!(live.status, Status::CreateFailed | Status::Deleting)
            {
                return Err(Error::refused("deletionPolicy is PREVENT; set it to DELETE and run `pulumi up` first"));
            }
            if notes.deletes_first(id) {
                // The Create that follows takes over from the group as it is now.
                let last_seen = self.shapes.outputs_for(live, declared, &[&outputs], &hidden);
                let unmodelled = self.unmodelled(&run, live).await?;
                self.run_context().note(&context.urn, |notes| {
                    let predecessor =
                        notes.predecessor.get_or_insert_with(|| Predecessor::new(id, &Props::default(), &last_seen));
                    predecessor.outputs = Arc::new(last_seen.json.clone());
                    predecessor.unmodelled = unmodelled;
                });
            }
            let rules = self.drain_rules(&run, &notes, live, declared).await?;
            let reason = reason(&notes, id, self.run_context().looks_like_destroy());
            let pinned = olds.as_ref().map(|olds| pinned_inputs(&olds.props, live)).unwrap_or_default();
            Box::pin(rollout::remove_group(&self.client, &run, live, declared, &rules, reason, pinned)).await?;
        }
        match live.or_else(|| Some(Group::new(id.clone(), Spec::from_json(&outputs.json).ok()?))) {
            Some(group) => self.clean_up(context, &notes, &group, declared).await.map_err(half_deleted),
            None => Ok(()),
        }
    }

    /// Deletes what the cloud made beside a group, unless the program names it or a successor has use for it.
    async fn clean_up(
        &self,
        context: &Context,
        notes: &Notes,
        group: &Group<C>,
        declared: Option<&Spec<C>>,
    ) -> Result<()> {
        let named = declared.map(C::belongings).unwrap_or_default();
        // The drain may have used up the time, and this must not be what fails.
        let run = self.client.writing(context);
        let mut failures = Vec::new();
        for belonging in C::belongings(&group.spec).iter().filter(|belonging| !named.contains(belonging)) {
            if belonging.is_inherited && self.goes_to_successor(&run, notes, &group.id, belonging).await {
                continue;
            }
            if let Err(error) = run.persist(|| self.client.cloud.clean_up(&run, &group.spec, belonging)).await {
                failures.push(error.during(format!("deleting {belonging}")));
            }
        }
        failures.into_iter().reduce(|first, next| first.advise(next)).map_or(Ok(()), Err)
    }

    /// Whether the group that follows the `deleted` one has the belonging, or is still to be made and may get it.
    async fn goes_to_successor(&self, run: &Run<'_>, notes: &Notes, deleted: &str, belonging: &Belonging) -> bool {
        let context = run.context;
        let stays_on_cloud = notes.checked.is_none() || notes.checked_location.get(C::KEY).is_some();
        if notes.deletes_first(deleted)
            && notes.predecessor.is_some()
            && stays_on_cloud
            && !context.cancel.is_cancelled()
        {
            context.put_on_record(format!("keeping {belonging} for the successor")).await;
            self.run_context().note_predecessor(&context.urn, |predecessor| predecessor.left_belongings = true);
            return true;
        }
        let current = self.current_group(run, notes, deleted).await;
        current.is_some_and(|current| C::belongings(&current.spec).contains(belonging))
    }

    /// The group that the resource stands for now, if that is another one on this cloud.
    async fn current_group(&self, run: &Run<'_>, notes: &Notes, deleted: &str) -> Option<Group<C>> {
        let id = notes.current_id.as_ref().filter(|id| *id != deleted && C::recognises(id))?;
        self.client.current(run, id, None).await.ok()?
    }

    /// Delete is sent only the old inputs, and a stuck drain is put right in the new ones, which Check has seen.
    async fn drain_rules(
        &self,
        run: &Run<'_>,
        notes: &Notes,
        live: &Group<C>,
        declared: Option<&Spec<C>>,
    ) -> Result<DrainRules> {
        let old = declared.and_then(|declared| declared.drain.as_ref());
        let Some(new) = notes.checked.as_ref().map(|checked| checked.drain.as_ref()) else {
            return DrainRules::new(old);
        };
        let mut moves = !is_at(live, &notes.checked_location);
        // The provider's default region or project may have taken the successor elsewhere.
        if !moves
            && [new, old].iter().flatten().any(|drain| drain.kubeconfig.is_some())
            && let Some(successor) = self.current_group(run, notes, &live.id).await
        {
            moves = !successor.spec.is_in_cluster_of(&live.spec);
        }
        DrainRules::for_predecessor(new, old, moves)
    }
}

/// Whether a resource has gone back to the group since this entry was written, and so holds it through a newer one.
fn is_stale<C: Cloud>(context: &Context, notes: &Notes, hidden: &Hidden, live: &Group<C>) -> bool {
    let Some(token) = Marker::of(&live.spec).filter(Marker::is_token) else { return false };
    let has_moved_on = token.is_from(&context.urn)
        && notes.checked.is_some()
        && notes.current_id.as_ref().is_some_and(|id| *id != live.id);
    hidden.token.as_ref() != Some(&token) && !has_moved_on
}

/// The group's own values of those old inputs that follow something, and so would not describe it any more.
fn pinned_inputs<C: Cloud>(olds: &Props, live: &Group<C>) -> Vec<String> {
    let observed = live.spec.to_json();
    let rolling = C::table().fields().filter(|field| field.rolls() && !olds.secrets.touches(&field.path));
    let pin = |field: &Field<C::Call>| {
        let (written, value) = field.path.get(&olds.json).zip(field.path.get(&observed))?;
        let has_moved = written.is_string() && !field.satisfied(&field.path, Some(written), Some(value));
        has_moved.then(|| format!("{}: {value}", field.path))
    };
    rolling.filter_map(pin).collect()
}

fn reason(notes: &Notes, id: &str, looks_like_destroy: bool) -> Reason {
    let strategy = notes.checked.as_ref().and_then(|checked| checked.replace_strategy);
    if looks_like_destroy {
        Reason::Destroy
    } else if notes.deletes_first(id) && strategy == Some(ReplaceStrategy::DeleteFirst) {
        Reason::DeleteFirst
    } else if notes.current_id.as_ref().is_some_and(|current| current != id) {
        Reason::Replacement { has_way_back: notes.ways_back.iter().any(|way| way == id) }
    } else {
        Reason::Removal
    }
}

/// Whether the group is where these inputs say, however they spell it. A part that they leave out stays as it is.
fn is_at<C: Cloud>(group: &Group<C>, location: &Json) -> bool {
    let (observed, paths) = (group.spec.to_json(), || C::LOCATION.iter().map(|path| Path::from(*path)));
    let mut asked = observed.clone();
    paths().for_each(|path| path.set(&mut asked, path.get(location).cloned()));
    location.get(C::KEY).is_some()
        && Spec::<C>::from_json(&asked).is_ok_and(|asked| {
            let asked = asked.aligned(&group.spec, &group.id).to_json();
            paths().filter(|path| path.get(&asked).is_some()).all(|path| {
                C::table()
                    .field(&path)
                    .is_some_and(|field| field.satisfied(&path, path.get(&asked), path.get(&observed)))
            })
        })
}
