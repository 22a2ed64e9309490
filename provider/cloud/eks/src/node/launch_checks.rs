//! The checks of node settings that need the image, the machines or the zones. EC2 would make them only at launch.

use std::collections::BTreeSet;

use nodegroup_group::{CapacityType, Error, Faults, Fresh, Path, Result, Spec, Step, Version};

use super::{EksGeneratedLaunchTemplate, Family, PATHS, defaults, user_data, volumes};
use crate::{Eks, groups::Place, image, names, template_data::Image};

/// From this version on, the cluster's security group has the rule that EFA needs.
const EFA_RULE_SINCE: &str = "1.33";
const SAFE_TAGS: usize = 44;

impl Eks {
    /// Spells out and checks the settings of a new group whose image has been chosen, and names its template.
    pub(crate) async fn prepare_settings(
        &self,
        place: &Place,
        spec: &mut Spec<Self>,
        predecessor: Option<&Spec<Self>>,
        faults: &mut Faults,
    ) -> Result<()> {
        let old_template = predecessor.and_then(|old| old.block.generated_launch_template.as_ref());
        if let Some(template) = &spec.block.launch_template {
            if old_template.is_some_and(|old| template.name.as_ref() == Some(&old.name)) {
                let reason = "was generated for the group that is replaced, and goes with it; name a copy of it";
                faults.refuse("eks.launchTemplate", reason);
            }
            return Ok(());
        }
        spec.block.node.has_unknowns = !faults.knows_all(&PATHS);
        let had_two_hops = predecessor.is_some_and(|old| {
            old_template.is_none() && old.block.launch_template.is_none() && old.block.family() != Some(Family::Al2023)
        });
        let says_hops = spec.block.node.metadata_options.as_ref().is_some_and(|options| options.hop_limit.is_some());
        defaults::fill(spec);
        if !spec.block.node.needs_template() {
            return Ok(());
        }
        if had_two_hops && !says_hops {
            let reason = "the successor gets 1, so its pods cannot use the node's role unless they are on the host \
                network. If they do today, set it to 2";
            faults.warn("eks.metadataOptions.hopLimit", reason);
        }
        if !faults.is_preview() {
            let template = EksGeneratedLaunchTemplate { name: names::generate(spec), ..Default::default() };
            spec.block.generated_launch_template = Some(template);
        }
        self.check_launch(place, spec, faults).await
    }

    /// The checks of a roll to other settings.
    pub(crate) async fn check_settings(&self, update: &Step<'_, Self>, faults: &mut Faults) -> Result<()> {
        let Step { live, target, changes, .. } = update;
        let Some(changed) = PATHS.into_iter().find(|path| changes.has(path)) else { return Ok(()) };
        let lost = &live.spec.block.node.unmodelled;
        if !lost.is_empty() {
            let lost = lost.join(", ");
            faults.warn(
                changed,
                format!("the change drops these settings of the template, which no input covers: {lost}"),
            );
        }
        self.check_launch(&self.place(&live.spec.block).await?, target, faults).await
    }

    async fn check_launch(&self, place: &Place, spec: &Spec<Self>, faults: &mut Faults) -> Result<()> {
        let cluster = self.cluster(place, Fresh::ANY).await?;
        if spec.block.node.instance_tags.as_ref().is_some_and(|tags| tags.len() > SAFE_TAGS) {
            let reason =
                format!("an instance takes 50 tags, EKS's own included, so more than {SAFE_TAGS} may fail its launch");
            faults.warn("eks.instanceTags", reason);
        }
        let image = self.checked_image(place, spec, faults).await?;
        if faults.knows_all(&["eks.amiType", "eks.imageId", "eks.imageFamily"])
            && let Some(family) = spec.block.family()
        {
            check_disks(spec, family, image.as_deref(), faults);
            let node = &spec.block.node;
            user_data::check(family, &node.content(), node.join(&place.cluster, &cluster).as_ref(), faults);
        }
        let zones = match faults.knows_all(&["eks.subnetIds", "eks.subnetSelection"]) {
            true => self.subnet_zones(spec).await?.into_iter().map(|(_, zone)| zone).collect(),
            false => BTreeSet::new(),
        };
        self.check_efa(place, spec, &zones, &cluster.version, faults).await?;
        self.check_placement(place, spec, &zones, faults).await?;
        self.check_reservation(place, spec, &zones, faults).await
    }

    async fn checked_image(
        &self,
        place: &Place,
        spec: &Spec<Self>,
        faults: &mut Faults,
    ) -> Result<Option<std::sync::Arc<Image>>> {
        const PATH: &str = "eks.imageId";
        let Some(id) = spec.block.node.image_id.as_ref().filter(|_| faults.knows(PATH)) else { return Ok(None) };
        let Some(image) = Error::optional(self.ec2.image(&place.region, id).await)? else {
            faults.refuse(PATH, format!("is no AMI that this account can launch in {}", place.region));
            return Ok(None);
        };
        if faults.knows("instanceTypes") {
            let types = self.ec2.instance_types(&place.region, &spec.instance_types).await?;
            if let Some((name, _)) =
                types.iter().find(|(_, found)| found.hardware().architecture != image.architecture())
            {
                faults.refuse(PATH, format!("is built for {}, and {name} is not; change one", image.architecture()));
            }
        }
        let family = spec.block.family();
        if family != Some(Family::Custom) && image.is_windows() != (family == Some(Family::Windows)) {
            let system = if image.is_windows() { "Windows" } else { "Linux" };
            faults.refuse("eks.imageFamily", format!("does not fit eks.imageId, which is {system}; change one"));
        }
        Ok(Some(image))
    }

    async fn check_efa(
        &self,
        place: &Place,
        spec: &Spec<Self>,
        zones: &BTreeSet<String>,
        cluster_version: &str,
        faults: &mut Faults,
    ) -> Result<()> {
        const PATH: &str = "eks.efa";
        if spec.block.node.efa != Some(true) {
            return Ok(());
        }
        if faults.knows("instanceTypes") {
            let types = self.ec2.instance_types(&place.region, &spec.instance_types).await?;
            for (name, _) in types.iter().filter(|(_, found)| found.efa_interfaces() == 0) {
                faults
                    .refuse(PATH, format!("{name} has no Elastic Fabric Adapter; remove it, or change instanceTypes"));
            }
        }
        if zones.len() > 1 {
            faults.warn(PATH, format!("its traffic cannot cross zones, and {}", one_zone(zones, None)));
        }
        if Version::is_later(EFA_RULE_SINCE, cluster_version) && spec.block.node.security_group_ids.is_empty() {
            faults.warn(
                PATH,
                "needs a security group that allows all traffic to and from itself; add one to eks.securityGroupIds",
            );
        }
        Ok(())
    }

    async fn check_placement(
        &self,
        place: &Place,
        spec: &Spec<Self>,
        zones: &BTreeSet<String>,
        faults: &mut Faults,
    ) -> Result<()> {
        const PATH: &str = "eks.placementGroup";
        let Some(name) = spec.block.node.placement_group.as_ref().filter(|_| faults.knows(PATH)) else { return Ok(()) };
        match self.ec2.placement_group(&place.region, name).await? {
            None => {
                faults.refuse_for_now(PATH, format!("there is no placement group of that name in {}", place.region))
            }
            Some(group) if group.strategy == "cluster" && zones.len() > 1 => {
                faults.refuse(
                    PATH,
                    format!("has the strategy cluster, which lies in one zone, and {}", one_zone(zones, None)),
                );
            }
            Some(_) => {}
        }
        Ok(())
    }

    async fn check_reservation(
        &self,
        place: &Place,
        spec: &Spec<Self>,
        zones: &BTreeSet<String>,
        faults: &mut Faults,
    ) -> Result<()> {
        const PATH: &str = "eks.capacityReservation.id";
        let id = spec.block.node.capacity_reservation.as_ref().and_then(|reservation| reservation.id.as_ref());
        let Some(id) = id.filter(|_| faults.knows(PATH)) else { return Ok(()) };
        let Some(found) = self.ec2.reservation(&place.region, id).await? else {
            faults.refuse(PATH, format!("is no reservation that this account can use in {}", place.region));
            return Ok(());
        };
        if matches!(found.state.as_str(), "expired" | "cancelled" | "failed") {
            faults.refuse(PATH, format!("names a reservation whose state is {}; name another", found.state));
        }
        let zone = &found.availability_zone;
        if zones.iter().any(|other| other != zone) {
            faults.refuse(PATH, format!("is in {zone}, and {}", one_zone(zones, Some(zone))));
        }
        if spec.instance_types.iter().any(|name| *name != found.instance_type) {
            faults.refuse("instanceTypes", format!("must be {}, which the reservation is for", found.instance_type));
        }
        let is_block = found.reservation_type == "capacity-block";
        if is_block != (spec.capacity_type == Some(CapacityType::CapacityBlock)) {
            let needed = if is_block { "CAPACITY_BLOCK" } else { "ON_DEMAND" };
            faults.refuse("capacityType", format!("must be {needed} for the reservation that {PATH} names"));
        }
        Ok(())
    }
}

/// The end of a sentence that says how to keep a group to one zone.
fn one_zone(zones: &BTreeSet<String>, needed: Option<&String>) -> String {
    let all = zones.iter().map(String::as_str).collect::<Vec<_>>().join(", ");
    let zone = needed.or(zones.first()).map_or("", String::as_str);
    format!(
        "the subnets are in {all}; set eks.subnetSelection.availabilityZones to [\"{zone}\"], or choose eks.subnetIds"
    )
}

fn check_disks(spec: &Spec<Eks>, family: Family, image: Option<&Image>, faults: &mut Faults) {
    let (node, path) = (&spec.block.node, Path::from("eks.rootVolume"));
    let device = volumes::main_device(family, image.map(|image| image.root_device_name.as_str()));
    for (index, _) in node.volumes.iter().enumerate().filter(|(_, volume)| volume.device_name == device) {
        let path = Path::from("eks.volumes").index(index).key("deviceName");
        faults.refuse(path, "is the image's own disk; set diskSizeGb and eks.rootVolume instead");
    }
    let disk = node.root_volume.clone().unwrap_or_default();
    if matches!(disk.kind(), "st1" | "sc1") && family != Family::Bottlerocket {
        faults.refuse(path.key("type"), format!("an instance cannot boot from {}; use gp3", disk.kind()));
    }
    let of_image = image.and_then(|image| image.size_of(device));
    let Some(gib) = spec.disk_size_gb.or(of_image) else { return };
    disk.check_size(&path, &"diskSizeGb".into(), gib, faults);
    let usual = image::default_disk_size(spec.block.ami_type());
    match of_image {
        Some(least) if gib < least => faults.refuse("diskSizeGb", format!("must be at least the AMI's own {least}")),
        None if gib < usual && family != Family::Bottlerocket => {
            faults
                .warn("diskSizeGb", format!("is below the usual {usual}, and no node launches if the image is larger"));
        }
        _ => {}
    }
}
