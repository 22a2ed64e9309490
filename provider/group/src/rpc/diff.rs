//! Diff: what the new inputs would change, judged against the outputs in state.

use nodegroup_drain::count;
use nodegroup_plugin::{ChangeRequest, Context, Diff, DiffEntry, Props, decode};

use super::{Handler, Inputs};
use crate::{
    Change, Changes, Cloud, DeletionPolicy, Faults, Path, ReplaceStrategy, Result, Spec, Status,
    model::sizes,
    state::{hidden::Hidden, run_context::Predecessor},
    update::{announce, comparison::Comparison, replacement::Replacement, table::Effect},
};

/// A change request, decoded and compared.
pub(super) struct Compared<C: Cloud> {
    /// The new inputs, aligned with the group.
    pub news: Inputs<C>,
    pub olds: Props,
    pub outputs: Props,
    pub hidden: Hidden,
    pub observed: Spec<C>,
    pub changes: Changes<C::Call>,
    /// Whether the cloud has upgraded the group past the program's version.
    pub overtaken: bool,
    /// The new size, if a shrink is made by a replacement.
    pub shrinks_to: Option<u32>,
}

impl<C: Cloud> Handler<C> {
    pub(super) async fn compare(&self, context: &Context, request: &ChangeRequest) -> Result<Compared<C>> {
        let notes = self.run_context().notes(&context.urn);
        let mut news = self.inputs(request.news.clone())?;
        let outputs = Props::split(request.stored.outputs.clone(), None);
        let hidden = Hidden::of(&outputs);
        let stored = Spec::<C>::from_json(&outputs.json).map_err(|error| error.during("the group's state"))?;
        // The state of a create that was never read back is in the words of its request.
        let observed = stored.aligned(&stored, &request.stored.id);
        let old_inputs = self.old_inputs(request.stored.inputs.clone());
        let followed_cluster = old_inputs.as_ref().is_some_and(Inputs::follows_cluster);
        let (olds, mut last_applied) = match old_inputs {
            Some(olds) => (olds.props, olds.spec),
            None => (Props::default(), observed.clone()),
        };

        // After going back, the inputs hold the name that Check had generated for a new group.
        if !notes.has_fixed_name() && news.spec.name.is_some() && news.spec.name == last_applied.name {
            news.spec.name.clone_from(&observed.name);
        }

        let mut forced = None;
        if !notes.refreshing {
            last_applied = hidden.with_sent(last_applied)?;
            let run = self.client.reading(context);
            if news.follows_cluster() {
                news.spec.version = run.ask(|| self.client.cloud.cluster_version(&observed)).await?;
            } else if followed_cluster {
                last_applied.version.clone_from(&observed.version);
            }
            let look = || async {
                let mut desired = news.spec.clone();
                let forced = self.client.cloud.look_ahead(&mut desired, &observed, &news.props.unknowns).await?;
                Ok((desired, forced))
            };
            (news.spec, forced) = run.ask(look).await?;
        }
        C::align(&mut news.spec, &observed, &request.stored.id);
        C::align(&mut last_applied, &observed, &request.stored.id);

        let comparison = Comparison {
            desired: &news.spec,
            observed: &observed,
            last_applied: &last_applied,
            current_size: decode(&outputs.json["currentSize"]).ok(),
            unknowns: &news.props.unknowns,
            ignored: &request.ignored,
            adopting: notes.imported,
        };
        let (mut changes, overtaken) = (comparison.changes(), comparison.is_overtaken());
        if !notes.refreshing && hidden.rolling.is_none() {
            let has_failed = decode(&outputs.json["status"]).is_ok_and(Status::has_failed);
            comparison.roll_again(&hidden.unrolled(), has_failed, &mut changes);
        }
        if let Some(forced) = forced {
            for change in changes.0.iter_mut().filter(|change| change.path == forced.path) {
                *change = Change { effect: Effect::Replace, reason: Some(forced.reason.clone()), ..change.clone() };
            }
        }
        let mut compared = Compared { news, olds, outputs, hidden, observed, changes, overtaken, shrinks_to: None };
        if !notes.refreshing {
            self.replace_instead_of_rolling(context, &mut compared)?;
            Box::pin(self.replace_instead_of_shrinking(context, &request.stored.id, &mut compared)).await?;
        }
        Ok(compared)
    }

    pub(super) async fn diff_group(&self, context: &Context, request: ChangeRequest) -> Result<Diff> {
        let mut compared = self.compare(context, &request).await?;
        let notes = self.run_context().notes(&context.urn);
        if !notes.refreshing && compared.changes.replacing().is_empty() {
            let back = self.changes_that_go_back(context, &compared).await?;
            compared.changes.0.retain(|change| back.iter().all(|other| !change.path.starts_with(&other.path)));
            compared.changes.0.extend(back.0);
        }
        let Compared { news, olds, outputs, hidden, observed, changes, .. } = &compared;
        let mut diff = Diff { entries: changes.entries(&news.props.json, &olds.json), delete_first: false };
        if notes.refreshing {
            return Ok(diff);
        }
        explain_unapplied_inputs(context, &compared, notes.imported);
        let entry =
            |path, replaces| DiffEntry { path, had_value: true, has_value: true, replaces, from_inputs: !replaces };
        // An input that has become secret must become secret in the outputs too.
        let exposed = news.props.secrets.iter().filter(|path| !outputs.secrets.covers(path)).map(Path::outside_lists);
        let exposed = exposed.filter(|path| path.get(&outputs.json).is_some());
        if diff.entries.is_empty() {
            diff.entries.extend(exposed.map(|path| entry(path, false)));
        }

        let replacing = changes.replacing();
        let status = decode(&outputs.json["status"]).unwrap_or_default();
        let is_half_deleted = status == Status::DeleteFailed && !notes.imported;
        let has_failed = hidden.create_failed(status)
            || is_half_deleted && news.spec.deletion_policy != Some(DeletionPolicy::Prevent);
        if has_failed {
            diff.entries.push(entry("status".into(), true));
        }
        let predecessor = (has_failed || !replacing.is_empty()).then(|| Predecessor {
            causes: announce::names(&replacing),
            certain: replacing.iter().any(|change| change.certain),
            moves: C::LOCATION.iter().any(|path| replacing.has(path))
                || replacing.iter().any(|change| change.is(C::KEY)),
            resizes: changes.has(sizes::DESIRED),
            shrinks_to: compared.shrinks_to,
            changes_version: changes.has("version"),
            ..Predecessor::new(&request.stored.id, olds, outputs)
        });
        let keeps_name = notes.has_fixed_name() && news.spec.name == observed.name;
        // Create would be too late to refuse: the old group may have been deleted by then.
        if let Some(predecessor) = predecessor
            .as_ref()
            .filter(|predecessor| predecessor.certain && !has_failed && !notes.has_checked_replacement)
        {
            let (mut faults, shares_name) =
                (Faults::new(&news.props.unknowns, false), keeps_name && !predecessor.moves);
            Replacement { causes: &predecessor.causes, old: observed, new: &news.spec, shares_name }.check(&mut faults);
            faults.finish(context)?;
        }
        // Such a group has nothing to hand over, and holds the name.
        let frees_name = has_failed && keeps_name;
        diff.delete_first =
            predecessor.is_some() && (news.spec.replace_strategy == Some(ReplaceStrategy::DeleteFirst) || frees_name);
        self.run_context().note_diff(&context.urn, &request.stored.id, hidden, predecessor);
        Ok(diff)
    }
}

/// Says so where an input that is new in this run is deliberately not applied.
fn explain_unapplied_inputs<C: Cloud>(context: &Context, compared: &Compared<C>, imported: bool) {
    let Compared { news, olds, outputs, observed, overtaken, .. } = compared;
    if *overtaken && news.props.json["version"] != olds.json["version"] {
        let version = observed.version.as_deref().unwrap_or_default();
        context.warn(format!("version: the group is already at {version}, and is not downgraded"));
    }
    if let Some((desired, live)) = news.spec.desired_size.zip(outputs.json["currentSize"].as_u64())
        && imported
        && news.spec.sizes().autoscaling
        && u64::from(C::spread(observed).to_nodes(desired)) != live
    {
        let nodes = count(live as usize, "node");
        context.info(format!("desiredSize: the autoscaler has the group at {nodes}, and an import leaves it there"));
    }
}
