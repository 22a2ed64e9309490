//! Whether a group needs a template, and what that holds where the program is silent.

use nodegroup_group::{Json, Path, Spec, lean};

use super::{
    Family, NodeSettings, PATHS,
    kubelet::{self, EksKubelet},
    settings::{EksCapacityReservation, EksHttpTokens},
    user_data,
    volumes::{self, EksRootVolume},
};
use crate::Eks;

/// One hop keeps the node's role from pods.
pub const HOP_LIMIT: u32 = 1;
/// Our own labels change during a rollout, which must not roll the nodes.
const OWN_LABELS: &str = "pulumi-nodegroup/";

impl NodeSettings {
    /// Takes out what says no more than its absence would.
    fn tidy(&mut self) {
        self.detailed_monitoring.take_if(|is_on| !*is_on);
        self.efa.take_if(|is_on| !*is_on);
        self.user_data.take_if(|text| text.trim().is_empty());
        self.capacity_reservation.take_if(|reservation| *reservation == EksCapacityReservation::default());
    }

    /// The settings that a group without a template cannot have, as plain data under `eks`.
    pub(super) fn asked_for(&self) -> Json {
        let mut settings = self.clone();
        settings.tidy();
        settings.attach_cluster_security_group.take_if(|attaches| *attaches);
        // These two ask for the defaults by being there.
        if let Some(volume) = &mut settings.root_volume {
            volume.encrypted.get_or_insert(true);
        }
        if let Some(options) = &mut settings.metadata_options {
            options.http_tokens.get_or_insert(EksHttpTokens::Required);
        }
        serde_json::json!({"eks": lean(&settings)})
    }

    /// The paths of those settings.
    pub fn given(&self) -> Vec<&'static str> {
        let asked_for = self.asked_for();
        PATHS.into_iter().filter(|path| Path::from(*path).get(&asked_for).is_some()).collect()
    }

    /// What a preview says of the defaults, for settings that are spelled out.
    pub fn summary(&self) -> String {
        let (disk, options) =
            (self.root_volume.clone().unwrap_or_default(), self.metadata_options.clone().unwrap_or_default());
        let encrypted = if disk.encrypted == Some(true) { "encrypted" } else { "unencrypted" };
        let service = if options.http_tokens == Some(EksHttpTokens::Required) { "IMDSv2" } else { "IMDSv1 and v2" };
        format!(
            "with an {encrypted} {} disk, and {service} at a hop limit of {}",
            disk.kind(),
            options.hop_limit.unwrap_or(HOP_LIMIT)
        )
    }

    pub fn needs_template(&self) -> bool {
        self.has_unknowns || !self.given().is_empty()
    }
}

/// Spells out all that the program's template holds, as a read of it would.
pub fn fill(spec: &mut Spec<Eks>) {
    let Spec { portable, block } = spec;
    let registers_itself = block.node.image_id.is_some() && block.family() != Some(Family::Custom);
    let node = &mut block.node;
    if !node.needs_template() {
        *node = NodeSettings::default();
        return;
    }
    node.tidy();
    node.root_volume.get_or_insert_default().fill();
    node.volumes.iter_mut().for_each(|volume| volume.disk.fill());
    let options = node.metadata_options.get_or_insert_default();
    options.http_tokens.get_or_insert(EksHttpTokens::Required);
    options.hop_limit.get_or_insert(HOP_LIMIT);
    node.attach_cluster_security_group.get_or_insert(true);
    node.instance_tags.get_or_insert_with(|| portable.tags.clone());
    // EKS taints the node of a custom image only after it has joined, when pods may have landed on it.
    if registers_itself {
        let kubelet = node.kubelet.get_or_insert_default();
        let labels = kubelet.node_labels.get_or_insert_with(|| portable.labels.clone());
        labels.retain(|key, _| !key.starts_with(OWN_LABELS));
        let taints = kubelet.register_with_taints.get_or_insert_with(|| kubelet::taint_flags(&portable.taints));
        taints.iter_mut().for_each(|taint| *taint = taint.replace("=:", ":"));
    }
}

/// Restates the settings of `desired` in the terms of `observed`.
pub fn align(desired: &mut Spec<Eks>, observed: &Spec<Eks>) {
    // A spec that names its template came from the cloud, and lacks only what the template lacks.
    if desired.block.generated_launch_template.is_none() {
        fill(desired);
    }
    let family = desired.block.family().or(observed.block.family()).unwrap_or(Family::Al2023);
    let node = &mut desired.block.node;
    node.user_data = node.user_data.as_deref().and_then(|text| user_data::tidied(family, text));

    let template = observed.block.generated_launch_template.as_ref();
    if let Some(of_cluster) = template.and_then(|template| template.cluster_security_group_id.as_ref())
        && node.security_group_ids.contains(of_cluster)
    {
        node.security_group_ids.retain(|id| id != of_cluster);
        node.attach_cluster_security_group = Some(true);
    }
}

/// Takes the defaults out of an imported group, and leaves enough to keep its template.
pub fn trim_import(spec: &mut Spec<Eks>) {
    let Spec { portable, block } = spec;
    if block.generated_launch_template.take().is_none() {
        return;
    }
    let node = &mut block.node;
    for disk in node.root_volume.iter_mut().chain(node.volumes.iter_mut().map(|volume| &mut volume.disk)) {
        disk.kind.take_if(|kind| kind.0 == volumes::DEFAULT_TYPE);
        disk.encrypted.take_if(|is_encrypted| *is_encrypted);
    }
    node.root_volume.take_if(|disk| *disk == EksRootVolume::default());
    if let Some(options) = &mut node.metadata_options {
        options.http_tokens.take_if(|tokens| *tokens == EksHttpTokens::Required);
        options.hop_limit.take_if(|hops| *hops == HOP_LIMIT);
    }
    node.metadata_options.take_if(|options| *options == Default::default());
    node.attach_cluster_security_group.take_if(|attaches| *attaches);
    node.instance_tags.take_if(|tags| *tags == portable.tags);
    if let Some(EksKubelet { node_labels, register_with_taints, .. }) = &mut node.kubelet {
        node_labels.take_if(|labels| *labels == portable.labels);
        register_with_taints.take_if(|taints| *taints == kubelet::taint_flags(&portable.taints));
    }
    if !node.needs_template() {
        node.root_volume = Some(EksRootVolume { encrypted: Some(true), ..Default::default() });
    }
}
