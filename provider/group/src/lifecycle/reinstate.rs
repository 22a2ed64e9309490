//! Gives the nodes of a group back to the scheduler, when its drain has stopped and it stays.

use std::time::{Duration, Instant};

use super::Lifecycle;
use crate::{Cloud, Error, Group, Result, Run, Spec, model::drain::DrainRules};

/// How long taking marks off may be tried for, while the Kubernetes API fails.
const UNMARK_LIMIT: Duration = Duration::from_secs(30);

pub(super) const NEXT_UP_REINSTATES: &str =
    "To keep the group, have it in the program as it was, and run `pulumi up --refresh`";
const BY_HAND: &str = "The next drain of their group removes them; docs/draining.md says how to do that by hand";

/// Goes on even after an interrupt.
pub(super) async fn persistently<F>(unmark: impl Fn() -> F) -> nodegroup_drain::Result<()>
where
    F: Future<Output = nodegroup_drain::Result<()>>,
{
    let started = Instant::now();
    loop {
        match unmark().await {
            Err(_) if started.elapsed() <= UNMARK_LIMIT => tokio::time::sleep(Duration::from_secs(1)).await,
            outcome => return outcome,
        }
    }
}

/// `is_labelled` says whether the cloud will tell a later run of them.
pub(super) fn marks_remain(run: &Run<'_>, cause: &str, is_labelled: bool) {
    let advice = if is_labelled { NEXT_UP_REINSTATES } else { BY_HAND };
    run.context.warn(format!("cordons or holds of ours may remain on the nodes: {cause}. {advice}"));
}

impl<C: Cloud> Lifecycle<C> {
    /// Takes off the marks of a drain that an earlier run did not undo. The update then removes its label and freeze.
    pub(super) async fn reinstate(&self, run: &Run<'_>, live: &Group<C>, wanted: &Spec<C>) -> Result<()> {
        let rules = DrainRules::new(wanted.drain.as_ref())?;
        if !rules.evicts {
            marks_remain(run, "a drain was cut short, and drain.mode CLOUD keeps us from Kubernetes", false);
            return Ok(());
        }
        run.context.info("uncordons the nodes, whose drain was cut short");
        if run.context.preview {
            return Ok(());
        }
        let unmarked = async {
            let (session, nodes) = (self.connect(run, &live.spec, &rules).await?, C::nodes(live));
            run.guard(async { persistently(|| session.reinstate(&nodes)).await.map_err(Error::refused) }).await
        };
        unmarked.await.map_err(|error| {
            let advice = "Mend that, or give drain.kubeconfig. To go on without it, set NODEGROUP_DRAIN_MODE=CLOUD";
            Error::new(error.kind, format!("the nodes of a drain that was cut short stay cordoned: {error}. {advice}"))
        })
    }
}
