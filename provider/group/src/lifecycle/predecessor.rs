//! What a Create looks at in the group that it replaces, whichever cloud that is on.

use nodegroup_plugin::{Context, Props};

use super::{Lifecycle, READ_LIMIT, kubernetes::node_count, memory::Outgoing};
use crate::{
    Cloud, DeletionPolicy, Portable, Result,
    model::drain::{Drain, DrainRules},
};

/// Whether the predecessor is going to be drained, under settings that are known.
pub(super) fn is_drained(props: &Props, new: &Portable, outgoing: Option<&Outgoing>) -> bool {
    let policies = [new.deletion_policy, outgoing.and_then(|outgoing| outgoing.inputs.deletion_policy)];
    !policies.contains(&Some(DeletionPolicy::Abandon)) && !props.unknowns.touches(&"drain".into())
}

/// The new inputs decide, but if the group `moves`, a new kubeconfig is for the successor's cluster.
pub(super) fn handover_rules(new: &Portable, old: Option<&Drain>, moves: bool) -> Result<DrainRules> {
    let mut rules = DrainRules::new(new.drain.as_ref())?;
    if moves {
        rules.kubeconfig = DrainRules::new(old)?.kubeconfig;
    }
    Ok(rules)
}

pub(super) fn predecessor_rules(new: &Portable, outgoing: Option<&Outgoing>) -> Result<DrainRules> {
    let old = outgoing.and_then(|outgoing| outgoing.inputs.drain.as_ref());
    handover_rules(new, old, outgoing.is_some_and(|outgoing| outgoing.moves))
}

impl<C: Cloud> Lifecycle<C> {
    /// For a successor on another cloud: makes the checks that come before it is created, and notes the live size.
    pub(super) async fn vet_departure(
        &self,
        context: &Context,
        outgoing: &Outgoing,
        props: &Props,
        new: &Portable,
    ) -> Result<()> {
        let (run, is_drained) = (self.run(context, READ_LIMIT), is_drained(props, new, Some(outgoing)));
        let group = match self.current(&run, &outgoing.id, None).await {
            Ok(Some(group)) => group.after(&outgoing.outputs),
            Ok(None) => return Ok(()),
            Err(error) if is_drained => return Err(error.during(format!("reading {}", outgoing.id))),
            Err(error) => {
                context.warn(format!("the successor goes by the size in state, for want of {}: {error}", C::TITLE));
                return Ok(());
            }
        };
        let rules = predecessor_rules(new, Some(outgoing))?;
        let drained = Some(group.clone()).filter(|_| is_drained);
        let serving = self.reach(&run, drained.as_slice(), &rules, true).await?.pop();
        if let Some(serving) = &serving {
            self.check_handover(&run, serving, None, &rules, true).await?;
        }
        self.memory.note_outgoing_size(&context.urn, node_count(&group, serving.as_ref().map(|old| &*old.session)));
        Ok(())
    }
}
