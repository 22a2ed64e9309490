//! Fills in what a program leaves open, and makes the checks that need AKS.

use nodegroup_group::{Error, ErrorKind, Faults, Fresh, Path, ReplaceStrategy, Result, Spec, Step};

use crate::{
    Aks, align,
    id::ClusterId,
    owned::{self, OLD_POOL_LABEL},
    versions,
    wire::{Cluster, DELETING, Record},
};

impl Aks {
    pub(crate) async fn find_cluster(&self, spec: &mut Spec<Self>) -> Result<String> {
        let id = ClusterId::parse(&spec.block.cluster)?;
        let ClusterId { subscription, resource_group, name } = &id;
        let place = format!("resource group {resource_group}, Azure subscription {subscription}");
        let found = Error::optional(self.cluster(&id, Fresh::lately()).await)?;
        let Some(cluster) = found.filter(|cluster| cluster.state != DELETING) else {
            return Err(Error::new(ErrorKind::NotFound, format!("there is no cluster {name} in the {place}")));
        };
        spec.block.cluster = id.to_string();
        Ok(format!("the cluster {name}, region {}, {place}", cluster.location))
    }

    pub(crate) async fn fill_in(
        &self,
        spec: &mut Spec<Self>,
        predecessor: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> Result<()> {
        align::respell(spec);
        let cluster = self.cluster_for(spec).await?;
        let neighbour = predecessor.filter(|other| other.block.cluster == spec.block.cluster);
        versions::choose(spec, &cluster, predecessor, faults);
        self.check_vm_size(spec, &cluster.location, faults).await?;
        choose_subnets(spec, &cluster, neighbour);
        if let Some(old) = predecessor.filter(|old| old.block.is_windows() && spec.block.is_windows()) {
            spec.block.os_sku = spec.block.os_sku.take().or_else(|| old.block.os_sku.clone());
        }

        if spec.labels.get(OLD_POOL_LABEL).is_some_and(|value| value != spec.name()) {
            let reason = "must be the new pool's name, which AKS sets it to anyway; remove it";
            faults.refuse(Path::from("labels").key(OLD_POOL_LABEL), reason);
        }
        if cluster.is_stopped {
            faults.refuse_for_now("aks.cluster", "the cluster is stopped; start it with `az aks start`");
        }
        if let Some(most) = cluster.most_pools.filter(|most| cluster.pools.len() >= *most) {
            faults.warn(
                "aks.cluster",
                format!("the cluster has its {most} pools, so AKS takes no other until one has gone"),
            );
        }
        if let Some(old) = neighbour.filter(|old| old.block.is_system() && cluster.pool(old.name()).is_some()) {
            if !spec.block.is_system() {
                check_a_system_pool_stays(&cluster, old.name(), "aks.mode", faults);
            } else if spec.replace_strategy == Some(ReplaceStrategy::DeleteFirst) {
                check_a_system_pool_stays(&cluster, old.name(), "replaceStrategy", faults);
            }
        }
        Ok(())
    }

    pub(crate) async fn check_changes(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        let Step { live, target, changes, .. } = update;
        let Some(first) = changes.iter().next() else { return Ok(()) };
        let (record, cluster) = (&live.record, self.cluster_for(target).await?);
        if record.is_stopped() {
            faults.refuse_for_now("aks.cluster", format!("{} is stopped; start it with `az aks`", record.name()));
        }
        if record.has_failed() {
            let reason =
                "the pool's last operation did not succeed, and any change resumes it, which may roll the nodes";
            faults.warn(&first.path, reason);
        }
        if let Some(version) = target.version.as_deref().filter(|_| changes.has("version")) {
            versions::check_upgrade(live.spec.version.as_deref(), version, &cluster, faults);
        }
        if record.is_system() && !target.block.is_system() {
            // This same run may just have made another pool a System one.
            let cluster = self.cluster(&ClusterId::parse(&live.spec.block.cluster)?, Fresh::now()).await?;
            check_a_system_pool_stays(&cluster, record.name(), "aks.mode", faults);
        }
        if owned::is_spot(&live.spec) && changes.iter().any(|change| change.rolls()) {
            let reason = "AKS rolls a Spot pool without a drain and without extra machines; REPLACE keeps the pods up";
            faults.warn("upgrade.strategy", reason);
        }
        if changes.has("aks.securityProfile.sshAccess") {
            let reason =
                "reaches a running node only when it is reimaged, as by `az aks nodepool upgrade --node-image-only`";
            faults.warn("aks.securityProfile.sshAccess", reason);
        }
        Ok(())
    }
}

/// AKS does not say which subnet it gives a pool that names none, in a cluster that has a network of the user's.
fn choose_subnets(spec: &mut Spec<Aks>, cluster: &Cluster, neighbour: Option<&Spec<Aks>>) {
    let of_system_pool = |field: &str| {
        cluster
            .pools
            .iter()
            .filter(|pool| pool.is_system())
            .find_map(|pool: &Record| pool.text(field))
            .map(String::from)
    };
    let (nodes, pods) = match neighbour {
        Some(old) => (old.block.subnet_id.clone(), old.block.pod_subnet_id.clone()),
        None => (of_system_pool("vnetSubnetID"), of_system_pool("podSubnetID")),
    };
    let block = &mut spec.block;
    block.subnet_id = block.subnet_id.take().or(nodes);
    block.pod_subnet_id = block.pod_subnet_id.take().or(pods);
}

fn check_a_system_pool_stays(cluster: &Cluster, going: &str, input: &str, faults: &mut Faults) {
    if cluster.other_system_pools(going).next().is_none() {
        let fix = "give another pool the mode System first";
        faults.refuse_for_now(
            input,
            format!("would leave the cluster without a System pool, as {going} is its last; {fix}"),
        );
    }
}
