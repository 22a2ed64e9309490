//! A group as the engine records it.

use nodegroup_plugin::{Failure, Props, State, Value, decode};
use serde::{Deserialize, Serialize};

use super::{Inputs, Lifecycle};
use crate::{
    Cloud, Error, Group, Json, Path, PathSet, Spec,
    model::{group::Facts, spec::lean},
    plan::held,
};

const UNFINISHED: &str = "__unfinished";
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

/// The inputs whose roll failed, so that some nodes may lack values that the cloud already shows.
pub(super) struct Unrolled(pub Vec<Path>);

impl Unrolled {
    const KEY: &str = "__unrolled";

    pub fn of(outputs: &Json) -> Self {
        let paths = outputs[Self::KEY].as_array().into_iter().flatten();
        Self(paths.filter_map(|path| Path::parse(path.as_str()?)).collect())
    }

    pub fn note_in(&self, mut outputs: Props) -> Props {
        if !self.0.is_empty() {
            outputs.json[Self::KEY] = self.0.iter().map(Path::to_string).collect();
        }
        outputs
    }
}

impl<C: Cloud> Lifecycle<C> {
    /// The outputs of a group. Whatever is secret in one of `sources` is secret in them.
    pub(super) fn outputs(&self, group: &Group<C>, declared: Option<&Spec<C>>, sources: &[&Props]) -> Props {
        let mut json = held::inputs(group, declared);
        for (parent, extra) in [("", lean(&Facts::from(group))), (C::KEY, lean(&group.details))] {
            for (key, value) in extra.as_object().into_iter().flatten() {
                Path::from(parent).key(key).set(&mut json, Some(value.clone()));
            }
        }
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

    pub(super) fn state(&self, group: &Group<C>, inputs: &Inputs<C>) -> State {
        State {
            id: group.id.clone(),
            outputs: self.outputs(group, Some(&inputs.spec), &[&inputs.props]).join(),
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
