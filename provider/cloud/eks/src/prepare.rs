//! Fills in what a program leaves open, and makes the checks that need AWS.

use std::collections::BTreeSet;

use nodegroup_group::{Error, Faults, Fresh, Path, PathSet, Result, Spec, Step, Version};

use crate::{
    Eks,
    align::DEFAULT_INSTANCE_TYPE,
    block::EksAmiType,
    ec2::Vpc,
    groups::Place,
    id::ClusterRef,
    image::{self, Hardware},
    release, role, role_settings, rules, versions, warm_pool,
    wire::Cluster,
};

impl Eks {
    pub(crate) async fn fill_in(
        &self,
        spec: &mut Spec<Self>,
        predecessor: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> Result<()> {
        let place = self.place(&spec.block).await?;
        let cluster = self.cluster_for(&place, spec.version.as_deref()).await?;
        let is_neighbour =
            |other: &&Spec<Self>| other.block.cluster == spec.block.cluster && other.block.region == spec.block.region;
        let neighbour = predecessor.filter(is_neighbour);

        self.choose_subnets(&place, &cluster, spec, neighbour, faults).await?;
        let template = self.checked_template(&place.region, spec, faults).await?;
        let is_template_open = spec.block.launch_template.is_some() && template.is_none();
        if let Some(template) = &template {
            spec.block.launch_template = Some(template.reference());
        }
        spec.instance_types.iter_mut().for_each(|name| name.make_ascii_lowercase());
        if spec.instance_types.is_empty() && spec.block.launch_template.is_none() {
            spec.instance_types = vec![DEFAULT_INSTANCE_TYPE.into()];
        }
        let types = template
            .as_ref()
            .and_then(|template| template.instance_type())
            .map_or(spec.instance_types.clone(), |name| vec![name]);
        let hardware = self.check_types(&place, types, faults).await?;

        if template.is_some_and(|template| template.names_image()) {
            rules::custom_image(spec, faults);
            spec.block.ami_type = Some(EksAmiType(image::CUSTOM.into()));
        } else if spec.block.node.image_id.is_some() {
            spec.block.ami_type = Some(EksAmiType(image::CUSTOM.into()));
        } else if !is_template_open {
            versions::choose(&cluster.version, spec, neighbour, faults);
            choose_image(&hardware, spec, predecessor, faults);
            versions::plan_fallback(&cluster.version, spec, neighbour.is_some(), faults);
            self.choose_release(&place.region, spec, faults).await?;
        }
        if let Some(predecessor) = predecessor {
            warm_pool::inherit(spec, predecessor, faults);
            if spec.block.node_repair.is_none() && faults.knows("eks.nodeRepair") {
                spec.block.node_repair.clone_from(&predecessor.block.node_repair);
            }
        }
        warm_pool::check(spec, faults);
        if spec.block.launch_template.is_none() && !spec.block.has_custom_image() {
            spec.disk_size_gb = spec.disk_size_gb.or(Some(image::default_disk_size(spec.block.ami_type())));
        }
        Box::pin(self.prepare_settings(&place, spec, predecessor, faults)).await?;

        if spec.block.node_role_arn.is_none() {
            // Policies, access entries and other accounts' trust may all name the predecessor's role.
            let chosen = neighbour.and_then(|other| other.block.node_role_arn.clone());
            let account = ClusterRef::parse(&cluster.arn).and_then(|cluster| cluster.account).unwrap_or_default();
            spec.block.node_role_arn =
                chosen.or_else(|| (!faults.is_preview()).then(|| role::new_arn(spec, &place.region, &account)));
            role_settings::check_is_generated(spec, faults);
            // What the program no longer declares comes off the role that is kept.
            if neighbour.is_some_and(|other| other.block.node_role.is_some()) && spec.block.node_role.is_none() {
                faults.warn(
                    role_settings::PATH,
                    "is not set, so what it gave the role comes off before the successor is created",
                );
                spec.block.node_role = Some(Default::default());
            }
        }
        Ok(())
    }

    /// The cluster, read again if it seems too old for `version`: this same run may have upgraded it.
    async fn cluster_for(&self, place: &Place, version: Option<&str>) -> Result<std::sync::Arc<Cluster>> {
        let is_behind = |cluster: &Cluster| version.is_some_and(|version| Version::is_later(version, &cluster.version));
        Fresh::unless(is_behind, |fresh| self.cluster(place, fresh)).await
    }

    async fn choose_subnets(
        &self,
        place: &Place,
        cluster: &Cluster,
        spec: &mut Spec<Self>,
        neighbour: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> Result<()> {
        let block = &mut spec.block;
        if !faults.knows_all(&["eks.subnetIds", "eks.subnetSelection"]) {
            return Ok(());
        }
        if let Some(neighbour) = neighbour.filter(|_| block.subnet_ids.is_empty() && block.subnet_selection.is_none()) {
            block.subnet_ids.clone_from(&neighbour.block.subnet_ids);
        }
        let network = &cluster.resources_vpc_config;
        let vpc_id = match &network.vpc_id {
            Some(id) => Some(id.clone()),
            None => self.ec2.vpc_of(&place.region, &network.subnet_ids).await?,
        };
        let Some(vpc_id) = vpc_id else {
            if block.subnet_ids.is_empty() {
                faults.refuse("eks.subnetIds", "is required, because the cluster's VPC cannot be found");
            }
            return Ok(());
        };
        let vpc = Fresh::unless(
            |vpc: &Vpc| !vpc.has_all(&block.subnet_ids),
            |fresh| self.ec2.vpc(&place.region, &vpc_id, fresh),
        )
        .await?;
        if let Some(selection) = &block.subnet_selection {
            block.subnet_ids = vpc.select(selection, faults);
        } else if block.subnet_ids.is_empty() {
            block.subnet_ids = vpc.default_subnets(&network.subnet_ids, faults);
        }
        vpc.check(&block.subnet_ids, faults);
        let mut seen = std::collections::HashSet::new();
        block.subnet_ids.retain(|id| seen.insert(id.clone()));
        Ok(())
    }

    /// Restates a new selection as the group's own if it chooses the subnets that the group has.
    pub(crate) async fn follow_selection(
        &self,
        desired: &mut Spec<Self>,
        observed: &Spec<Self>,
        unknowns: &PathSet,
    ) -> Result<()> {
        let Some(selection) = &desired.block.subnet_selection else { return Ok(()) };
        if desired.block.subnet_selection == observed.block.subnet_selection
            || unknowns.touches(&"eks.subnetSelection".into())
        {
            return Ok(());
        }
        let place = self.place(&observed.block).await?;
        let cluster = Error::optional(self.cluster(&place, Fresh::ANY).await)?;
        let Some(id) = cluster.as_ref().and_then(|cluster| cluster.resources_vpc_config.vpc_id.as_ref()) else {
            return Ok(());
        };
        let chosen = self.ec2.vpc(&place.region, id, Fresh::ANY).await?.select(selection, &mut Faults::default());
        if BTreeSet::from_iter(&chosen) == BTreeSet::from_iter(&observed.block.subnet_ids) {
            desired.block.subnet_selection.clone_from(&observed.block.subnet_selection);
        }
        Ok(())
    }

    /// The hardware of each instance type, all of one architecture. Empty if that cannot be told.
    async fn check_types(
        &self,
        place: &Place,
        mut names: Vec<String>,
        faults: &mut Faults,
    ) -> Result<Vec<(String, Hardware)>> {
        if !faults.knows("instanceTypes") || names.is_empty() && !faults.knows("eks.launchTemplate") {
            return Ok(Vec::new());
        }
        if names.is_empty() {
            names.push(DEFAULT_INSTANCE_TYPE.into());
        }
        let known = self.ec2.instance_types(&place.region, &names).await?;
        let mut found = Vec::<(String, Hardware)>::new();
        for (index, name) in names.into_iter().enumerate() {
            let path = Path::from("instanceTypes").index(index);
            match (known.get(&name).map(|found| found.hardware()), found.first()) {
                (None, _) => faults.refuse(path, format!("there is no instance type {name} in {}", place.region)),
                (Some(this), Some((first, that))) if this.architecture != that.architecture => {
                    let reason = format!(
                        "{name} is {} and {first} is {}; one group has one architecture",
                        this.architecture, that.architecture
                    );
                    faults.refuse(path, reason);
                }
                (Some(hardware), _) => found.push((name, hardware)),
            }
        }
        Ok(found)
    }

    /// The checks of a roll.
    pub(crate) async fn check_roll(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        let Step { live, target, desired, changes } = update;
        if !["version", "eks.releaseVersion", "eks.launchTemplate"].iter().any(|path| changes.has(path)) {
            return Ok(());
        }
        let place = self.place(&live.spec.block).await?;
        if changes.has("eks.launchTemplate") {
            self.checked_template(&place.region, desired, faults).await?;
        }
        if target.block.has_custom_image() {
            rules::custom_image(desired, faults);
        } else if let Some(version) = target.version.as_ref().filter(|_| faults.knows("version")) {
            if let Some(reason) = rules::release_misfit(desired, version) {
                faults.refuse("eks.releaseVersion", reason);
            }
            if desired.block.asks_for_latest() {
                release::refuse_unpublished(target.block.ami_type().unwrap_or_default(), version, faults);
            }
            if changes.has("version") {
                let cluster = self.cluster_for(&place, Some(version)).await?;
                versions::check_roll(
                    &cluster.version,
                    live.spec.version.as_deref().unwrap_or(version),
                    version,
                    faults,
                );
                rules::image_exists(target.block.ami_type().unwrap_or_default(), version, faults);
            }
        }
        Ok(())
    }
}

fn choose_image(
    hardware: &[(String, Hardware)],
    spec: &mut Spec<Eks>,
    predecessor: Option<&Spec<Eks>>,
    faults: &mut Faults,
) {
    let version = spec.version.clone().filter(|_| faults.knows("version")).unwrap_or_default();
    if let Some(ami_type) = spec.block.ami_type() {
        rules::image_exists(ami_type, &version, faults);
        if spec.block.has_custom_image() {
            faults.refuse_for_now("eks.amiType", "is CUSTOM, but the launch template names no AMI");
        }
        if let Some(((name, needed), image)) = hardware.first().zip(Hardware::of_image(ami_type))
            && needed.architecture != image.architecture
        {
            faults.refuse(
                "eks.amiType",
                format!(
                    "{ami_type} does not fit {name}, which is {}; remove it, or use {}",
                    needed.architecture,
                    needed.default_image()
                ),
            );
        }
        return;
    }
    let Some((first, needed)) = hardware.first() else { return };
    if let Some((other, _)) = hardware.iter().find(|(_, hardware)| hardware != needed) {
        faults.refuse("instanceTypes", format!("{first} and {other} have different accelerators, so no one image fits; split the group or set eks.amiType"));
    }
    let inherited =
        predecessor.and_then(|predecessor| predecessor.block.ami_type()).filter(|ami_type| *ami_type != image::CUSTOM);
    let kept = inherited
        .filter(|ami_type| Hardware::of_image(ami_type) == Some(*needed) && image::exists_for(ami_type, &version));
    let chosen = kept.map_or_else(|| needed.default_image(), Into::into);
    if let Some(inherited) = inherited.filter(|inherited| *inherited != chosen) {
        faults.warn("eks.amiType", format!("the successor gets {chosen} in place of {inherited}"));
    }
    spec.block.ami_type = Some(EksAmiType(chosen));
}
