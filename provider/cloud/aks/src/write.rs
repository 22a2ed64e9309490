//! Creating, changing and deleting pools.

use nodegroup_group::{
    Accepted, Error, ErrorKind, Fresh, Group, Json, RequiredKind, Result, Selector, Spec, Status, Step, Unmodelled,
    decode,
};

use crate::{
    Aks,
    api::Precondition,
    bodies,
    id::{ClusterId, PoolId},
    operations::Kind,
    owned::POOL_LABEL,
    quota::Refusal,
    read::JUST_NOW,
    versions,
    wire::{self, Cluster, DELETING, Record},
};

/// AKS would refuse the write. Asking anyway would spend the pool's few PUTs, while a cluster upgrades for an hour.
pub fn check_is_idle(cluster: &Cluster, pool: Option<&Record>) -> Result<()> {
    if let Some(pool) = pool.filter(|pool| pool.is_going()) {
        return Err(Error::refused(format!(
            "the deletion of {} has begun, and AKS takes no other change",
            pool.name()
        )));
    }
    let busy = |what: &str, state: &str| Err(Error::new(ErrorKind::Busy, format!("{what} is {state}")));
    match pool {
        _ if cluster.state == DELETING => Err(Error::refused("the cluster is being deleted")),
        _ if !wire::is_at_rest(&cluster.state) => busy("the cluster", &cluster.state),
        Some(pool) if pool.is_busy() => busy(pool.name(), pool.state()),
        _ => Ok(()),
    }
}

impl Aks {
    /// A PUT to a name that is taken would change that pool. The header forbids that, and the read does not rely on it.
    pub(crate) async fn create_pool(&self, spec: &Spec<Self>, carried: &[Unmodelled]) -> Result<Accepted> {
        let id = ClusterId::parse(&spec.block.cluster)?.pool(spec.name());
        let cluster = self.cluster(&id.cluster, Fresh::within(JUST_NOW)).await?;
        if cluster.pool(&id.name).is_some() {
            return Err(Error::new(ErrorKind::NameTaken, format!("the cluster already has a pool named {}", id.name)));
        }
        check_is_idle(&cluster, None)?;
        let mut pool = bodies::create(spec);
        Unmodelled::add_to(&mut pool, carried);
        let operation = self.start(&id, Kind::Create, self.api.put(&id, pool, Precondition::Absent)).await?;
        Ok(Accepted { operation: Some(operation), id: id.to_string() })
    }

    /// The step's own view of the pool may be minutes old, so the PUT is built on a new one.
    pub(crate) async fn update_pool(&self, step: &Step<'_, Self>) -> Result<Option<String>> {
        let id = PoolId::parse(&step.live.id)?;
        let (cluster, record) = self.current_pool(&id).await?;
        check_is_idle(&cluster, Some(&record))?;
        let version = step.target.version.as_deref().filter(|_| step.changes.has("version"));
        let mut pool = bodies::update(&record, step, version.map(|asked| versions::to_send(asked, &cluster)));
        if record.is_autoscaled() && pool["enableAutoScaling"] == false {
            let asked = step.target.sizes().size;
            if !step.changes.has("desiredSize") {
                pool["count"] = self.count_that_keeps_machines(&id, &record).await?.into();
            } else if asked > step.live.size && step.desired.sizes().autoscaling {
                // The autoscaler may have overtaken a growth, which must not then take machines away.
                pool["count"] = asked.max(self.count_that_keeps_machines(&id, &record).await?).into();
            }
        }
        if pool == bodies::unchanged(&record) && !record.has_failed() {
            return Ok(None);
        }
        self.replace_pool(&id, &record, pool).await.map(Some)
    }

    pub(crate) async fn replace_pool(&self, id: &PoolId, record: &Record, pool: Json) -> Result<String> {
        let added = decode::<u32>(&pool["count"]).unwrap_or_default().saturating_sub(record.count());
        if let Some(error) = self.notes(id).refusal.and_then(|refusal| refusal.foresee(added)) {
            return Err(error);
        }
        let put = self.api.put(id, pool, Precondition::Unchanged(record.text("eTag")));
        self.start(id, Kind::Update, put).await.map_err(|error| {
            self.note(id, |notes| notes.refusal = Refusal::read(&error, added));
            // Here a failed precondition means that the pool has changed since it was read.
            if error.kind == ErrorKind::NameTaken { Error { kind: ErrorKind::Busy, ..error } } else { error }
        })
    }

    /// A delete takes the place of whatever AKS is doing to the pool, so it need not wait.
    pub(crate) async fn delete_pool(&self, group: &Group<Self>) -> Result<Option<String>> {
        let id = PoolId::parse(&group.id)?;
        if group.status == Status::Deleting {
            return Ok(Some(self.started(&id, Kind::Delete, None)));
        }
        self.start(&id, Kind::Delete, self.api.delete(&id, self.notes(&id).has_given_up_pods)).await.map(Some)
    }

    pub(crate) async fn system_pools_beside(&self, group: &Group<Self>) -> Result<Option<RequiredKind>> {
        if !group.spec.block.is_system() || group.record.is_going() {
            return Ok(None);
        }
        let (id, name) = (PoolId::parse(&group.id)?, group.spec.name());
        let cluster = Error::optional(self.cluster(&id.cluster, Fresh::now()).await)?;
        let nodes = |pool: &Record| Selector { key: POOL_LABEL, value: pool.name().into() };
        Ok(cluster.filter(|cluster| cluster.state != DELETING).map(|cluster| RequiredKind {
            others: cluster.other_system_pools(name).map(nodes).collect(),
            refusal: format!(
                "{name} is the cluster's last System pool, which AKS does not delete. Give another pool the mode System \
                 first. If it is to go with its cluster, set deletionPolicy to ABANDON and run `pulumi up` first"
            ),
        }))
    }
}
