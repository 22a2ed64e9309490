//! Read: refresh, import and `.get()`.

use nodegroup_plugin::{Context, Failure, Props, State, Stored, Value};

use super::{
    Lifecycle, READ_LIMIT,
    state::{Awaited, Unrolled, partial},
};
use crate::{Cloud, Error, Spec, Status, model::marker, plan::held};

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn read_group(&self, context: &Context, stored: Stored) -> Result<Option<State>, Failure> {
        let is_refresh = stored.outputs.field("cloudStatus").is_some() && stored.outputs != stored.inputs;
        let old_outputs = Props::split(stored.outputs, None);
        let olds = self.old_inputs(stored.inputs).filter(|_| is_refresh);
        let declared = olds.as_ref().map(|olds| &olds.spec);
        self.memory.note(&context.urn, |notes| {
            notes.refreshing = is_refresh;
            notes.imported = !is_refresh;
        });

        let run = self.run(context, READ_LIMIT);
        let found = run.ask(|| self.cloud.read(&stored.id, declared, self.memory.recent())).await;
        let found = found.map_err(|error| error.during(format!("reading {}", stored.id)))?;
        let Some(group) = found.filter(|group| group.status != Status::Deleting) else {
            if let Some(left) = Spec::<C>::from_json(&old_outputs.json).ok().as_ref().and_then(C::belongings) {
                context.warn(format!("the group is gone, and a refresh deletes nothing: remove {left} yourself"));
            }
            return Ok(None);
        };

        if marker::is_draining(&group.spec) {
            let advice = if is_refresh { "" } else { " Its sizes may be those of the freeze, so check them first." };
            context.warn(format!(
                "it is being drained, or its drain was cut short, so its nodes may be cordoned.{advice} `pulumi up` of \
                 a program that has the group gives them back"
            ));
        }
        let sources = olds.iter().map(|olds| &olds.props).chain([&old_outputs]).collect::<Vec<_>>();
        let unrolled = Unrolled::of(&old_outputs.json);
        let outputs = unrolled.note_in(self.outputs(&group, declared, &sources));
        // A clean read would make the engine forget that the group has yet to become ready.
        if let Some(awaited) = Awaited::of(&old_outputs.json)
            && (group.status.is_passing()
                || unrolled.operation.is_some()
                || awaited == Awaited::Ready && group.status != Status::Active)
        {
            return Err(partial(Error::refused(group.condition()), &group.id, outputs, awaited));
        }
        if !group.status.is_passing() && group.status != Status::Active {
            context.warn(group.condition());
        }
        // Diff compares with the outputs, so a refresh leaves the inputs as the user wrote them.
        let inputs = match &olds {
            Some(olds) => olds.props.clone().join(),
            None => self.shapes.inputs.conform(Value::from(held::least_program(&group))).value,
        };
        Ok(Some(State { id: group.id, outputs: outputs.join(), inputs: Some(inputs) }))
    }
}
