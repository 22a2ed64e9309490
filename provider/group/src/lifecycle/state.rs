//! A group as the engine records it.

use nodegroup_plugin::{Failure, Props, State, Value, decode};
use serde::{Deserialize, Serialize};

use super::{Inputs, Lifecycle, sent};
use crate::{
    Cloud, Error, Group, Json, Path, PathSet, Spec, Status,
    model::{group::Facts, spec::lean},
    plan::{held, steps::Plan},
};

const UNFINISHED: &str = "__unfinished";
/// Set from a create until the group is first seen ready. No cloud is sure to tell a failed create from a later failure.
const NEWBORN: &str = "__newborn";
/// The portable outputs that any call to the cloud may change.
pub(super) const VOLATILE: [&str; 4] = ["status", "cloudStatus", "currentSize", "updatedAt"];

/// What a run that stopped half way left for the next to wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) enum Awaited {
    /// The group must become ready.
    Ready,
    /// It was unhealthy before we touched it, so it need only come to rest.
    Rest,
}

impl Awaited {
    pub fn of(outputs: &Json) -> Option<Self> {
        decode(&outputs[UNFINISHED]).ok()
    }
}

/// Whether state has the group as one whose creation failed, so that it has never served.
pub(super) fn is_stillborn(outputs: &Json) -> bool {
    outputs[NEWBORN] == true && decode(&outputs["status"]) == Ok(Status::CreateFailed)
}

/// Stands for the earlier outputs of a group that has just been created.
pub(super) fn newborn() -> Props {
    Props { json: serde_json::json!({NEWBORN: true}), ..Props::default() }
}

/// The group's status, given its earlier outputs: one that has been ready cannot have failed to be created.
pub(super) fn status_after(status: Status, earlier: &Json) -> Status {
    let has_lived = earlier["status"].is_string() && earlier[NEWBORN] != true;
    if status == Status::CreateFailed && has_lived { Status::Degraded } else { status }
}

impl<C: Cloud> Group<C> {
    /// The group with the status that it has given its `earlier` outputs.
    pub(super) fn after(self, earlier: &Json) -> Self {
        Self { status: status_after(self.status, earlier), ..self }
    }
}

/// A roll that did not end well, so that some nodes may lack values that the cloud already shows.
pub(super) struct Unrolled {
    /// The inputs that it was for.
    pub paths: Vec<Path>,
    /// Its operation, if that was still running, and may yet succeed.
    pub operation: Option<String>,
}

impl Unrolled {
    const KEY: &str = "__unrolled";
    const OPERATION: &str = "__rolling";

    pub fn of(outputs: &Json) -> Self {
        let paths = outputs[Self::KEY].as_array().into_iter().flatten();
        Self {
            paths: paths.filter_map(|path| Path::parse(path.as_str()?)).collect(),
            operation: decode(&outputs[Self::OPERATION]).ok(),
        }
    }

    pub fn left_by<C: Cloud>(plan: &Plan<'_, C>) -> Self {
        Self { paths: plan.unrolled(), operation: plan.unseen_roll.clone() }
    }

    pub fn note_in(&self, mut outputs: Props) -> Props {
        if !self.paths.is_empty() {
            outputs.json[Self::KEY] = self.paths.iter().map(Path::to_string).collect();
            Path::from(Self::OPERATION).set(&mut outputs.json, self.operation.clone().map(Json::from));
        }
        outputs
    }
}

impl<C: Cloud> Lifecycle<C> {
    /// The outputs of a group. `sources` are its inputs and earlier outputs; what is secret in one is secret in these.
    pub(super) fn outputs(&self, group: &Group<C>, declared: Option<&Spec<C>>, sources: &[&Props]) -> Props {
        let mut json = held::inputs(group, declared);
        for (parent, extra) in [("", lean(&Facts::from(group))), (C::KEY, lean(&group.details))] {
            for (key, value) in extra.as_object().into_iter().flatten() {
                Path::from(parent).key(key).set(&mut json, Some(value.clone()));
            }
        }
        let status = sources.iter().fold(group.status, |status, earlier| status_after(status, &earlier.json));
        json["status"] = lean(&status);
        if status != Status::Active && sources.iter().any(|earlier| earlier.json[NEWBORN] == true) {
            json[NEWBORN] = true.into();
        }
        let sent = Path::from(sent::KEY);
        sent.set(&mut json, sources.iter().find_map(|earlier| sent.get(&earlier.json)).cloned());
        // A list may come back in another order, so one secret item makes all of it secret.
        let secrets = sources.iter().flat_map(|props| props.secrets.iter()).map(Path::outside_lists);
        let is_secret = |input: &str| sources.iter().any(|props| props.secrets.touches(&input.into()));
        let repeated = C::REPEATS.iter().filter(|(_, input)| is_secret(input)).map(|(output, _)| Path::from(*output));
        Props {
            json,
            secrets: secrets.chain(repeated).chain(self.shapes.secrets.iter().cloned()).collect(),
            unknowns: PathSet::default(),
        }
    }

    pub(super) fn state(&self, group: &Group<C>, inputs: &Inputs<C>, earlier: &Props) -> State {
        // What is no longer secret in the inputs is no longer secret here.
        let mut earlier = Props { json: earlier.json.clone(), ..Props::default() };
        Path::from(sent::KEY).set(&mut earlier.json, None);
        State {
            id: group.id.clone(),
            outputs: self.outputs(group, Some(&inputs.spec), &[&inputs.props, &earlier]).join(),
            inputs: None,
        }
    }
}

/// A failure after which the group exists, so that the engine records it and the next run resumes.
pub(super) fn partial(error: Error, id: &str, mut outputs: Props, awaited: Awaited) -> Failure {
    outputs.json[UNFINISHED] = lean(&awaited);
    Failure {
        message: error.message,
        partial: Some(Box::new(State { id: id.into(), outputs: outputs.join(), inputs: None })),
    }
}

/// The outputs of a preview, with these paths and the unknown inputs left open.
pub(super) fn preview(mut outputs: Props, inputs: &Props, open: impl IntoIterator<Item = Path>) -> Value {
    outputs.unknowns = inputs.unknowns.iter().map(Path::outside_lists).chain(open).collect();
    outputs.join()
}
