//! The updates that a delete makes of its own accord: to the successor's size, and to what could undo a drain.

use super::Lifecycle;
use crate::{
    Change, Changes, Cloud, Field, Group, Path, Result, Run, Sizes, Spec,
    model::{marker, sizes},
    plan::{held, steps::Plan},
};

/// Whether the cloud has a switch for its autoscaler. Where not, only equal bounds hold one still.
fn switch<C: Cloud>() -> Option<C::Call> {
    C::table().field(&"autoscaling".into())?.effect.call()
}

fn sized<C: Cloud>(group: &Group<C>, sizes: Sizes) -> Spec<C> {
    let mut spec = group.spec.clone();
    sizes.write(&mut spec);
    spec
}

fn as_it_is<C: Cloud>(group: &Group<C>) -> Spec<C> {
    sized(group, held::held_sizes(group, None))
}

/// The group as it should be left if its drain is given up, if an autoscaler is to own it.
pub(super) fn unfrozen<C: Cloud>(group: &Group<C>, declared: Option<&Spec<C>>) -> Option<Spec<C>> {
    let live = held::held_sizes(group, None);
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

impl<C: Cloud> Lifecycle<C> {
    /// Gives the chosen fields of `live`, and its draining label, the values that they have in `wanted`.
    async fn adjust(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        wanted: &Spec<C>,
        chosen: impl Fn(&Field<C::Call>) -> bool,
    ) -> Result<()> {
        let (from, to) = (as_it_is(live).to_json(), wanted.to_json());
        let fields = C::table().fields().filter(|field| chosen(field) && !field.write_only);
        let paths = fields.map(|field| field.path.clone()).chain([marker::draining_path()]);
        let changes = paths.filter_map(|path| {
            Some(Change::new(C::table().field(&path)?, path.clone(), path.get(&from), path.get(&to)))
        });
        let changes = Changes(changes.collect()).filter(|change| change.path.get(&from) != change.path.get(&to));
        self.carry_out(run, live, &mut Plan::exactly(wanted, &changes), wanted).await
    }

    pub(super) async fn resize(&self, run: &Run<'_>, live: &mut Group<C>, size: u32) -> Result<()> {
        let wanted = sized(live, Sizes { size, ..held::held_sizes(live, None) });
        self.adjust(run, live, &wanted, |field| field.path == sizes::DESIRED.into()).await
    }

    /// Keeps the autoscaler from growing a group whose pods are being evicted, and labels one that `may_stay` as
    /// draining. `nodes` is its size as Kubernetes has it.
    pub(super) async fn freeze(&self, run: &Run<'_>, live: &mut Group<C>, nodes: u32, may_stay: bool) -> Result<()> {
        let sizes = held::held_sizes(live, None);
        let frozen = match switch::<C>() {
            // The size last written goes along with any write there, and must not take nodes away.
            _ if !sizes.autoscaling && !C::TELLS_LIVE_SIZE && nodes > sizes.size => return Ok(()),
            _ if !sizes.autoscaling => sizes,
            Some(_) if C::TELLS_LIVE_SIZE => Sizes { autoscaling: false, ..sizes },
            Some(_) => Sizes { autoscaling: false, size: sizes.fit(nodes, C::spread(&live.spec)), ..sizes },
            None => Sizes { min: sizes.size, max: sizes.size.max(C::LEAST_MAX_SIZE), ..sizes },
        };
        let mut wanted = sized(live, frozen);
        marker::set_draining(&mut wanted, may_stay || marker::is_draining(&live.spec));
        self.adjust(run, live, &wanted, |field| sizes::ALL.iter().any(|path| field.path == (*path).into())).await
    }

    /// Undoes a freeze, and whatever else of `unfrozen` the cloud dropped in the same call. The draining label stays
    /// for as long as marks on the nodes do.
    pub(super) async fn thaw(
        &self,
        run: &Run<'_>,
        live: &mut Group<C>,
        unfrozen: Option<Spec<C>>,
        marks_stay: bool,
    ) -> Result<()> {
        // The freeze may have been sent a moment ago, and not show yet.
        self.settle(run, live, &unfrozen.clone().unwrap_or_else(|| live.spec.clone())).await?;
        let mut wanted = unfrozen.unwrap_or_else(|| as_it_is(live));
        marker::set_draining(&mut wanted, marks_stay && marker::is_draining(&live.spec));
        let call = C::table().field(&sizes::BOUNDS[0].into()).and_then(|field| field.effect.call());
        let is_kept = |path: &Path| [sizes::DESIRED, "labels", "taints"].iter().any(|kept| *path == (*kept).into());
        self.adjust(run, live, &wanted, |field| field.effect.call() == call && !is_kept(&field.path)).await
    }

    /// Lets the cloud's delete pass over disruption budgets, which would hold it up for pods that have nowhere to go.
    pub(super) async fn lower_guard(&self, run: &Run<'_>, live: &mut Group<C>) -> Result<()> {
        let mut json = as_it_is(live).to_json();
        let Some(flag) = C::BUDGET_FLAG.map(Path::from).filter(|flag| flag.get(&json).is_some_and(|on| on == true))
        else {
            return Ok(());
        };
        flag.set(&mut json, Some(false.into()));
        let row = C::table().field(&flag).map(|field| &field.path);
        self.adjust(run, live, &Spec::from_json(&json)?, |field| Some(&field.path) == row).await
    }
}
