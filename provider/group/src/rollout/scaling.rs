//! The updates that a rollout makes in the cloud of its own accord, each beside its undo.

use std::time::Duration;

use super::surge::Due;
use crate::{
    Change, Changes, Cloud, Field, Group, Growth, Path, Plan, Result, Run, Sizes, Spec, Taint,
    client::{Client, count_nodes, gone},
    model::{
        drain::DrainRules,
        marker::{self, Marker},
        sizes,
    },
    update::observed,
};

/// How long switching an autoscaler on again may take, after a growth that failed.
const THAW_LIMIT: Duration = Duration::from_secs(120);

/// Whether the cloud has a switch for its autoscaler. Where not, only equal bounds hold one still.
fn has_switch<C: Cloud>() -> bool {
    C::table().field(&"autoscaling".into()).is_some_and(|field| field.effect.call().is_some())
}

fn sized<C: Cloud>(group: &Group<C>, sizes: Sizes) -> Spec<C> {
    let mut spec = group.spec.clone();
    sizes.write(&mut spec);
    spec
}

fn as_it_is<C: Cloud>(group: &Group<C>) -> Spec<C> {
    sized(group, observed::sizes(group, None))
}

fn is_size<K>(field: &Field<K>) -> bool {
    sizes::ALL.iter().any(|path| field.path == (*path).into())
}

/// Gives the chosen fields of a group, and our own labels on it, the values that they have in `desired`.
async fn adjust<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    desired: &Spec<C>,
    is_chosen: impl Fn(&Field<C::Call>) -> bool,
) -> Result<()> {
    let (from, to) = (as_it_is(group).to_json(), desired.to_json());
    let fields = C::table().fields().filter(|field| is_chosen(field) && !field.write_only);
    let paths =
        fields.map(|field| field.path.clone()).chain([marker::draining_path(), Path::from("labels").key(marker::KEY)]);
    let differing = paths.filter(|path| path.get(&from) != path.get(&to));
    let changes = differing
        .filter_map(|path| Some(Change::new(C::table().field(&path)?, path.clone(), path.get(&from), path.get(&to))));
    let changes = Changes(changes.collect());
    if changes.is_empty() {
        return Ok(());
    }
    let outcome = client.carry_out(run, group, &mut Plan::exactly(desired, &changes), desired).await;
    client.run_context.note_write();
    outcome
}

/// Raises a group to this many nodes, as far as its bounds allow. It never lowers it: others may be growing it too.
pub(super) async fn grow<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &mut Group<C>, nodes: u32) -> Result<()> {
    *group = client.current(run, &group.id, None).await?.ok_or_else(gone)?;
    let spec = group.spec.clone();
    client.join(run, group, &spec).await?;
    let (sizes, spread) = (observed::sizes(group, None), C::spread(&spec));
    let desired = sized(group, Sizes { size: sizes.fit(spread.to_units(nodes), spread).max(sizes.size), ..sizes });
    let outcome = adjust(client, run, group, &desired, is_size).await;
    if outcome.is_err() {
        client.last_look(group, &spec).await;
    }
    // A cloud may take a size only with its autoscaler off, and a Delete cannot record that it is.
    if outcome.is_err()
        && sizes.autoscaling
        && group.spec.autoscaling == Some(false)
        && let Err(cause) = Box::pin(thaw(client, &run.for_undo(THAW_LIMIT), group, Some(desired), true)).await
    {
        let name = spec.name();
        run.context.warn(format!("the autoscaler of {name} is off until the next `pulumi up --refresh`: {cause}"));
    }
    outcome
}

/// Gives a group these sizes. Bounds that its cloud does not keep are left out.
async fn resize<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &mut Group<C>, sizes: Sizes) -> Result<()> {
    let (desired, has_bounds) = (sized(group, sizes), sizes.autoscaling || group.spec.max_size.is_some());
    let is_bound = |field: &Field<C::Call>| sizes::BOUNDS.iter().any(|path| field.path == (*path).into());
    adjust(client, run, group, &desired, |field| is_size(field) && (has_bounds || !is_bound(field))).await
}

/// Raises a successor to `nodes`. Its minimum stays low, so that launches which fail can be cancelled.
pub(super) async fn raise_towards<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    due: Due,
    nodes: u32,
) -> Result<()> {
    let (now, held) = (observed::sizes(group, None), due.held_at(nodes.max(group.size), C::spread(&group.spec)));
    resize(client, run, group, Sizes { min: held.min.min(now.min), max: held.max.max(held.size), ..held }).await
}

/// Gives a successor that has all its nodes its bounds too.
pub(super) async fn give_due_bounds<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    due: Due,
) -> Result<()> {
    let (sizes, size) = (due.sizes(C::spread(&group.spec)), group.size_in_units());
    resize(client, run, group, Sizes { size, max: sizes.max.max(size), ..sizes }).await
}

/// Lowers a group's minimum, so that machines can be removed until `nodes` are left.
pub(super) async fn lower_minimum<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    nodes: u32,
) -> Result<()> {
    let mut desired = as_it_is(group);
    allow_as_few_as(&mut desired, nodes);
    let has_minimum = group.spec.min_size.is_some();
    adjust(client, run, group, &desired, |field| has_minimum && is_size(field)).await
}

/// Lowers the minimum in a spec to this many nodes, unless it is lower.
pub(super) fn allow_as_few_as<C: Cloud>(spec: &mut Spec<C>, nodes: u32) {
    let spread = C::spread(spec);
    let least = spread.to_units(nodes - nodes % spread.zones);
    spec.min_size = spec.min_size.map(|min| min.min(least));
}

/// Where only equal bounds hold an autoscaler still, closes them again around the `nodes` that a removal has left.
pub(super) async fn freeze_again<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    nodes: u32,
) -> Result<()> {
    if has_switch::<C>() {
        return Ok(());
    }
    let sizes = Sizes { min: nodes, size: nodes, max: nodes.max(C::LEAST_MAX_SIZE), ..observed::sizes(group, None) };
    resize(client, run, group, sizes).await
}

/// Gives a group exactly these taints.
pub(super) async fn set_taints<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    taints: &[Taint],
) -> Result<()> {
    let mut desired = as_it_is(group);
    desired.taints = taints.to_vec();
    adjust(client, run, group, &desired, |field| field.path == "taints".into()).await
}

/// Keeps the autoscaler from growing a group whose pods are being evicted, and labels one that `may_stay` as draining.
/// `nodes` is its real number of nodes.
pub(super) async fn freeze<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    nodes: u32,
    may_stay: bool,
) -> Result<()> {
    let mut sizes = observed::sizes(group, None);
    // Some clouds report the size last written, and every update sends it again. It must not take nodes away.
    if !group.size_is_live && sizes.autoscaling {
        sizes.size = sizes.fit(nodes, C::spread(&group.spec));
    } else if !group.size_is_live && nodes > sizes.size {
        return Ok(());
    }
    if C::growth(&group.spec) != Growth::Resize {
        // Its autoscaler must stay on.
        (sizes.min, sizes.max) = (sizes.min.min(sizes.size), sizes.size.max(1));
    } else if has_switch::<C>() {
        sizes.autoscaling = false;
    } else if sizes.autoscaling {
        (sizes.min, sizes.max) = (sizes.size, sizes.size.max(C::LEAST_MAX_SIZE));
    }
    let mut desired = sized(group, sizes);
    marker::set_draining(&mut desired, may_stay || marker::is_draining(&group.spec));
    adjust(client, run, group, &desired, is_size).await
}

/// The group as it should be left if its drain is given up, if an autoscaler is to own it.
pub(super) fn unfrozen<C: Cloud>(group: &Group<C>, declared: Option<&Spec<C>>) -> Option<Spec<C>> {
    let live = observed::sizes(group, None);
    // A run that was killed may have left it frozen.
    let declared = declared.map(|declared| declared.aligned(&group.spec, &group.id).sizes());
    let widened = declared.map(|sizes| Sizes {
        min: sizes.min.min(live.size),
        size: live.size,
        max: sizes.max.max(live.size),
        ..sizes
    });
    [Some(live), widened].into_iter().flatten().find(|sizes| sizes.autoscaling).map(|sizes| sized(group, sizes))
}

/// A frozen group as it is to be thawed: as it was `before`, with these bounds. `None` if its cloud keeps none for it.
pub(super) fn with_bounds<C: Cloud>(group: &Group<C>, before: Option<Spec<C>>, bounds: Due) -> Option<Spec<C>> {
    let (sizes, size) = (bounds.sizes(C::spread(&group.spec)), group.size_in_units());
    let mut spec = before.unwrap_or_else(|| as_it_is(group));
    Sizes { min: sizes.min.min(size), size, max: sizes.max.max(size), ..sizes }.write(&mut spec);
    (sizes.autoscaling || group.spec.max_size.is_some()).then_some(spec)
}

/// Undoes a freeze, and whatever else of `unfrozen` the cloud dropped in the same call. The draining label stays for
/// as long as marks on the nodes do.
pub(super) async fn thaw<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    unfrozen: Option<Spec<C>>,
    marks_stay: bool,
) -> Result<()> {
    // The freeze may have been sent a moment ago, and not show yet.
    client.settle(run, group, &unfrozen.clone().unwrap_or_else(|| group.spec.clone())).await?;
    let mut desired = unfrozen.unwrap_or_else(|| as_it_is(group));
    marker::set_draining(&mut desired, marks_stay && marker::is_draining(&group.spec));
    let call = C::table().field(&sizes::BOUNDS[0].into()).and_then(|field| field.effect.call());
    let is_kept = |path: &Path| [sizes::DESIRED, "labels", "taints"].iter().any(|kept| *path == (*kept).into());
    adjust(client, run, group, &desired, |field| field.effect.call() == call && !is_kept(&field.path)).await
}

/// Lets the cloud's delete pass over disruption budgets, which would hold it up for pods that have nowhere to go.
pub(super) async fn ignore_budgets<C: Cloud>(client: &Client<C>, run: &Run<'_>, group: &mut Group<C>) -> Result<()> {
    let mut desired = as_it_is(group);
    C::ignore_budgets_on_delete(&mut desired);
    adjust(client, run, group, &desired, |_| true).await
}

/// Undoes [`ignore_budgets`], given the group as it was `before`.
pub(super) async fn restore_budget_wait<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    before: &Spec<C>,
) -> Result<()> {
    let mut ignoring = before.clone();
    C::ignore_budgets_on_delete(&mut ignoring);
    let (waiting, ignoring) = (before.to_json(), ignoring.to_json());
    if waiting == ignoring {
        return Ok(());
    }
    client.settle(run, group, before).await?;
    adjust(client, run, group, before, |field| field.path.get(&waiting) != field.path.get(&ignoring)).await
}

/// Gives a group another marker.
pub async fn write_marker<C: Cloud>(
    client: &Client<C>,
    run: &Run<'_>,
    group: &mut Group<C>,
    declared: &Spec<C>,
    marker: &Marker,
) -> Result<()> {
    let (mut sizes, rules) = (observed::sizes(group, None), DrainRules::new(declared.drain.as_ref())?);
    if !group.size_is_live && sizes.autoscaling && rules.evicts {
        let session = client.connect(run, &group.spec, &rules).await?;
        sizes.size = sizes.fit(count_nodes(group, Some(&session)), C::spread(&group.spec)).max(sizes.size);
    }
    let mut desired = sized(group, sizes);
    marker.write(&mut desired);
    adjust(client, run, group, &desired, is_size).await
}
