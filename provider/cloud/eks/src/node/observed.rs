//! Reads a generated template back into the inputs that would make it.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{Spec, decode};

use super::{
    Family,
    request::{TAGGED, UNTOUCHED},
    settings::{EksCapacityReservation, EksHttpTokens, EksImageFamily, EksMetadataOptions},
    user_data,
    volumes::{self, EksRootVolume, EksVolume, EksVolumeType},
};
use crate::{
    Eks,
    block::EksRemoteAccess,
    template_data::{Mapping, Template, TemplateData},
};

/// EC2 may write an empty element for what is not set.
fn text(value: &str) -> Option<String> {
    (!value.is_empty()).then(|| value.into())
}

fn volume(Mapping { device_name, ebs }: &Mapping) -> EksVolume {
    let disk = EksRootVolume {
        kind: text(&ebs.volume_type).map(EksVolumeType),
        iops: ebs.iops,
        throughput: ebs.throughput,
        encrypted: Some(ebs.encrypted),
        kms_key_id: text(&ebs.kms_key_id),
    };
    EksVolume { device_name: device_name.clone(), size_gb: ebs.volume_size, snapshot_id: text(&ebs.snapshot_id), disk }
}

/// The main volume, and the others.
fn read_volumes(data: &TemplateData, family: Family) -> (EksVolume, Vec<EksVolume>) {
    let mut all = data.block_device_mapping_set.item.iter().map(volume).collect::<Vec<_>>();
    let find = |devices: &[&str]| all.iter().position(|volume| devices.contains(&volume.device_name.as_str()));
    let main = if data.image_id.is_empty() || family == Family::Bottlerocket {
        find(&[volumes::main_device(family, None)])
    } else {
        // The AMI may be gone by now, so it is not asked for its root device.
        find(&volumes::ROOT_DEVICES).or((!all.is_empty()).then_some(0))
    };
    let mut main = main.map_or_else(|| volume(&Mapping::default()), |index| all.remove(index));
    if family == Family::Bottlerocket {
        let os = main.disk.os_volume();
        if !all.iter().any(|volume| volume.device_name == os.device_name) {
            main.disk.encrypted = Some(false);
        }
        all.retain(|volume| *volume != os);
    }
    (main, all)
}

/// A tag that instances, volumes and interfaces do not all have gets a value that says so, which makes it drift.
fn read_tags(data: &TemplateData) -> BTreeMap<String, String> {
    let of_kind = |kind: &str| -> BTreeMap<_, _> {
        let lists = data.tag_specification_set.item.iter().filter(|list| list.resource_type == kind);
        lists.flat_map(|list| &list.tag_set.item).map(|tag| (tag.key.clone(), tag.value.clone())).collect()
    };
    let kinds = TAGGED.map(of_kind);
    let is_everywhere = |key: &String, value: &String| kinds.iter().all(|tags| tags.get(key) == Some(value));
    let shown = |(key, value): (&String, &String)| {
        (key.clone(), if is_everywhere(key, value) { value.clone() } else { format!("{value} (not on all)") })
    };
    kinds.iter().flatten().map(shown).collect()
}

/// Writes what the template holds into the spec of its group.
pub fn read_into(spec: &mut Spec<Eks>, template: &Template, cluster_group: Option<&String>) {
    let data = &template.launch_template_data;
    let document = BASE64_STANDARD.decode(data.user_data.trim()).unwrap_or_else(|_| data.user_data.clone().into());
    let document = String::from_utf8_lossy(&document);
    spec.block.node.image_id = text(&data.image_id);
    spec.block.node.image_family = text(&data.image_id).map(|_| match template.version_description.as_str() {
        UNTOUCHED => EksImageFamily::Custom,
        _ => user_data::family_of(&document),
    });
    let family = spec.block.family().unwrap_or(Family::Al2023);

    let (main, volumes) = read_volumes(data, family);
    spec.disk_size_gb = main.size_gb;
    if let Some(name) = text(&data.instance_type) {
        spec.instance_types = vec![name];
    }
    spec.block.remote_access = text(&data.key_name).map(|ssh_key_name| EksRemoteAccess {
        ssh_key_name,
        source_security_group_ids: Vec::new(),
        allow_from_anywhere: None,
    });

    let node = &mut spec.block.node;
    (node.root_volume, node.volumes) = (Some(main.disk), volumes);
    let content = user_data::read(family, &document);
    (node.kubelet, node.user_data) = (Some(content.kubelet), content.own);
    node.metadata_options = Some(EksMetadataOptions {
        http_tokens: Some(
            decode(&data.metadata_options.http_tokens.as_str().into()).unwrap_or(EksHttpTokens::Optional),
        ),
        hop_limit: data.metadata_options.http_put_response_hop_limit,
    });

    let interfaces = &data.network_interface_set.item;
    let groups = interfaces.first().map_or(&data.security_group_id_set.item, |interface| &interface.group_set.ids);
    node.attach_cluster_security_group = Some(groups.is_empty() || cluster_group.is_none_or(|id| groups.contains(id)));
    node.security_group_ids = groups.iter().filter(|id| Some(*id) != cluster_group).cloned().collect();
    node.efa = interfaces.iter().any(|interface| interface.interface_type.starts_with("efa")).then_some(true);

    node.instance_tags = Some(read_tags(data));
    node.detailed_monitoring = data.monitoring.enabled.then_some(true);
    node.placement_group = text(&data.placement.group_name);
    let reservation = &data.capacity_reservation_specification;
    node.capacity_reservation = Some(EksCapacityReservation {
        id: text(&reservation.capacity_reservation_target.capacity_reservation_id),
        resource_group_arn: text(&reservation.capacity_reservation_target.capacity_reservation_resource_group_arn),
        preference: decode(&reservation.capacity_reservation_preference.as_str().into()).ok(),
    });
    node.unmodelled.clone_from(&data.unread);
}
