//! Google GKE node pools.

mod align;
mod block;
mod bodies;
mod codec;
mod compute;
mod defaults;
mod fleet;
mod google;
mod id;
mod kubernetes;
mod managers;
mod operations;
mod owned;
mod pools;
mod prepare;
mod reading;
mod rules;
mod scopes;
mod short_lived;
mod spelling;
mod table;
mod unmodelled;
mod wire;
mod zones;

use std::{sync::Arc, time::Duration};

use nodegroup_group::{
    Accepted, Access, Cloud, Faults, Fleet, ForcedReplacement, Fresh, Group, Groups, Growth, Machine, Naming,
    NodeExtras, Path, PathSet, Progress, ReservedLabel, Result, Run, Selector, Shared, Spec, Spread, Step, Table,
    Unmodelled,
};

use self::{compute::Compute, google::Google, id::Place, table::Call};

/// A project, and a region or zone.
type Location = (String, String);

/// Google GKE.
pub struct Gke {
    google: Arc<Google>,
    compute: Compute,
    clusters: Shared<Place, wire::Cluster>,
    pools: Shared<Place, wire::Pools>,
    operations: Shared<Location, wire::Operations>,
    versions: Shared<Location, wire::ServerConfig>,
}

impl Cloud for Gke {
    const KEY: &str = "gke";
    const TITLE: &str = "GKE";
    const SETTINGS_KEY: &str = "google";
    const ID_FORMS: &[&str] = &[
        "projects/<project>/locations/<location>/clusters/<cluster>/nodePools/<name>",
        "<project>/<location>/<cluster>/<name>",
        "<location>/<cluster>/<name>",
    ];
    const CLUSTER_FORM: &str = "projects/<project>/locations/<location>/clusters/<name>";
    const LOCATION: &[&str] = &["gke.cluster", "gke.project", "gke.location"];
    const VOLATILE: &[&str] =
        &["gke.instanceGroupUrls", "gke.managedInstanceGroupUrls", "gke.operation", "gke.effectiveTaints"];
    const NAMING: Naming = Naming {
        longest: 40,
        allows: |c| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-',
        digit_first: false,
        alphabet: "lower-case letters, digits and '-'",
    };
    const LONGEST_PAUSE: Duration = Duration::from_millis(3500);
    const FORBIDDEN_ADVICE: Option<&str> =
        Some("At a cluster's DNS endpoint, the caller needs the IAM permission container.clusters.connect");
    const REMOVES_MACHINES: bool = true;
    const BUDGETS_IN_A_ROLL: &str = "waits an hour for a disruption budget on each node, and then deletes the pods";

    type Settings = google::GoogleSettings;
    type Block = block::Block;
    type Details = block::Details;
    type Record = reading::Record;
    type Call = Call;

    fn new(settings: Self::Settings) -> Self {
        let google = Arc::new(Google::new(settings));
        Self {
            compute: Compute::new(google.clone()),
            google,
            clusters: Shared::default(),
            pools: Shared::default(),
            operations: Shared::default(),
            versions: Shared::default(),
        }
    }

    fn table() -> &'static Table<Call> {
        &table::TABLE
    }

    fn recognises(id: &str) -> bool {
        id::ClusterRef::of_pool(id).is_some()
    }

    fn in_cluster(id: &str) -> Option<block::Block> {
        id::ClusterRef::parse(id).map(|_| block::Block { cluster: id.into(), ..Default::default() })
    }

    fn check(spec: &Spec<Self>, faults: &mut Faults) {
        rules::check(spec, faults);
    }

    fn align(desired: &mut Spec<Self>, observed: &Spec<Self>, _: &str) {
        align::align(desired, observed);
    }

    fn trim_import(spec: &mut Spec<Self>, _: &str) {
        align::trim_import(spec);
    }

    fn spread(spec: &Spec<Self>) -> Spread {
        zones::spread(spec)
    }

    fn input_that_removes_nodes(desired: &Spec<Self>, observed: &Spec<Self>) -> Option<Path> {
        zones::takes_nodes_from_a_zone(desired, observed).then(|| "gke.nodeLocations".into())
    }

    fn growth(spec: &Spec<Self>) -> Growth {
        short_lived::growth(&spec.block)
    }

    fn reserved_label(key: &str) -> ReservedLabel {
        rules::reserved_label(key)
    }

    async fn look_ahead(
        &self,
        desired: &mut Spec<Self>,
        observed: &Spec<Self>,
        _: &PathSet,
    ) -> Result<Option<ForcedReplacement>> {
        Ok(align::forced_replacement(desired, observed))
    }

    fn nodes(group: &Group<Self>) -> Selector {
        Selector { key: kubernetes::NODE_LABEL, value: group.spec.name().into() }
    }

    fn node_extras(spec: &Spec<Self>, machine: Option<&Machine>) -> NodeExtras {
        owned::node_extras(spec, machine)
    }

    fn ignore_budgets_on_delete(spec: &mut Spec<Self>) {
        if let Some(config) = &mut spec.block.node_drain_config {
            config.respect_pdb_during_node_pool_deletion = Some(false);
        }
    }

    async fn has_groupless_autoscaler(&self, spec: &Spec<Self>) -> Result<bool> {
        Ok(self.cluster(&self.place(&spec.block)?).await?.autoscaling.enable_node_autoprovisioning)
    }

    async fn cluster_version(&self, spec: &Spec<Self>) -> Result<Option<String>> {
        // This very run may have upgraded the cluster.
        let cluster = self.cluster_as_of(&self.place(&spec.block)?, Fresh::now()).await?;
        Ok(Some(cluster.current_master_version.clone()))
    }

    async fn fleet(&self, group: &Group<Self>) -> Result<Fleet> {
        self.list_machines(group).await
    }

    async fn check_machine_access(&self, group: &Group<Self>) -> Result<()> {
        self.check_manager_access(group).await
    }

    async fn remove_machines(&self, group: &Group<Self>, machines: &[String]) -> Result<()> {
        self.delete_machines(group, machines).await
    }

    async fn cancel_launches(&self, group: &Group<Self>) -> Result<()> {
        self.delete_pending_machines(group).await
    }

    /// GKE's own resize keeps the pool busy until every machine has come, which in a stockout takes half an hour to fail.
    async fn add_machines(&self, group: &Group<Self>, nodes: u32) -> Result<bool> {
        self.raise_zones(group, nodes).await.map(|()| true)
    }

    async fn locate(&self, spec: &mut Spec<Self>) -> Result<String> {
        self.find_cluster(spec).await
    }

    async fn prepare(
        &self,
        spec: &mut Spec<Self>,
        predecessor: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> Result<()> {
        self.fill_in(spec, predecessor, faults).await
    }

    async fn left_to_create(&self, spec: &Spec<Self>) -> Result<Vec<(&'static str, String)>> {
        let cluster = self.cluster_for(&self.place(&spec.block)?, spec).await?;
        Ok(vec![
            ("version", cluster.current_master_version.clone()),
            ("gke.nodeConfig.imageType", "GKE's default".into()),
            ("gke.nodeConfig.serviceAccount", "the project's default for Compute Engine".into()),
            ("gke.networkConfig.subnetwork", "one of the cluster's".into()),
        ])
    }

    async fn unmodelled(&self, group: &Group<Self>) -> Result<Vec<Unmodelled>> {
        Ok(group.record.unmodelled.clone())
    }

    async fn create(&self, _: &Run<'_>, spec: &Spec<Self>, carried: &[Unmodelled]) -> Result<Accepted> {
        self.create_pool(spec, carried).await
    }

    async fn read(&self, id: &str, declared: Option<&Spec<Self>>, fresh: Fresh) -> Result<Option<Group<Self>>> {
        let (place, name) = self.parse_id(id)?;
        self.find_pool(&place, name, declared, fresh).await
    }

    async fn list(&self, spec: &Spec<Self>, name: Option<&str>, fresh: Fresh) -> Result<Groups<Self>> {
        let place = self.place(&spec.block)?;
        match name {
            Some(name) => Ok(self.find_pool(&place, name, None, fresh).await?.into_iter().map(Ok).collect()),
            None => self.find_pools(&place, fresh).await,
        }
    }

    async fn check_update(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        self.check_changes(update, faults).await
    }

    async fn apply(&self, call: Call, step: &Step<'_, Self>) -> Result<Option<String>> {
        self.update_pool(call, step).await
    }

    async fn poll(&self, id: &str, operation: &str, fresh: Fresh) -> Result<Progress> {
        self.operation_progress(&self.parse_id(id)?.0, operation, fresh).await
    }

    async fn delete(&self, group: &Group<Self>) -> Result<Option<String>> {
        self.delete_pool(group).await
    }

    async fn access(&self, spec: &Spec<Self>) -> Result<Access> {
        self.cluster_access(spec).await
    }

    async fn machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        self.first_machine(spec).await
    }
}
