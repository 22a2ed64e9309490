//! The first half of Create, which the preview runs too: where the group goes, what it will be, and whether it can.

use nodegroup_drain::count;
use nodegroup_plugin::Context;

use super::{Handler, Inputs, carry_over, inferred};
use crate::{
    Belonging, Cloud, DeletionPolicy, Error, ErrorKind, Faults, Growth, Path, Portable, ReplaceStrategy, Result, Run,
    Spec, Status, Taint, Unmodelled, Version,
    client::{count_nodes, name_taken},
    model::{marker::Marker, sizes},
    rollout::{
        first_nodes::FirstNodes,
        preflight::{self, GroupToDrain},
        successor,
    },
    state::{
        lineage,
        run_context::{Notes, Predecessor},
    },
    update::strategy,
};

/// A group that is ready to be asked for.
pub(super) struct Prepared<C: Cloud> {
    /// Located, with its defaults filled in, and with all its sizes.
    pub spec: Spec<C>,
    /// Whether it takes over from another group.
    pub is_successor: bool,
    /// Whether that group still exists, so that the stack can do without this one if it fails.
    pub has_living_predecessor: bool,
    /// The group in the same cluster whose pods it is going to get.
    pub takes_pods_from: Option<GroupToDrain<C>>,
    /// How it starts, if its predecessor can make room for it machine by machine.
    pub first_nodes: Option<FirstNodes>,
    /// The ids of the resource's earlier groups in the cluster.
    pub earlier_ids: Vec<String>,
    /// The predecessor's settings that no input covers, as far as they go with it.
    pub carried: Vec<Unmodelled>,
    /// What the cloud makes beside the group, as far as that is neither a predecessor's nor named by the program.
    pub own_belongings: Vec<Belonging>,
}

impl<C: Cloud> Handler<C> {
    /// `None` in a preview that cannot know the cluster yet.
    pub(super) async fn prepare(&self, run: &Run<'_>, inputs: &Inputs<C>) -> Result<Option<Prepared<C>>> {
        let context = run.context;
        let notes = self.run_context().notes(&context.urn);
        let noted = notes.predecessor.as_ref();
        let mut faults = Faults::new(&inputs.props.unknowns, context.preview);
        if let Some(noted) = noted {
            announce_replacement(context, &inputs.spec, noted, &notes);
        }
        if !faults.knows_all(C::LOCATION) {
            return Ok(None);
        }

        let planning = |error: Error| error.during(format!("planning {}", inputs.spec.name.as_deref().unwrap_or("it")));
        let spec = in_predecessors_place(inputs, noted)?;
        let locate = || async {
            let mut spec = spec.clone();
            self.client.cloud.locate(&mut spec).await.map(|place| (spec, place))
        };
        let (mut spec, place) = match run.ask(locate).await {
            Err(error) if error.kind == ErrorKind::NotFound => {
                faults.refuse_for_now(C::LOCATION[0], error.message);
                return faults.finish(context).map(|()| None);
            }
            other => other.map_err(planning)?,
        };
        if inputs.follows_cluster() {
            spec.version = run.ask(|| self.client.cloud.cluster_version(&spec)).await.map_err(planning)?;
        }
        if faults.knows("name") {
            self.check_name_is_free(run, &spec, noted, &mut faults).await.map_err(planning)?;
        }
        let earlier = lineage::predecessors(&self.client, run, &spec, noted).await.map_err(planning)?;
        let predecessor = earlier.as_ref().and_then(|earlier| earlier.spec.as_ref());
        if let Some(observed) = predecessor.and_then(|predecessor| predecessor.version.as_deref())
            && noted.is_none_or(|noted| !noted.changes_version)
        {
            // The cloud upgraded the predecessor past the program's version, and its successor does not go back.
            spec.version.take_if(|desired| Version::is_later(observed, desired));
        }
        if let Some(predecessor) = predecessor {
            spec = carry_over::keep_undeclared(&spec, predecessor, noted.map(|noted| &noted.inputs.json))?;
        }

        let prepare = || async {
            let (mut spec, mut faults) = (spec.clone(), faults.clone());
            self.client.cloud.prepare(&mut spec, predecessor, &mut faults).await.map(|()| (spec, faults))
        };
        let (mut spec, faults) = run.ask(prepare).await.map_err(planning)?;
        faults.finish(context)?;
        Taint::tidy(&mut spec.taints);

        let living = earlier.iter().flat_map(|earlier| &earlier.living).map(|old| &old.spec);
        let shared = living.chain([&inputs.spec]).flat_map(C::belongings).collect::<Vec<_>>();
        let mut own_belongings = C::belongings(&spec);
        own_belongings.retain(|belonging| !shared.contains(belonging));
        let Some(mut earlier) = earlier else {
            spec.sizes().write(&mut spec);
            self.announce_group(run, inputs, &spec, &place, noted).await.map_err(planning)?;
            let (has_living_predecessor, takes_pods_from, first_nodes, earlier_ids, carried) = Default::default();
            let is_successor = noted.is_some();
            return Ok(Some(Prepared {
                spec,
                is_successor,
                has_living_predecessor,
                takes_pods_from,
                first_nodes,
                earlier_ids,
                carried,
                own_belongings,
            }));
        };
        if let Some(old) = earlier.living.iter().find(|old| old.status != Status::CreateFailed)
            && noted.is_none()
            && spec.deletion_policy == Some(DeletionPolicy::Prevent)
        {
            let name = old.spec.name();
            return Err(Error::refused(format!(
                "deletionPolicy: PREVENT forbids replacing {name}, which this resource created; set the policy to DELETE first"
            )));
        }
        let serving = earlier.spec.as_ref().and_then(|old| earlier.living.iter().find(|it| it.spec.name == old.name));
        let mut unmodelled = match serving {
            Some(old) => self.unmodelled(run, old).await.map_err(planning)?,
            None => noted.map(|noted| noted.unmodelled.clone()).unwrap_or_default(),
        };
        unmodelled.retain(|setting| !carry_over::is_decided_by_program(setting, inputs, noted));
        let carried = carry_over::announce(run, unmodelled, noted.is_some_and(|noted| noted.moves));
        let has_living_predecessor =
            !earlier.living.is_empty() || noted.is_some_and(|noted| noted.fingerprint.is_some());
        if !preflight::will_be_drained(&inputs.props, &spec, noted) {
            earlier.living.clear();
        }
        let drained = preflight::connect(&self.client, run, earlier.living, &spec, noted).await?;
        let counted = drained.iter().map(|old| count_nodes(&old.group, Some(&old.session)));
        // A predecessor that was itself left small stands for all the nodes that it was due.
        let due = noted.and_then(|noted| noted.hidden.due).filter(|_| !earlier.earlier_ids.is_empty());
        let nodes = due.map_or(0, |due| due.size).max(counted.max().unwrap_or(earlier.size));
        take_over_size(context, inputs, &mut spec, nodes, noted);
        self.announce_group(run, inputs, &spec, &place, noted).await.map_err(planning)?;

        let takes_pods =
            spec.replace_strategy != Some(ReplaceStrategy::DeleteFirst) && noted.is_none_or(|noted| !noted.moves);
        let is_certain = !context.preview || noted.is_none_or(|noted| noted.certain);
        for old in drained.iter().filter(|_| inputs.knows(&["labels", "taints", "instanceTypes"])) {
            if takes_pods {
                successor::keep_volume_zones(&self.client, run, &mut spec, &inputs.spec, old).await?;
            }
            preflight::check_replacement(&self.client, run, old, Some(&spec).filter(|_| takes_pods), is_certain)
                .await?;
        }
        let takes_pods_from = drained.into_iter().rfind(|_| takes_pods);
        let mut first_nodes = None;
        if let Some(old) = &takes_pods_from
            // `noted` is older than the read of the predecessor, which notes its fingerprint.
            && let Some(noted) = self.run_context().notes(&context.urn).predecessor
            && noted.is_deleted_by_this_version(&old.group.id)
            && inputs.knows(&sizes::ALL)
            && inputs.knows(&["upgrade"])
        {
            first_nodes = FirstNodes::plan(&self.client, run, (&spec, &inputs.spec), &old.group, nodes).await?;
        }
        let earlier_ids = earlier.earlier_ids;
        Ok(Some(Prepared {
            spec,
            is_successor: true,
            has_living_predecessor,
            takes_pods_from,
            first_nodes,
            earlier_ids,
            carried,
            own_belongings,
        }))
    }

    /// Says in the preview what was resolved and inferred, since neither the program nor the engine's diff shows it.
    async fn announce_group(
        &self,
        run: &Run<'_>,
        inputs: &Inputs<C>,
        spec: &Spec<C>,
        place: &str,
        noted: Option<&Predecessor>,
    ) -> Result<()> {
        if !run.context.preview {
            return Ok(());
        }
        let nodes = count(C::spread(spec).to_nodes(spec.sizes().size) as usize, "node");
        let size = if inputs.knows(&sizes::ALL) { format!(" with {nodes}") } else { String::new() };
        let mut message = format!("will be created{size} in {place}");
        // What follows from an unknown value is only known in the run.
        if inputs.knows(&["instanceTypes", C::KEY]) {
            let sources = [&inputs.props].into_iter().chain(noted.map(|noted| &*noted.inputs)).collect::<Vec<_>>();
            let left = run.ask(|| self.client.cloud.left_to_create(spec)).await?;
            let lines = inferred::lines(&inputs.spec, spec, left, &sources);
            if !lines.is_empty() {
                message += &format!(", and gets:\n  {}", lines.join("\n  "));
            }
        }
        run.context.info(message);
        Ok(())
    }

    async fn check_name_is_free(
        &self,
        run: &Run<'_>,
        spec: &Spec<C>,
        noted: Option<&Predecessor>,
        faults: &mut Faults,
    ) -> Result<()> {
        let Some(existing) = self.client.find_in_cluster(run, spec, |listed| listed.name == spec.name()).await?.pop()
        else {
            return Ok(());
        };
        let context = run.context;
        let is_ours = Marker::of(&existing.spec).is_some_and(|marker| marker.is_from(&context.urn));
        match noted {
            // It is deleted first, which a preview does not do.
            Some(noted) if noted.id == existing.id && context.preview => {}
            // Under `--replace` nothing tells whether the engine will delete it first.
            None if is_ours => faults.refuse_for_now("name", name_taken(context, &existing).message),
            _ => faults.refuse("name", name_taken(context, &existing).message),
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
    noted: Option<&Predecessor>,
) {
    let nodes = noted.and_then(|noted| noted.shrinks_to).unwrap_or(nodes);
    let (mut sizes, spread) = (spec.sizes(), C::spread(spec));
    if sizes.autoscaling && C::growth(spec) == Growth::Resize {
        let asked = if noted.is_some_and(|noted| noted.resizes) { sizes.size } else { 0 };
        sizes.size = sizes.fit(spread.to_units(nodes).max(asked), spread);
    }
    sizes.write(spec);
    let start = spread.to_nodes(sizes.size);
    if start < nodes && inputs.knows(&sizes::ALL) {
        let start = count(start as usize, "node");
        context.warn(format!("the successor starts with {start}, where the group it replaces has {nodes}"));
    }
}

/// A successor goes where its predecessor is, whatever the provider's default region or project has become.
fn in_predecessors_place<C: Cloud>(inputs: &Inputs<C>, noted: Option<&Predecessor>) -> Result<Spec<C>> {
    let Some(noted) = noted.filter(|noted| !noted.moves) else { return Ok(inputs.spec.clone()) };
    // The inputs as they were written, since some say something by being an empty object.
    let mut json = inputs.props.json.clone();
    for path in C::LOCATION.iter().map(|path| Path::from(*path)) {
        let value = path.get(&json).or(path.get(&noted.outputs)).cloned();
        path.set(&mut json, value);
    }
    Spec::from_json(&json)
}

/// Says why the group is replaced, and warns if it goes first.
fn announce_replacement(context: &Context, new: &Portable, noted: &Predecessor, notes: &Notes) {
    let cause = match noted.status {
        _ if noted.create_failed() => return context.info("replaces the group, because its creation failed"),
        Status::DeleteFailed => return context.info("replaces the group, because its deletion failed half way"),
        _ if noted.causes.is_empty() => return,
        _ => &noted.causes,
    };
    context.info(format!("replaces the group: {cause}"));
    if cause.contains(strategy::REASON) {
        context.info(
            "to keep the group's name and id, or under the options protect, retainOnDelete or deleteBeforeReplace, set \
             upgrade.strategy to IN_PLACE",
        );
    }
    let keeps_name = noted.portable.name == new.name && !noted.moves;
    if new.replace_strategy == Some(ReplaceStrategy::DeleteFirst) || keeps_name && !notes.has_fixed_name() {
        context.warn("the old group is deleted before its successor is created, so its capacity is missing meanwhile");
    }
}
