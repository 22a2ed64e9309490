//! The first half of Create, which the preview runs too: where the group goes, what it will be, and whether it can.

use nodegroup_plugin::Context;

use super::{
    Inputs, Lifecycle,
    kin::import_command,
    kubernetes::node_count,
    memory::{Notes, Outgoing},
    predecessor::{is_drained, predecessor_rules},
    state::is_stillborn,
};
use crate::{
    Cloud, DeletionPolicy, Error, ErrorKind, Faults, Group, Path, Portable, ReplaceStrategy, Result, Run, Spec, Status,
    Taint, Version,
    model::{marker::Marker, sizes},
};

/// A group that is ready to be asked for.
pub(super) struct Draft<C: Cloud> {
    /// Located, prepared, and with all its sizes.
    pub spec: Spec<C>,
    /// Whether it takes over from another group.
    pub is_successor: bool,
}

impl<C: Cloud> Lifecycle<C> {
    /// `None` in a preview that cannot know the cluster yet.
    pub(super) async fn draft(&self, run: &Run<'_>, inputs: &Inputs<C>) -> Result<Option<Draft<C>>> {
        let context = run.context;
        let notes = self.memory.recall(&context.urn);
        let outgoing = notes.outgoing.as_ref();
        let mut faults = Faults::new(&inputs.props.unknowns, context.preview);
        if let Some(outgoing) = outgoing {
            announce_replacement(context, &inputs.spec, outgoing, &notes);
        }
        if !faults.knows_all(C::LOCATION) {
            return Ok(None);
        }

        let planning = |error: Error| error.during(format!("planning {}", inputs.spec.name.as_deref().unwrap_or("it")));
        let spec = beside(&inputs.spec, outgoing)?;
        let locate = || async {
            let mut spec = spec.clone();
            self.cloud.locate(&mut spec).await.map(|place| (spec, place))
        };
        let (mut spec, place) = match run.ask(locate).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                faults.refuse_for_now(C::LOCATION[0], error.message);
                return faults.finish(context).map(|()| None);
            }
            other => other.map_err(planning)?,
        };
        if faults.knows("name") {
            self.check_name_is_free(run, &spec, outgoing, &mut faults).await.map_err(planning)?;
        }
        let legacy = self.legacy(run, &spec, outgoing).await.map_err(planning)?;
        let predecessor = legacy.as_ref().and_then(|legacy| legacy.spec.as_ref());
        if let Some(held) = predecessor.and_then(|predecessor| predecessor.version.as_deref())
            && outgoing.is_none_or(|outgoing| !outgoing.changes_version)
        {
            // The cloud upgraded the predecessor past the program's version, and its successor does not go back.
            spec.version.take_if(|wanted| Version::is_later(held, wanted));
        }

        let prepare = || async {
            let (mut spec, mut faults) = (spec.clone(), faults.clone());
            self.cloud.prepare(&mut spec, predecessor, &mut faults).await.map(|()| (spec, faults))
        };
        let (mut spec, faults) = run.ask(prepare).await.map_err(planning)?;
        faults.finish(context)?;
        Taint::tidy(&mut spec.taints);

        let Some(mut legacy) = legacy else {
            spec.sizes().write(&mut spec);
            announce_place(context, inputs, &spec, &place);
            return Ok(Some(Draft { spec, is_successor: outgoing.is_some() }));
        };
        if let Some(old) = legacy.living.iter().find(|old| old.status != Status::CreateFailed)
            && outgoing.is_none()
            && spec.deletion_policy == Some(DeletionPolicy::Prevent)
        {
            let name = old.spec.name();
            return Err(Error::refused(format!(
                "deletionPolicy: PREVENT forbids replacing {name}, which this resource created; set the policy to DELETE first"
            )));
        }
        if !is_drained(&inputs.props, &spec, outgoing) {
            legacy.living.clear();
        }
        let rules = predecessor_rules(&spec, outgoing)?;
        let serving = self.reach(run, &legacy.living, &rules, outgoing.is_some()).await?;
        let counted = serving.iter().map(|old| node_count(&old.group, Some(&old.session)));
        take_over_size(context, inputs, &mut spec, counted.max().unwrap_or(legacy.size), outgoing);
        announce_place(context, inputs, &spec, &place);

        let takes_pods = spec.replace_strategy != Some(ReplaceStrategy::DeleteFirst)
            && outgoing.is_none_or(|outgoing| !outgoing.moves);
        if inputs.knows(&["labels", "taints", "instanceTypes"]) {
            for old in &serving {
                let is_certain = !context.preview || outgoing.is_none_or(|outgoing| outgoing.certain);
                self.check_handover(run, old, Some(&spec).filter(|_| takes_pods), &rules, is_certain).await?;
            }
        }
        Ok(Some(Draft { spec, is_successor: true }))
    }

    async fn check_name_is_free(
        &self,
        run: &Run<'_>,
        spec: &Spec<C>,
        outgoing: Option<&Outgoing>,
        faults: &mut Faults,
    ) -> Result<()> {
        let Some(namesake) = self.namesake(run, spec).await? else { return Ok(()) };
        let context = run.context;
        let is_ours = Marker::of(&namesake.spec).is_some_and(|marker| marker.is_from(&context.urn));
        match outgoing {
            // It is deleted first, which a preview does not do.
            Some(outgoing) if outgoing.id == namesake.id && context.preview => {}
            // Under `--replace` nothing tells whether the engine will delete it first.
            None if is_ours => faults.refuse_for_now("name", name_taken(context, &namesake).message),
            _ => faults.refuse("name", name_taken(context, &namesake).message),
        }
        Ok(())
    }
}

/// Gives a successor the `nodes` of its predecessor, as far as its own bounds allow.
fn take_over_size<C: Cloud>(
    context: &Context,
    inputs: &Inputs<C>,
    spec: &mut Spec<C>,
    nodes: u32,
    outgoing: Option<&Outgoing>,
) {
    let (mut sizes, spread) = (spec.sizes(), C::spread(spec));
    if sizes.autoscaling {
        let asked = if outgoing.is_some_and(|outgoing| outgoing.resizes) { sizes.size } else { 0 };
        sizes.size = sizes.fit(spread.to_units(nodes).max(asked), spread);
    }
    sizes.write(spec);
    let start = spread.to_nodes(sizes.size);
    if start < nodes && inputs.knows(&sizes::ALL) {
        context.warn(format!("the successor starts with {start} nodes, where the group it replaces has {nodes}"));
    }
}

/// Other providers' settings cannot be seen from here, so the preview says what was resolved.
fn announce_place<C: Cloud>(context: &Context, inputs: &Inputs<C>, spec: &Spec<C>, place: &str) {
    let size = match C::spread(spec).to_nodes(spec.sizes().size) {
        _ if !inputs.knows(&sizes::ALL) => String::new(),
        1 => " with 1 node".into(),
        nodes => format!(" with {nodes} nodes"),
    };
    if context.preview {
        context.info(format!("will be created{size} in {place}"));
    }
}

pub(super) fn name_taken<C: Cloud>(context: &Context, namesake: &Group<C>) -> Error {
    let command = import_command(context.name(), &namesake.id);
    let name = namesake.spec.name();
    Error::refused(format!(
        "a group named {name} already exists, and is left as it is. To manage it, run `{command}`; to create \
         another, change or remove name. If it is the one being replaced, set the deleteBeforeReplace option"
    ))
}

/// A successor goes where its predecessor is, whatever the provider's default region or project has become.
fn beside<C: Cloud>(spec: &Spec<C>, outgoing: Option<&Outgoing>) -> Result<Spec<C>> {
    let Some(outgoing) = outgoing.filter(|outgoing| !outgoing.moves) else { return Ok(spec.clone()) };
    let mut json = spec.to_json();
    for path in C::LOCATION.iter().map(|path| Path::from(*path)) {
        let value = path.get(&json).or(path.get(&outgoing.outputs)).cloned();
        path.set(&mut json, value);
    }
    Spec::from_json(&json)
}

/// Says why the group is replaced, and warns if it goes first.
fn announce_replacement(context: &Context, new: &Portable, outgoing: &Outgoing, notes: &Notes) {
    let cause = match outgoing.status {
        _ if is_stillborn(&outgoing.outputs) => return context.info("replaces the group, because its creation failed"),
        Status::DeleteFailed => return context.info("replaces the group, because its deletion failed half way"),
        _ if outgoing.causes.is_empty() => return,
        _ => &outgoing.causes,
    };
    context.info(format!("replaces the group: {cause}"));
    let keeps_name = outgoing.inputs.name == new.name && !outgoing.moves;
    if new.replace_strategy == Some(ReplaceStrategy::DeleteFirst) || keeps_name && !notes.has_fixed_name() {
        context.warn("the old group is deleted before its successor is created, so its capacity is missing meanwhile");
    }
}
