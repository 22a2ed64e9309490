//! AWS EKS managed node groups.

mod align;
mod auto_scaling;
mod autoscaler_tags;
mod aws;
mod block;
mod bodies;
mod ec2;
mod fleet;
mod groups;
mod id;
mod image;
mod kubernetes;
mod names;
mod node;
mod owned;
mod prepare;
mod release;
mod repair;
mod role;
mod role_settings;
mod rules;
mod subnets;
mod table;
mod template;
mod template_data;
mod unmodelled;
mod versions;
mod warm_pool;
mod wire;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use nodegroup_group::{
    Accepted, Access, Belonging, Cloud, Error, Faults, Fleet, ForcedReplacement, Fresh, Group, Groups, Json, Machine,
    Naming, NodeExtras, Path, PathSet, Progress, Result, Run, Selector, Shared, Spec, Step, Table, Unmodelled,
};

pub use self::{align::meaning_of_types, owned::NODE_LABEL, rules::metadata as check_metadata};
use self::{aws::Aws, ec2::Ec2, table::Call};

/// AWS EKS.
pub struct Eks {
    aws: Arc<Aws>,
    ec2: Ec2,
    clusters: Shared<groups::Place, wire::Cluster>,
    /// The roles that this run has generated, and when.
    roles: Shared<String, Instant>,
    /// By name: what each generated role has of the settings that programs have declared.
    role_settings: Shared<String, role_settings::EksNodeRole>,
    templates: node::Templates,
    /// By region and SSM parameter: the newest release, if there is one.
    releases: Shared<(aws::Region, String), Option<String>>,
    scaling_notes: fleet::ScalingNotes,
}

impl Cloud for Eks {
    const KEY: &str = "eks";
    const TITLE: &str = "EKS";
    const SETTINGS_KEY: &str = "aws";
    const ID_FORMS: &[&str] = &["arn:aws:eks:<region>:<account>:nodegroup/<cluster>/<name>/<uuid>", "<cluster>:<name>"];
    const CLUSTER_FORM: &str = "arn:aws:eks:<region>:<account>:cluster/<name>";
    const LOCATION: &[&str] = &["eks.cluster", "eks.region"];
    const VOLATILE: &[&str] = &["eks.releaseVersion"];
    const NAMING: Naming = Naming {
        longest: 63,
        allows: |c| c.is_ascii_alphanumeric() || c == '-' || c == '_',
        digit_first: true,
        alphabet: "letters, digits, '-' and '_'",
    };
    const LEAST_MAX_SIZE: u32 = 1;
    /// Each group takes a request of its own.
    const LONGEST_PAUSE: Duration = Duration::from_millis(4250);
    const REMOVES_MACHINES: bool = true;
    const BUDGETS_IN_A_ROLL: &str =
        "waits 15 minutes for a node's disruption budgets, and then fails, or with upgrade.force deletes the pods";

    type Settings = aws::AwsSettings;
    type Block = block::Block;
    type Details = block::Details;
    type Record = Arc<Json>;
    type Call = Call;

    fn new(settings: Self::Settings) -> Self {
        let aws = Arc::new(Aws::new(settings));
        let (clusters, roles, role_settings, templates, releases, scaling_notes) = Default::default();
        Self { ec2: Ec2::new(aws.clone()), aws, clusters, roles, role_settings, templates, releases, scaling_notes }
    }

    fn table() -> &'static Table<Call> {
        &table::TABLE
    }

    fn recognises(id: &str) -> bool {
        id::GroupRef::parse(id).is_some()
    }

    fn in_cluster(id: &str) -> Option<block::Block> {
        id::ClusterRef::parse(id).map(|_| block::Block { cluster: id.into(), ..Default::default() })
    }

    fn check(spec: &Spec<Self>, faults: &mut Faults) {
        rules::check(spec, faults);
    }

    fn align(desired: &mut Spec<Self>, observed: &Spec<Self>, id: &str) {
        align::align(desired, observed, id);
    }

    fn trim_import(spec: &mut Spec<Self>, id: &str) {
        align::trim_import(spec, id);
    }

    fn nodes(group: &Group<Self>) -> Selector {
        Selector { key: NODE_LABEL, value: group.spec.name().into() }
    }

    fn node_extras(spec: &Spec<Self>, _: Option<&Machine>) -> NodeExtras {
        owned::node_extras(spec)
    }

    fn belongings(spec: &Spec<Self>) -> Vec<Belonging> {
        let template = spec.block.generated_launch_template.as_ref();
        let template =
            template.map(|it| Belonging { kind: node::TEMPLATE, name: it.name.clone(), is_inherited: false });
        let role =
            role::generated(spec).map(|name| Belonging { kind: "IAM role", name: name.into(), is_inherited: true });
        template.into_iter().chain(role).collect()
    }

    async fn left_to_create(&self, spec: &Spec<Self>) -> Result<Vec<(&'static str, String)>> {
        let mut left = vec![("eks.nodeRoleArn", "a new IAM role, which is made and deleted with the group".into())];
        if spec.block.node.needs_template() {
            let template = format!(
                "a new launch template, which is made and deleted with the group, {}",
                spec.block.node.summary()
            );
            left.push(("eks.generatedLaunchTemplate", template));
        }
        Ok(left)
    }

    async fn look_ahead(
        &self,
        desired: &mut Spec<Self>,
        observed: &Spec<Self>,
        unknowns: &PathSet,
    ) -> Result<Option<ForcedReplacement>> {
        self.follow_selection(desired, observed, unknowns).await?;
        self.follow_release(desired, observed, unknowns).await?;
        let of_own_template = self.follow_template(desired, observed, unknowns).await?;
        Ok(node::forced_replacement(desired, observed, unknowns).or(of_own_template))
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
        Ok(unmodelled::of(group))
    }

    fn input_for(setting: &Unmodelled) -> Option<Path> {
        unmodelled::input_for(setting)
    }

    async fn create(&self, run: &Run<'_>, spec: &Spec<Self>, carried: &[Unmodelled]) -> Result<Accepted> {
        self.create_group(run, spec, carried).await
    }

    async fn read(&self, id: &str, declared: Option<&Spec<Self>>, _: Fresh) -> Result<Option<Group<Self>>> {
        self.find_group(id, declared).await
    }

    async fn list(&self, spec: &Spec<Self>, name: Option<&str>, _: Fresh) -> Result<Groups<Self>> {
        self.find_groups(&self.place(&spec.block).await?, name).await
    }

    async fn check_update(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        unmodelled::warn_of_losses(update, faults);
        if update.changes.has("eks.warmPool") {
            warm_pool::check(&update.target, faults);
        }
        if update.changes.has(role_settings::PATH) {
            role_settings::check_is_generated(&update.target, faults);
        }
        Box::pin(self.check_settings(update, faults)).await?;
        self.check_roll(update, faults).await
    }

    async fn apply(&self, call: Call, step: &Step<'_, Self>) -> Result<Option<String>> {
        self.update_group(call, step).await
    }

    async fn poll(&self, id: &str, operation: &str, _: Fresh) -> Result<Progress> {
        self.update_progress(id, operation).await
    }

    async fn delete(&self, group: &Group<Self>) -> Result<Option<String>> {
        self.delete_group(group).await.map(|()| None)
    }

    async fn access(&self, spec: &Spec<Self>) -> Result<Access> {
        self.cluster_access(spec).await
    }

    async fn machine(&self, spec: &Spec<Self>) -> Result<Option<Machine>> {
        self.first_machine(spec).await
    }

    async fn has_groupless_autoscaler(&self, spec: &Spec<Self>) -> Result<bool> {
        let cluster = self.cluster(&self.place(&spec.block).await?, Fresh::lately()).await?;
        Ok(cluster.compute_config.as_ref().is_some_and(|auto_mode| auto_mode.enabled == Some(true)))
    }

    async fn cluster_version(&self, spec: &Spec<Self>) -> Result<Option<String>> {
        Ok(Some(self.cluster(&self.place(&spec.block).await?, Fresh::lately()).await?.version.clone()))
    }

    async fn fleet(&self, group: &Group<Self>) -> Result<Fleet> {
        self.list_machines(group).await
    }

    async fn check_machine_access(&self, group: &Group<Self>) -> Result<()> {
        self.probe_machine_access(group).await
    }

    async fn remove_machines(&self, group: &Group<Self>, machines: &[String]) -> Result<()> {
        self.terminate_machines(group, machines).await
    }

    async fn cancel_launches(&self, group: &Group<Self>) -> Result<()> {
        self.stop_launching(group).await
    }

    async fn narrow_zones(&self, spec: &mut Spec<Self>, declared: &Spec<Self>, zones: &[String]) -> Result<()> {
        if declared.block.subnet_ids.is_empty() && declared.block.subnet_selection.is_none() {
            let subnets = self.subnet_zones(spec).await?.into_iter();
            spec.block.subnet_ids = subnets.filter(|(_, zone)| zones.contains(zone)).map(|(id, _)| id).collect();
        }
        Ok(())
    }

    async fn describe_to_autoscaler(
        &self,
        run: &Run<'_>,
        group: &Group<Self>,
        declared: &Spec<Self>,
        before: Option<&Spec<Self>>,
    ) -> Result<()> {
        self.tag_for_autoscaler(run, group, declared, before).await
    }

    async fn clean_up(&self, run: &Run<'_>, spec: &Spec<Self>, belonging: &Belonging) -> Result<()> {
        let place = self.place(&spec.block).await?;
        if belonging.kind == node::TEMPLATE {
            return self.delete_template(run, &place, spec, &belonging.name).await;
        }
        Error::optional(self.delete_role(run, &place.region, &belonging.name).await).map(drop)
    }
}
