//! Read: refresh, import and `.get()`.

use nodegroup_drain::count;
use nodegroup_plugin::{Context, Failure, Props, State, Stored, Value};

use super::Handler;
use crate::{
    Cloud, Error, Spec, Status,
    model::marker::{self, Marker},
    state::{
        hidden::{Awaited, Hidden},
        outputs::partial,
    },
    update::observed,
};

impl<C: Cloud> Handler<C> {
    pub(super) async fn read_group(&self, context: &Context, stored: Stored) -> Result<Option<State>, Failure> {
        let is_refresh = stored.outputs.field("cloudStatus").is_some() && stored.outputs != stored.inputs;
        let old_outputs = Props::split(stored.outputs, None);
        let olds = self.old_inputs(stored.inputs).filter(|_| is_refresh);
        let declared = olds.as_ref().map(|olds| &olds.spec);
        self.run_context().note(&context.urn, |notes| {
            notes.refreshing = is_refresh;
            notes.imported = !is_refresh;
        });

        let run = self.client.reading(context);
        let found = run.ask(|| self.client.cloud.read(&stored.id, declared, self.run_context().recent())).await;
        let found = found.map_err(|error| error.during(format!("reading {}", stored.id)))?;
        let Some(group) = found.filter(|group| group.status != Status::Deleting) else {
            for left in Spec::<C>::from_json(&old_outputs.json).iter().flat_map(C::belongings) {
                context.warn(format!("the group is gone, and a refresh deletes nothing: remove {left} yourself, unless another group uses it"));
            }
            return Ok(None);
        };

        if !is_refresh && !context.urn.is_empty() {
            self.read_by_id.lock().insert(context.urn.clone(), group.clone());
        }
        if marker::is_draining(&group.spec) {
            let advice = if is_refresh { "" } else { " Its sizes may be those of the freeze, so check them first." };
            context.warn(format!(
                "it is being drained, or its drain was cut short, so its nodes may be cordoned.{advice} `pulumi up` of \
                 a program that has the group gives them back"
            ));
        }
        let sources = olds.iter().map(|olds| &olds.props).chain([&old_outputs]).collect::<Vec<_>>();
        let mut hidden = Hidden::of(&old_outputs);
        // A refresh reads stale entries too, which must not get the token.
        if !is_refresh {
            hidden.token = Marker::of(&group.spec).filter(Marker::is_token);
        }
        self.forget_deleted_predecessors(&mut hidden).await;
        hidden.due.take_if(|due| due.is_reached_by(&group));
        if let Some(due) = hidden.due {
            context.warn(format!(
                "it has {} of its {}, and gets the rest as `pulumi up` deletes the old group. If that is never deleted, \
                 as under retainOnDelete, change a size",
                group.size,
                count(due.size as usize, "node")
            ));
        }
        let is_busy = group.status.is_passing() || hidden.rolling.is_some();
        hidden.unfinished.take_if(|awaited| !is_busy && (*awaited == Awaited::Rest || group.status == Status::Active));
        let outputs = self.shapes.outputs_for(&group, declared, &sources, &hidden);
        // A clean read would make the engine forget that the group has yet to become ready.
        if hidden.unfinished.is_some() {
            return Err(partial(Error::refused(group.condition()), &group.id, outputs));
        }
        if !group.status.is_passing() && group.status != Status::Active {
            context.warn(group.condition());
        }
        // Diff compares with the outputs, so a refresh leaves the inputs as the user wrote them.
        let inputs = match &olds {
            Some(olds) => olds.props.clone().join(),
            None => self.shapes.inputs.conform(Value::from(observed::least_program(&group))).value,
        };
        Ok(Some(State { id: group.id, outputs: outputs.join(), inputs: Some(inputs) }))
    }
}
