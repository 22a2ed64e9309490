//! The way into a group's Kubernetes API, and the checks made there before a replacement or a roll.

use std::sync::Arc;

use futures::FutureExt;
use nodegroup_drain::{Cluster, Credentials, Prospect, Session, Sketch};
use nodegroup_plugin::conceal;

use super::Lifecycle;
use crate::{
    Cloud, Error, ErrorKind, Faults, Group, Portable, Result, Run, Spec, Status, Step, model::drain::DrainRules,
    plan::held,
};

pub(super) const WAYS_OUT: &str = "To delete the group whatever becomes of its pods, set drain.force, or drain.mode to \
    CLOUD; for a removal or a destroy, set NODEGROUP_DRAIN_FORCE=true or NODEGROUP_DRAIN_MODE=CLOUD";

/// A group that a new one replaces, and the way into its cluster.
pub(super) struct Serving<C: Cloud> {
    pub group: Group<C>,
    pub session: Arc<Session>,
}

fn taints(inputs: &Portable) -> Vec<nodegroup_drain::Taint> {
    let convert = |taint: &crate::Taint| nodegroup_drain::Taint {
        key: taint.key.clone(),
        value: taint.value.clone().unwrap_or_default(),
        effect: format!("{:?}", taint.effect),
    };
    inputs.taints.iter().map(convert).collect()
}

/// How many nodes a group has: by its cloud's word where that tells, and else as Kubernetes shows, if that is in reach.
pub(super) fn node_count<C: Cloud>(group: &Group<C>, session: Option<&Session>) -> u32 {
    session.filter(|_| !C::TELLS_LIVE_SIZE).map_or(group.size, |session| session.count(&C::nodes(group)))
}

impl<C: Cloud> Group<C> {
    /// Whether it may have nodes with pods on them.
    pub(super) fn may_serve(&self) -> bool {
        (self.size > 0 || !C::TELLS_LIVE_SIZE) && !matches!(self.status, Status::Deleting | Status::DeleteFailed)
    }

    /// How many nodes Kubernetes must show for it. An unhealthy group may have none that ever joined.
    pub(super) fn counted_nodes(&self) -> u32 {
        let sizes = held::held_sizes(self, None);
        match self.status {
            Status::Active if !C::TELLS_LIVE_SIZE && sizes.autoscaling => sizes.min,
            Status::Active => self.size,
            _ => 0,
        }
    }

    /// The nodes that its autoscaler could add, if any.
    pub(super) fn prospect(&self) -> Option<Prospect> {
        let sizes = held::held_sizes(self, None);
        // Where the cloud keeps no switch, a fixed group of 0 has the bounds of one that may grow to 1.
        let is_parked = self.spec.autoscaling.is_none() && sizes.max <= C::LEAST_MAX_SIZE;
        let can_grow = sizes.autoscaling && sizes.size < sizes.max && self.status == Status::Active && !is_parked;
        can_grow.then(|| Prospect {
            group: C::nodes(self),
            labels: self.spec.labels.clone(),
            taints: taints(&self.spec),
        })
    }
}

impl<C: Cloud> Lifecycle<C> {
    pub(super) fn cluster(&self, spec: &Spec<C>) -> Arc<Cluster> {
        let mut clusters = self.clusters.lock();
        clusters.entry(Self::location(&spec.to_json())).or_default().clone()
    }

    pub(super) async fn connect(&self, run: &Run<'_>, spec: &Spec<C>, rules: &DrainRules) -> Result<Arc<Session>> {
        let (cloud, located) = (self.cloud.clone(), Arc::new(spec.clone()));
        let fetch = move || {
            let (cloud, located) = (cloud.clone(), located.clone());
            async move {
                cloud.access(&located).await.inspect(|access| conceal(&access.token)).map_err(|error| error.message)
            }
            .boxed()
        };
        let credentials =
            rules.kubeconfig.clone().map_or_else(|| Credentials::Cloud(Arc::new(fetch)), Credentials::Kubeconfig);
        credentials.written_tokens().iter().for_each(|token| conceal(token));
        let cluster = self.cluster(spec);
        run.guard(async { cluster.open(credentials).await.map_err(Error::refused) }).await
    }

    /// Connects to the clusters of the groups that are being replaced. `is_sure` says that they are, and are no leftovers.
    pub(super) async fn reach(
        &self,
        run: &Run<'_>,
        groups: &[Group<C>],
        rules: &DrainRules,
        is_sure: bool,
    ) -> Result<Vec<Serving<C>>> {
        let mut serving = Vec::new();
        for group in
            groups.iter().filter(|group| rules.evicts && group.may_serve() && group.status != Status::CreateFailed)
        {
            match self.connect(run, &group.spec, rules).await {
                Ok(session) => serving.push(Serving { group: group.clone(), session }),
                Err(error) if error.kind == ErrorKind::Stopped => return Err(error),
                Err(error) if run.context.preview || !is_sure => run.context.warn(out_of_reach(group, &error).message),
                Err(error) => return Err(out_of_reach(group, &error).during("nothing was created")),
            }
        }
        Ok(serving)
    }

    /// Says what becomes of a group's pods, and refuses a replacement that could never end. `successor` is the
    /// group that will take them, if one will and is known.
    pub(super) async fn check_handover(
        &self,
        run: &Run<'_>,
        Serving { group, session }: &Serving<C>,
        successor: Option<&Spec<C>>,
        rules: &DrainRules,
        is_certain: bool,
    ) -> Result<()> {
        let mut sketch = None;
        if let Some(spec) = successor {
            let sizes = spec.sizes();
            sketch = Some(Sketch {
                old_name: group.spec.name().into(),
                old_labels: group.spec.labels.keys().cloned().collect(),
                labels: spec.labels.clone(),
                taints: taints(spec),
                // Only warnings hang on it.
                machine: run.guard(self.cloud.machine(spec)).await.ok().flatten(),
                nodes: C::spread(spec).to_nodes(sizes.size),
                can_grow: sizes.autoscaling && sizes.size < sizes.max,
            });
        }
        let (selector, prospects) = (C::nodes(group), self.prospects(run, group).await?);
        let findings = self.cluster(&group.spec).forecast_replacement(session, &selector, sketch.as_ref(), &prospects);
        let name = group.spec.name();

        if findings.pods > 0 {
            run.context.info(format!("{} pods move off {name} before it is deleted", findings.pods));
        }
        findings.warnings.into_iter().for_each(|warning| run.context.warn(warning));
        let Some(blockers) = session.check_count(&selector, group.counted_nodes()).err().or(findings.blockers) else {
            return Ok(());
        };
        let message = format!("{name} cannot be drained: {blockers}");
        if is_certain && !rules.force {
            return Err(Error::refused(format!("{message}. Nothing was created. {WAYS_OUT}")));
        }
        run.context.warn(message);
        Ok(())
    }

    /// The number of nodes of an autoscaled group whose cloud does not tell it, if Kubernetes is in reach.
    pub(super) async fn count_untold(&self, run: &Run<'_>, live: &Group<C>, wanted: &Spec<C>) -> Result<Option<u32>> {
        if C::TELLS_LIVE_SIZE || !wanted.sizes().autoscaling {
            return Ok(None);
        }
        let rules = DrainRules::new(wanted.drain.as_ref())?;
        let session = if rules.evicts { self.connect(run, &live.spec, &rules).await.ok() } else { None };
        Ok(session.map(|session| session.count(&C::nodes(live))))
    }

    /// Refuses a roll against a budget that can never be met: the cloud would break it at its own time limit, or fail.
    pub(super) async fn check_roll(&self, run: &Run<'_>, update: &Step<'_, C>, faults: &mut Faults) -> Result<()> {
        let Step { live, wanted, changes, .. } = update;
        let is_known = faults.knows_all(&["drain", "upgrade.force"]);
        if !changes.rolls() || !live.may_serve() || wanted.upgrade().force == Some(true) || !is_known {
            return Ok(());
        }
        let rules = DrainRules::new(wanted.drain.as_ref())?;
        if !rules.evicts {
            return Ok(());
        }
        match self.connect(run, &live.spec, &rules).await {
            Err(error) => run.context.info(format!(
                "disruption budgets are not checked before the roll, for want of the Kubernetes API: {error}"
            )),
            Ok(session) => {
                if let Some(blockers) = self.cluster(&live.spec).forecast_roll(&session, &C::nodes(live)) {
                    faults.refuse(
                        "upgrade.force",
                        format!(
                            "the roll cannot keep to the budgets: {blockers}. Loosen them, or set this to roll anyway"
                        ),
                    );
                }
            }
        }
        Ok(())
    }
}

pub(super) fn out_of_reach<C: Cloud>(group: &Group<C>, error: &Error) -> Error {
    Error::refused(format!(
        "{} cannot be drained, for want of the Kubernetes API: {error}. Mend that, or give drain.kubeconfig. To leave \
         its pods to the cloud's own delete, set drain.mode to CLOUD; for a removal or a destroy, set NODEGROUP_DRAIN_MODE=CLOUD",
        group.spec.name()
    ))
}
