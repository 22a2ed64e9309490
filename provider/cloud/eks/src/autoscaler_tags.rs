//! What the cluster autoscaler cannot learn from EKS about a group at zero.
//!
//! It reads such a group's labels and taints from EKS, but drops a taint that has no value. It would then grow the
//! group for pods that can never run there. A tag on the Auto Scaling group tells it of that taint.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use nodegroup_group::{Error, ErrorKind, Group, Result, Run, Spec, TaintEffect};

use crate::{Eks, auto_scaling::AutoScaling, bodies::map_delta};

const PREFIX: &str = "k8s.io/cluster-autoscaler/node-template/taint/";
/// How long EKS may take to make the Auto Scaling group, where the create is not waited for.
const APPEARANCE: Duration = Duration::from_secs(120);

fn tags(spec: &Spec<Eks>) -> BTreeMap<String, String> {
    let sizes = spec.sizes();
    if sizes.min > 0 || !sizes.autoscaling {
        return BTreeMap::new();
    }
    let mut taints =
        spec.taints.iter().filter(|taint| taint.value.as_deref().is_none_or(str::is_empty)).collect::<Vec<_>>();
    // A key has one tag, and the last effect wins it.
    taints
        .sort_by_key(|taint| (taint.effect != TaintEffect::PreferNoSchedule, taint.effect == TaintEffect::NoSchedule));
    taints.into_iter().map(|taint| (format!("{PREFIX}{}", taint.key), format!(":{:?}", taint.effect))).collect()
}

impl Eks {
    pub(crate) async fn tag_for_autoscaler(
        &self,
        run: &Run<'_>,
        group: &Group<Self>,
        declared: &Spec<Self>,
        before: Option<&Spec<Self>>,
    ) -> Result<()> {
        let (wanted, old) = (tags(declared), before.map(tags).unwrap_or_default());
        let (_, removed) = map_delta(&old, &wanted);
        if wanted.is_empty() && removed.is_empty() {
            return Ok(());
        }
        let write = async {
            let api = AutoScaling { aws: &self.aws, region: self.place(&group.spec.block).await?.region };
            let name = self.scaling_group_name(run, &api, group).await?;
            api.untag(&name, &removed).await?;
            api.tag(&name, &wanted).await
        };
        match write.await {
            // The group works without the tags, and older programs have no permission for them.
            Err(error) if error.kind == ErrorKind::Refused => {
                run.context.warn(format!(
                    "the cluster autoscaler is not told of the taints without a value, and may misjudge the group \
                     while it is empty: {error}. The next update of the group tries again"
                ));
                Ok(())
            }
            other => other,
        }
    }

    async fn scaling_group_name(&self, run: &Run<'_>, api: &AutoScaling<'_>, group: &Group<Self>) -> Result<String> {
        if let Some(name) = group.details.auto_scaling_group_names.first() {
            return Ok(name.clone());
        }
        let started = Instant::now();
        while started.elapsed() < APPEARANCE {
            if let Some(found) = api.tagged(&group.spec.block.cluster, group.spec.name()).await? {
                return Ok(found.name);
            }
            run.pause(Duration::from_secs(2)).await?;
        }
        Err(Error::refused("EKS has made no Auto Scaling group"))
    }
}
