//! What becomes of a predecessor's settings that no input covers.

use super::{Handler, Inputs};
use crate::{Cloud, Error, Group, Json, Path, Result, Run, Spec, Unmodelled, state::run_context::Predecessor};

impl<C: Cloud> Handler<C> {
    /// The settings of a group that no input covers.
    pub(super) async fn unmodelled(&self, run: &Run<'_>, group: &Group<C>) -> Result<Vec<Unmodelled>> {
        let reading = |error: Error| error.during(format!("reading the settings of {}", group.spec.name()));
        run.ask(|| self.client.cloud.unmodelled(group)).await.map_err(reading)
    }
}

/// Whether the program has an input for the setting, or has just removed one.
pub(super) fn is_decided_by_program<C: Cloud>(
    setting: &Unmodelled,
    inputs: &Inputs<C>,
    noted: Option<&Predecessor>,
) -> bool {
    let Some(input) = C::input_for(setting) else { return false };
    input.get(&inputs.props.json).is_some()
        || inputs.props.unknowns.touches(&input)
        || noted.is_some_and(|noted| input.get(&noted.inputs.json).is_some())
}

/// Says which of a predecessor's settings the successor gets and which it will lack, and returns the first kind.
/// Settings that `moves` to another cluster may name things that are not there, so none is carried.
pub(super) fn announce(run: &Run<'_>, settings: Vec<Unmodelled>, moves: bool) -> Vec<Unmodelled> {
    let (carried, lost): (Vec<_>, Vec<_>) = settings.into_iter().partition(|it| it.can_be_carried && !moves);
    if !carried.is_empty() {
        let names = Unmodelled::names(&carried);
        run.context.info(format!("the successor is given these settings, which no input covers: {names}"));
    }
    if !lost.is_empty() {
        let names = Unmodelled::names(&lost);
        run.context.warn(format!("the successor will lack these settings, which no input covers: {names}"));
    }
    carried
}

/// Gives a successor the values that its predecessor keeps although no program declared them.
pub(super) fn keep_undeclared<C: Cloud>(
    successor: &Spec<C>,
    predecessor: &Spec<C>,
    last_applied: Option<&Json>,
) -> Result<Spec<C>> {
    let (mut inputs, observed) = (successor.to_json(), predecessor.to_json());
    let mut keeps_any = false;
    let mut unvisited = vec![(Path::default(), &observed)];
    while let Some((path, value)) = unvisited.pop() {
        if let Json::Object(fields) = value {
            unvisited.extend(fields.iter().map(|(key, field)| (path.key(key), field)));
        } else if C::table().field(&path).is_some_and(|field| (field.keeps_undeclared)(&path, value))
            && path.get(&inputs).or(last_applied.and_then(|inputs| path.get(inputs))).is_none()
        {
            path.set(&mut inputs, Some(value.clone()));
            keeps_any = true;
        }
    }
    // Plain data has no empty objects, and some clouds' inputs say something by being one.
    if keeps_any { Spec::from_json(&inputs) } else { Ok(successor.clone()) }
}

/// Takes out the carried settings that the cloud's refusal of a create names, since no input could take them out.
pub(super) fn take_refused(carried: &mut Vec<Unmodelled>, error: &Error) -> Vec<Unmodelled> {
    carried.extract_if(.., |setting| setting.is_refused_by(error)).collect()
}
