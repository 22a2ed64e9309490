//! Delete. A group that has a successor goes only once that can take over.

use nodegroup_plugin::{Context, Props, Stored};

use super::{Lifecycle, WRITE_LIMIT, memory::Outgoing};
use crate::{Cloud, DeletionPolicy, Error, Result, Spec, Status};

impl<C: Cloud> Lifecycle<C> {
    pub(super) async fn delete_group(&self, context: &Context, stored: Stored) -> Result<()> {
        let outputs = Props::split(stored.outputs, None).json;
        let declared = self.old_inputs(stored.inputs).map(|olds| olds.spec);
        // The program's own policy wins, or a replaced group that PREVENT holds could never be let go.
        let old_policy = declared.as_ref().and_then(|declared| declared.deletion_policy);
        let policy = self.memory.recall(&context.urn).checked.map_or(old_policy, |checked| checked.deletion_policy);
        if [policy, old_policy].contains(&Some(DeletionPolicy::Abandon)) {
            context.warn(format!("deletionPolicy is ABANDON, so {} keeps running, unmanaged", stored.id));
            return Ok(());
        }

        let run = self.run(context, WRITE_LIMIT);
        let live = self.current(&run, &stored.id, declared.as_ref()).await?;
        if let Some(live) = &live {
            if policy == Some(DeletionPolicy::Prevent)
                && !matches!(live.status, Status::CreateFailed | Status::Deleting)
            {
                return Err(Error::refused("deletionPolicy is PREVENT; set it to DELETE and run `pulumi up` first"));
            }
            self.memory.note_deleting(&live.id);
            // A Create that follows in this run is the second half of a delete-first replacement.
            self.memory.note(&context.urn, |notes| {
                let unseen = || Outgoing { id: live.id.clone(), outputs: outputs.clone(), ..Outgoing::default() };
                notes.outgoing.get_or_insert_with(unseen).size = live.size;
            });
            if !matches!(live.status, Status::CreateFailed | Status::Deleting | Status::DeleteFailed)
                && let Some(mut successor) = self.successor(&run, live).await?
            {
                self.ready_successor(&run, &mut successor, live.size).await?;
            }
            self.remove(&run, live, declared.as_ref()).await?;
        }
        match live.map(|live| live.spec).or_else(|| Spec::from_json(&outputs).ok()) {
            Some(spec) => run.persist(|| self.cloud.clean_up(&run, &spec)).await,
            None => Ok(()),
        }
    }
}
