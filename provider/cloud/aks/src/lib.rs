//! Azure AKS agent pools.

mod align;
mod api;
mod azure;
mod block;
mod bodies;
mod codec;
mod errors;
mod fleet;
mod id;
mod kubernetes;
mod machine;
mod operations;
mod owned;
mod prepare;
mod quota;
mod read;
mod rules;
mod surge;
mod table;
mod unmodelled;
mod versions;
mod view;
mod wire;
mod write;

use std::time::Duration;

use nodegroup_group::{
    Accepted, Access, Cloud, Faults, Fleet, ForcedReplacement, Fresh, Group, Groups, Machine, Naming, NodeExtras,
    PathSet, Progress, RequiredKind, Result, Run, Selector, Shared, Spec, Step, Table, Unmodelled,
};

use self::{
    api::Api,
    id::{ClusterId, PoolId},
    table::Call,
};

/// Azure AKS.
pub struct Aks {
    api: Api,
    clusters: Shared<ClusterId, wire::Cluster>,
    machines: Shared<PoolId, fleet::Machines>,
    /// How far each roll has come, in AKS's words.
    rolls: Shared<PoolId, Option<String>>,
    /// By subscription and region.
    vm_sizes: Shared<(String, String), Vec<wire::VmSize>>,
    notes: operations::NotesByPool,
}

impl Cloud for Aks {
    const KEY: &str = "aks";
    const TITLE: &str = "AKS";
    const SETTINGS_KEY: &str = "azure";
    const ID_FORMS: &[&str] = &[id::POOL_FORM];
    const CLUSTER_FORM: &str = id::CLUSTER_FORM;
    const LOCATION: &[&str] = &["aks.cluster"];
    const VOLATILE: &[&str] = &["aks.nodeImageVersion", "aks.currentOrchestratorVersion", "aks.effectiveTaints"];
    const NAMING: Naming = rules::NAMING;
    const LONGEST_PAUSE: Duration = Duration::from_secs(3);
    const REMOVES_MACHINES: bool = true;
    const BUDGETS_IN_A_ROLL: &str = "keeps to disruption budgets for aks.upgradeSettings.drainTimeoutMinutes on each node, \
                                     30 by default, and then fails. It does not drain a Spot pool";

    type Settings = azure::AzureSettings;
    type Block = block::Block;
    type Details = block::Details;
    type Record = wire::Record;
    type Call = Call;

    fn new(settings: Self::Settings) -> Self {
        let (clusters, machines, rolls, vm_sizes, notes) = Default::default();
        Self { api: Api::new(settings), clusters, machines, rolls, vm_sizes, notes }
    }

    fn table() -> &'static Table<Call> {
        &table::TABLE
    }

    fn recognises(id: &str) -> bool {
        PoolId::parse(id).is_ok()
    }

    fn in_cluster(id: &str) -> Option<block::Block> {
        ClusterId::parse(id).ok().map(|id| block::Block { cluster: id.to_string(), ..Default::default() })
    }

    fn naming(spec: &Spec<Self>) -> Naming {
        if spec.block.is_windows() { rules::WINDOWS_NAMING } else { rules::NAMING }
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

    fn nodes(group: &Group<Self>) -> Selector {
        Selector { key: owned::POOL_LABEL, value: group.spec.name().into() }
    }

    fn node_extras(spec: &Spec<Self>, _: Option<&Machine>) -> NodeExtras {
        owned::node_extras(spec)
    }

    fn give_up_pods(&self, group: &Group<Self>) {
        if let Ok(id) = PoolId::parse(&group.id) {
            self.note(&id, |notes| notes.has_given_up_pods = true);
        }
    }

    async fn look_ahead(
        &self,
        desired: &mut Spec<Self>,
        observed: &Spec<Self>,
        _: &PathSet,
    ) -> Result<Option<ForcedReplacement>> {
        Ok(align::forced_replacement(desired, observed))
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

    async fn unmodelled(&self, group: &Group<Self>) -> Result<Vec<Unmodelled>> {
        Ok(unmodelled::in_record(&group.record))
    }

    async fn create(&self, _: &Run<'_>, spec: &Spec<Self>, carried: &[Unmodelled]) -> Result<Accepted> {
        self.create_pool(spec, carried).await
    }

    async fn read(&self, id: &str, declared: Option<&Spec<Self>>, fresh: Fresh) -> Result<Option<Group<Self>>> {
        self.read_pool(&PoolId::parse(id)?, declared, fresh).await
    }

    async fn list(&self, spec: &Spec<Self>, name: Option<&str>, fresh: Fresh) -> Result<Groups<Self>> {
        self.list_pools(&ClusterId::parse(&spec.block.cluster)?, name, fresh).await
    }

    async fn check_update(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        self.check_changes(update, faults).await
    }

    async fn apply(&self, _: Call, step: &Step<'_, Self>) -> Result<Option<String>> {
        self.update_pool(step).await
    }

    async fn poll(&self, id: &str, _: &str, fresh: Fresh) -> Result<Progress> {
        self.progress(&PoolId::parse(id)?, fresh).await
    }

    async fn required_kind(&self, group: &Group<Self>) -> Result<Option<RequiredKind>> {
        self.system_pools_beside(group).await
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

    async fn has_groupless_autoscaler(&self, spec: &Spec<Self>) -> Result<bool> {
        Ok(self.cluster_of(spec).await?.provisions_nodes)
    }

    async fn cluster_version(&self, spec: &Spec<Self>) -> Result<Option<String>> {
        // This same run may just have upgraded the cluster.
        let cluster = self.cluster(&ClusterId::parse(&spec.block.cluster)?, Fresh::within(read::JUST_NOW)).await?;
        Ok(cluster.version.clone())
    }

    async fn fleet(&self, group: &Group<Self>) -> Result<Fleet> {
        self.pool_fleet(group).await
    }

    async fn check_machine_access(&self, group: &Group<Self>) -> Result<()> {
        self.check_may_delete_machines(group).await
    }

    async fn remove_machines(&self, group: &Group<Self>, machines: &[String]) -> Result<()> {
        self.delete_machines(group, machines).await
    }

    async fn cancel_launches(&self, group: &Group<Self>) -> Result<()> {
        self.lower_count_to_machines(group).await
    }
}
