//! Turns changes into calls. The next call is always planned from the group as it is now.

use super::observed;
use crate::{
    Change, Changes, Cloud, Group, Json, Path, Result, Sizes, Spec, Spread, Step,
    model::{marker, sizes},
};

const AUTOSCALING: &str = "autoscaling";

/// An update under way.
pub struct Plan<'a, C: Cloud> {
    desired: &'a Spec<C>,
    pending: Changes<C::Call>,
    made: Changes<C::Call>,
    /// Those whose roll this plan began, and did not see succeed.
    begun: Changes<C::Call>,
    /// Whether a bound moves, and the size has not been sent yet.
    must_fit: bool,
    /// The operation of a roll that was not seen to its end.
    pub unseen_roll: Option<String>,
}

impl<'a, C: Cloud> Plan<'a, C> {
    /// A plan that makes those of the changes that need a call.
    pub fn new(desired: &'a Spec<C>, changes: &Changes<C::Call>) -> Self {
        let mut pending = changes.filter(|change| change.effect.call().is_some() && change.certain);
        let must_fit = sizes::BOUNDS.iter().any(|path| pending.has(path))
            || pending.iter().any(|change| change.field.changes_spread)
            || changes.has(AUTOSCALING);
        // It needs a call only once a new size has switched the autoscaler off, in this run or in one that was killed.
        let may_resize = must_fit || pending.has(sizes::DESIRED);
        if may_resize && pauses_autoscaler::<C>() && desired.sizes().autoscaling && !pending.has(AUTOSCALING) {
            let (path, on) = (Path::from(AUTOSCALING), Some(&Json::Bool(true)));
            pending.0.extend(C::table().field(&path).map(|field| Change::new(field, path, on, on)));
        }
        Self { desired, pending, made: Changes(Vec::new()), begun: Changes(Vec::new()), must_fit, unseen_roll: None }
    }

    /// A plan that makes these changes and never fits the size to them.
    pub fn exactly(desired: &'a Spec<C>, changes: &Changes<C::Call>) -> Self {
        Self { must_fit: false, ..Self::new(desired, changes) }
    }

    /// Whether the update has nothing to ask of the cloud.
    pub fn is_idle(&self) -> bool {
        self.pending.is_empty() && !self.must_fit
    }

    /// Whether it changes a bound, and sends no size of the user's.
    pub fn moves_bounds(&self) -> bool {
        self.must_fit && !self.pending.has(sizes::DESIRED)
    }

    /// Sends the real number of `nodes` along, where the size last written would go with the bounds and take some away.
    pub fn keep_nodes(&mut self, live: &Group<C>, nodes: u32) {
        let size = self.desired.sizes().fit(nodes, C::spread(&live.spec));
        let change = resize::<C>(live.size, size).filter(|_| size > live.size);
        self.pending
            .0
            .extend(change.map(|change| Change { from: self.desired.desired_size.map(Json::from), ..change }));
    }

    /// Drops a growth that the autoscaler has overtaken since the group had the size `at_first`. Sent now, it would take
    /// away nodes that nobody has drained.
    pub fn drop_overtaken_growth(&mut self, at_first: u32, live: &Group<C>) {
        let Sizes { size, autoscaling, .. } = self.desired.sizes();
        if autoscaling && at_first < size && size < live.size_in_units() {
            self.pending.0.retain(|change| !change.is(sizes::DESIRED));
        }
    }

    /// Whether its next call shrinks the group, and need not wait for what the cloud is doing to that.
    pub fn overtakes(&self, live: &Group<C>) -> Result<bool> {
        let shrinks = |(_, step): (C::Call, Step<'_, C>)| {
            step.changes.has(sizes::DESIRED) && step.target.sizes().size < live.size
        };
        let is_taken_while_busy = C::table().field(&sizes::DESIRED.into()).is_some_and(|field| field.lowers_while_busy);
        Ok(is_taken_while_busy && self.next(live)?.is_some_and(shrinks))
    }

    /// All that is left to do to `live`.
    pub fn remaining<'s>(&'s self, live: &'s Group<C>) -> Result<Step<'s, C>> {
        let now = self.observe(live);
        // A size for each zone is rounded up, which hides a zone that has too few.
        let is_rounded = C::spread(&live.spec).to_nodes(live.size_in_units()) > live.size;
        let may_have_failed = |change: &Change<C::Call>| change.field.resent_after_failure && live.status.has_failed();
        let is_due = |change: &Change<C::Call>| {
            change.again || may_have_failed(change) || is_rounded && change.is(sizes::DESIRED)
        };
        let mut changes = self.pending.filter(|change| is_due(change) || !change.is_made(&now));

        let mut target = live.spec.clone();
        observed::sizes(live, Some(self.desired)).write(&mut target);
        let mut json = target.to_json();
        observed::echo::<C>(&self.desired.to_json(), &mut json);
        self.pending.apply_to(&mut json);
        let mut target = Spec::<C>::from_json(&json)?;

        if !self.pending.has(sizes::DESIRED) {
            let (spread, bounds) = (C::spread(&target), target.sizes());
            let size = Spread { per_zone: spread.per_zone, ..C::spread(&live.spec) }.to_units(live.size);
            let is_outside = self.must_fit && !(bounds.min..=bounds.max).contains(&size);
            let fitted = if is_outside { bounds.fit(size, spread) } else { size };
            target.desired_size = Some(fitted);
            changes.0.extend(resize::<C>(size, fitted).filter(|_| is_outside));
        }
        Ok(Step { live, target, desired: self.desired, changes })
    }

    /// The call to make next, if any.
    pub fn next<'s>(&'s self, live: &'s Group<C>) -> Result<Option<(C::Call, Step<'s, C>)>> {
        let mut step = self.remaining(live)?;
        if pauses_autoscaler::<C>() && step.changes.has(sizes::DESIRED) && step.target.sizes().autoscaling {
            step.target.autoscaling = Some(false);
            step.changes.0.retain(|change| !change.is(AUTOSCALING));
        }
        let call = step.changes.iter().filter_map(|change| change.effect.call()).min();
        Ok(call.map(|call| (call, Step { changes: step.changes.filter(|c| c.effect.call() == Some(call)), ..step })))
    }

    /// Records that a call has succeeded.
    pub fn record(&mut self, changes: Changes<C::Call>) {
        let paths = changes.iter().map(|change| &change.path).collect::<std::collections::HashSet<_>>();
        self.pending.0.retain(|change| !paths.contains(&change.path));
        self.must_fit &= !changes.has(sizes::DESIRED);
        self.made.0.extend(changes.0);
    }

    /// Records that the roll for these changes has failed.
    pub fn record_failed_roll(&mut self, changes: &Changes<C::Call>) {
        self.begun.0.clone_from(&changes.0);
        for pending in &mut self.pending.0 {
            pending.again |= changes.iter().any(|change| change.path == pending.path);
        }
    }

    /// The paths of the changes that the group may show without having them: their last roll failed, or they are live
    /// ones that are resent after a failure.
    pub fn unrolled(&self) -> Vec<Path> {
        let is_open =
            |change: &&Change<C::Call>| change.again || change.field.resent_after_failure && !change.field.rolls();
        self.pending.iter().filter(is_open).map(|change| change.path.clone()).collect()
    }

    /// The changes that have reached the cloud, whatever became of their calls.
    pub fn sent(&self, live: &Group<C>) -> Changes<C::Call> {
        let now = self.observe(live);
        let mut sent = self.pending.filter(|change| change.is_made(&now));
        sent.0.extend(self.made.iter().chain(self.begun.iter()).cloned());
        sent
    }

    /// The changes that were sent, and that `live` does not show.
    pub fn unconfirmed(&self, live: &Group<C>) -> Changes<C::Call> {
        let now = self.observe(live);
        // An autoscaler may move the size again at once.
        let is_ours = |change: &Change<C::Call>| !(change.is(sizes::DESIRED) && self.desired.sizes().autoscaling);
        self.made.filter(|change| change.is_visible() && is_ours(change) && !change.is_made(&now))
    }

    /// The inputs as far as the cloud has taken them, for the state of an update that stops half way.
    pub fn reached(&self) -> Result<Spec<C>> {
        let mut json = self.desired.to_json();
        self.pending.iter().for_each(|change| change.path.set(&mut json, change.from.clone()));
        Spec::from_json(&json)
    }

    fn observe(&self, live: &Group<C>) -> Json {
        let mut json = observed::inputs(live, Some(self.desired));
        json[sizes::DESIRED] = live.size_in_units().into();
        if let Some(marker) = live.spec.labels.get(marker::KEY) {
            json["labels"][marker::KEY] = marker.as_str().into();
        }
        json
    }
}

fn pauses_autoscaler<C: Cloud>() -> bool {
    C::table().field(&sizes::DESIRED.into()).is_some_and(|field| field.needs_autoscaler_off)
}

/// The change that takes a group from one size to another.
fn resize<C: Cloud>(from: u32, to: u32) -> Option<Change<C::Call>> {
    let path = Path::from(sizes::DESIRED);
    C::table().field(&path).map(|field| Change::new(field, path, Some(&from.into()), Some(&to.into())))
}
