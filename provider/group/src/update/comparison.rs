//! Compares a program with what state says its group holds.

use std::collections::BTreeSet;

use super::table::{Absent, Compare, Effect};
use crate::{
    Change, Changes, Cloud, Json, Path, PathSet, Spec, Version,
    model::{marker, sizes},
};

/// The three sides of a diff.
pub struct Comparison<'a, C: Cloud> {
    /// The new inputs, aligned with `observed`.
    pub desired: &'a Spec<C>,
    /// The inputs as they stood in the cloud when it was last read.
    pub observed: &'a Spec<C>,
    /// The inputs of the last run.
    pub last_applied: &'a Spec<C>,
    /// The number of nodes when it was last read.
    pub current_size: Option<u32>,
    /// The new inputs whose values are not known yet.
    pub unknowns: &'a PathSet,
    /// The patterns of `ignoreChanges`.
    pub ignored: &'a [Path],
    /// Whether the group was imported a moment ago, so that what the cloud cannot tell is taken from the program.
    pub adopting: bool,
}

/// The values of the three sides at one path.
#[derive(Clone, Copy)]
struct Sides<'a> {
    desired: Option<&'a Json>,
    observed: Option<&'a Json>,
    last_applied: Option<&'a Json>,
}

impl<C: Cloud> Comparison<'_, C> {
    /// Everything that differs, each with its effect.
    pub fn changes(&self) -> Changes<C::Call> {
        let (mut desired, mut observed, mut last_applied) =
            (self.desired.clone(), self.observed.clone(), self.last_applied.clone());
        for spec in [&mut desired, &mut observed, &mut last_applied] {
            spec.sizes().write(spec);
        }
        // An import leaves the name out, and a prefix matters only as far as the name goes.
        if desired.name_prefix.as_ref().is_some_and(|prefix| self.observed.name().starts_with(prefix)) {
            desired.name_prefix = None;
        }
        if self.is_overtaken() {
            desired.version = None;
        }
        let (desired, observed, last_applied) = (desired.to_json(), observed.to_json(), last_applied.to_json());

        let mut changes = Vec::new();
        let sides = Sides { desired: Some(&desired), observed: Some(&observed), last_applied: Some(&last_applied) };
        self.walk(&Path::default(), sides, &mut changes);
        changes.retain(|change| !change.is(sizes::DESIRED));
        changes.extend(self.resize());
        let sets_size = |change: &Change<C::Call>| change.is(sizes::DESIRED) && change.to.is_some();
        if !changes.iter().any(|change| sets_size(change) || sizes::BOUNDS.iter().any(|path| change.is(path))) {
            changes.extend(self.half_moved_bound());
        }
        if sizes::ALL.iter().any(|path| self.unknowns.touches(&(*path).into())) {
            changes.retain(|change| !sizes::ALL.iter().any(|path| change.is(path)));
        }
        changes.extend(self.unknown_changes(&observed));
        let is_ignored = |path: &Path| self.ignored.iter().any(|pattern| path.matches(pattern));
        changes.retain(|change| !is_ignored(&change.path) || change.path == marker::draining_path());
        Changes(changes)
    }

    /// Adds the inputs whose last roll failed to `changes`, with the values that the group shows unless they change.
    /// One that takes no roll is added only if the group `has_failed`.
    pub fn roll_again(&self, unrolled: &[Path], has_failed: bool, changes: &mut Changes<C::Call>) {
        if unrolled.is_empty() {
            return;
        }
        let (observed, desired) = (self.observed.to_json(), self.desired.to_json());
        for (path, field) in unrolled.iter().filter_map(|path| Some((path, C::table().field(path)?))) {
            let is_autoscalers = *path == sizes::DESIRED.into() && self.desired.sizes().autoscaling;
            if !field.rolls() && (!has_failed || is_autoscalers) {
                continue;
            }
            let failed = if field.rolls() { "roll" } else { "change" };
            match changes.0.iter_mut().find(|change| change.path == *path) {
                Some(change) => change.again = true,
                None => changes.0.push(Change {
                    again: true,
                    reason: Some(format!("its last {failed} failed")),
                    ..Change::new(field, path.clone(), path.get(&observed), path.get(&observed).or(path.get(&desired)))
                }),
            }
        }
    }

    /// Whether the cloud has upgraded the group past the program's version, rather than the user lowering it.
    pub fn is_overtaken(&self) -> bool {
        let Some((desired, observed)) = self.desired.version.as_ref().zip(self.observed.version.as_ref()) else {
            return false;
        };
        let was_lowered =
            self.last_applied.version.as_ref().is_some_and(|last_applied| Version::is_later(last_applied, desired));
        Version::is_later(observed, desired) && !was_lowered
    }

    fn walk(&self, path: &Path, sides: Sides<'_>, changes: &mut Vec<Change<C::Call>>) {
        if self.unknowns.contains(path) {
            return;
        }
        let objects = [sides.desired, sides.observed, sides.last_applied].map(|side| side.and_then(Json::as_object));
        if objects.iter().any(Option::is_some) {
            for key in objects.iter().flatten().flat_map(|object| object.keys()).collect::<BTreeSet<_>>() {
                let [desired, observed, last_applied] = objects.map(|object| object.and_then(|object| object.get(key)));
                self.walk(&path.key(key), Sides { desired, observed, last_applied }, changes);
            }
        } else if !self.unknowns.touches(path) {
            changes.extend(self.compare_leaf(path, sides));
        }
    }

    fn compare_leaf(
        &self,
        path: &Path,
        Sides { desired, observed, last_applied }: Sides<'_>,
    ) -> Option<Change<C::Call>> {
        let field = C::table().field(path).filter(|field| field.effect != Effect::Refused)?;
        let differs = |other| !field.satisfied(path, desired, other);
        let changed = match (&field.absent, desired) {
            (Absent::Stays, None) => false,
            (_, None) if last_applied.is_none() && observed.is_some_and(|it| (field.keeps_undeclared)(path, it)) => {
                false
            }
            _ if field.write_only => !self.adopting && differs(last_applied) && differs(observed),
            // A value that the server adds, or does not tell back, is no reason for a new group.
            _ if field.effect == Effect::Replace && desired == last_applied && desired.and(observed).is_none() => false,
            // Nor is a value that it has never shown a reason to roll, unless the user has just asked for it.
            _ if field.compare == Compare::Stated && desired == last_applied && observed.is_none() => false,
            (Absent::Server, None) => last_applied.is_some() && observed.is_some(),
            // A part of a list item that is no longer declared goes back to the server.
            (Absent::Server, Some(_)) => {
                differs(observed)
                    || last_applied.is_some()
                        && !differs(last_applied)
                        && last_applied != desired
                        && observed != desired
            }
            _ => differs(observed),
        };
        changed
            .then(|| Change::new(field, path.clone(), if field.write_only { last_applied } else { observed }, desired))
    }

    /// Under an autoscaler only the user's own change of `desiredSize` counts; without one, any difference does.
    fn resize(&self) -> Option<Change<C::Call>> {
        let sizes = self.desired.sizes();
        let spread = C::spread(self.observed);
        let (from, changed) = if sizes.autoscaling {
            let differs = |other: &Spec<C>| other.desired_size != self.desired.desired_size;
            (self.observed.desired_size, !self.adopting && differs(self.last_applied) && differs(self.observed))
        } else {
            let size = self
                .current_size
                .map(|nodes| C::spread(self.desired).to_units(nodes))
                .unwrap_or(self.observed.sizes().size);
            let was_scaling = self.last_applied.sizes().autoscaling && !self.adopting;
            (Some(size), size != sizes.size || was_scaling || spread.zones != C::spread(self.desired).zones)
        };
        let path = Path::from(sizes::DESIRED);
        let field = C::table().field(&path)?;
        let change = Change::new(field, path, from.map(Json::from).as_ref(), Some(&sizes.size.into()));
        let is_let_go = sizes.autoscaling && self.desired.desired_size.is_none();
        changed.then_some(if is_let_go { Change { effect: Effect::Setting, to: None, ..change } } else { change })
    }

    /// A new bound that the cloud has, where the run that sent it ended before it had fitted the size.
    fn half_moved_bound(&self) -> Option<Change<C::Call>> {
        let (desired, last_applied) = (self.desired.sizes(), self.last_applied.sizes());
        let size = C::spread(self.desired).to_units(self.current_size.filter(|_| !self.adopting)?);
        let (path, from, to) = match size {
            _ if size < desired.min => (Path::from(sizes::BOUNDS[0]), last_applied.min, desired.min),
            _ if size > desired.max => (Path::from(sizes::BOUNDS[1]), last_applied.max, desired.max),
            _ => return None,
        };
        let field = C::table().field(&path)?;
        (from != to).then(|| Change::new(field, path, Some(&from.into()), Some(&to.into())))
    }

    /// An unknown value counts as changed, with the strongest effect that anything in it could have.
    fn unknown_changes(&self, observed: &Json) -> Vec<Change<C::Call>> {
        let paths = self.unknowns.iter().map(Path::outside_lists).collect::<BTreeSet<_>>();
        let change = |path: Path| {
            let inner = C::table().fields().filter(|field| field.path.starts_with(&path));
            let field = inner.chain(C::table().field(&path)).max_by_key(|field| field.effect)?;
            Some(Change { certain: false, to: None, ..Change::new(field, path.clone(), path.get(observed), None) })
        };
        paths.into_iter().filter_map(change).filter(|change| change.effect != Effect::Refused).collect()
    }
}
