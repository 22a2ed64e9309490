//! Diff: what the new inputs would change, judged against the outputs in state.

use nodegroup_plugin::{ChangeRequest, Context, Diff, DiffEntry, Props, decode};

use super::{
    Inputs, Lifecycle, READ_LIMIT,
    memory::Outgoing,
    sent,
    state::{Unrolled, is_stillborn},
};
use crate::{
    Change, Changes, Cloud, DeletionPolicy, Faults, Path, ReplaceStrategy, Result, Spec, Status,
    model::sizes,
    plan::{announce, comparison::Comparison, replacement::Replacement, table::Effect},
};

/// A change request, decoded and compared.
pub(super) struct Compared<C: Cloud> {
    /// The new inputs, aligned with the group.
    pub news: Inputs<C>,
    pub olds: Props,
    pub outputs: Props,
    pub held: Spec<C>,
    pub changes: Changes<C::Call>,
    /// Whether the cloud has upgraded the group past the program's version.
    pub overtaken: bool,
}

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn compare(&self, context: &Context, request: &ChangeRequest) -> Result<Compared<C>> {
        let notes = self.memory.recall(&context.urn);
        let mut news = self.inputs(request.news.clone())?;
        let outputs = Props::split(request.stored.outputs.clone(), None);
        let stored = Spec::<C>::from_json(&outputs.json).map_err(|error| error.during("the group's state"))?;
        // The state of a create that was never read back is in the words of its request.
        let held = stored.aligned(&stored, &request.stored.id);
        let (olds, mut declared) = match self.old_inputs(request.stored.inputs.clone()) {
            Some(olds) => (olds.props, olds.spec),
            None => (Props::default(), held.clone()),
        };

        let mut forced = None;
        if !notes.refreshing {
            declared = sent::over(declared, &outputs)?;
            let run = self.run(context, READ_LIMIT);
            let look = || async {
                let mut wanted = news.spec.clone();
                let forced = self.cloud.look_ahead(&mut wanted, &held, &news.props.unknowns).await?;
                Ok((wanted, forced))
            };
            (news.spec, forced) = run.ask(look).await?;
        }
        C::align(&mut news.spec, &held, &request.stored.id);
        C::align(&mut declared, &held, &request.stored.id);

        let comparison = Comparison {
            wanted: &news.spec,
            held: &held,
            declared: &declared,
            current_size: decode(&outputs.json["currentSize"]).ok(),
            unknowns: &news.props.unknowns,
            ignored: &request.ignored,
            adopting: notes.imported,
        };
        let (mut changes, overtaken) = (comparison.changes(), comparison.is_overtaken());
        let unrolled = Unrolled::of(&outputs.json);
        if !notes.refreshing && unrolled.operation.is_none() {
            comparison.roll_again(&unrolled.paths, &mut changes);
        }
        if let Some(forced) = forced {
            for change in changes.0.iter_mut().filter(|change| change.path == forced.path) {
                *change = Change { effect: Effect::Replace, reason: Some(forced.reason.clone()), ..change.clone() };
            }
        }
        Ok(Compared { news, olds, outputs, held, changes, overtaken })
    }

    pub(super) async fn diff_group(&self, context: &Context, request: ChangeRequest) -> Result<Diff> {
        let compared = self.compare(context, &request).await?;
        let Compared { news, olds, outputs, held, changes, .. } = &compared;
        let mut diff = Diff { entries: changes.entries(&news.props.json, &olds.json), delete_first: false };
        let notes = self.memory.recall(&context.urn);
        if notes.refreshing {
            return Ok(diff);
        }
        explain_restraint(context, &compared, notes.imported);
        let entry =
            |path, replaces| DiffEntry { path, had_value: true, has_value: true, replaces, from_inputs: !replaces };
        // An input that has become secret must become secret in the outputs too.
        let exposed = news.props.secrets.iter().filter(|path| !outputs.secrets.covers(path)).map(Path::outside_lists);
        let exposed = exposed.filter(|path| path.get(&outputs.json).is_some());
        if diff.entries.is_empty() {
            diff.entries.extend(exposed.map(|path| entry(path, false)));
        }

        let replacing = changes.replacing();
        let is_half_deleted = decode(&outputs.json["status"]) == Ok(Status::DeleteFailed) && !notes.imported;
        let has_failed = is_stillborn(&outputs.json)
            || is_half_deleted && news.spec.deletion_policy != Some(DeletionPolicy::Prevent);
        if has_failed {
            diff.entries.push(entry("status".into(), true));
        }
        let outgoing = (has_failed || !replacing.is_empty()).then(|| Outgoing {
            causes: announce::names(&replacing),
            certain: replacing.iter().any(|change| change.certain),
            moves: C::LOCATION.iter().any(|path| replacing.has(path))
                || replacing.iter().any(|change| change.is(C::KEY)),
            resizes: changes.has(sizes::DESIRED),
            changes_version: changes.has("version"),
            ..Outgoing::new(&request.stored.id, outputs.json.clone().into())
        });
        let keeps_name = notes.has_fixed_name() && news.spec.name == held.name;
        // Create would be too late to refuse: the old group may have been deleted by then.
        if let Some(outgoing) = outgoing.as_ref().filter(|outgoing| outgoing.certain && !has_failed && !notes.is_vetted)
        {
            let (mut faults, shares_name) = (Faults::new(&news.props.unknowns, false), keeps_name && !outgoing.moves);
            Replacement { causes: &outgoing.causes, old: held, new: &news.spec, shares_name }.vet(&mut faults);
            faults.finish(context)?;
        }
        // Such a group has nothing to hand over, and holds the name.
        let frees_name = has_failed && keeps_name;
        diff.delete_first =
            outgoing.is_some() && (news.spec.replace_strategy == Some(ReplaceStrategy::DeleteFirst) || frees_name);
        self.memory.note_diff(&context.urn, request.stored.id, outgoing);
        Ok(diff)
    }
}

/// Says so where an input that is new in this run is deliberately not applied.
fn explain_restraint<C: Cloud>(context: &Context, compared: &Compared<C>, imported: bool) {
    let Compared { news, olds, outputs, held, overtaken, .. } = compared;
    if *overtaken && news.props.json["version"] != olds.json["version"] {
        let version = held.version.as_deref().unwrap_or_default();
        context.warn(format!("version: the group is already at {version}, and is not downgraded"));
    }
    if let Some((desired, live)) = news.spec.desired_size.zip(outputs.json["currentSize"].as_u64())
        && imported
        && news.spec.sizes().autoscaling
        && u64::from(C::spread(held).to_nodes(desired)) != live
    {
        context
            .info(format!("desiredSize: the autoscaler has the group at {live} nodes, and an import leaves it there"));
    }
}
