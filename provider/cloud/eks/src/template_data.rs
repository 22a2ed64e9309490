//! One version of a launch template, and the things that it names, as EC2 answers them.

use serde::{Deserialize, Deserializer};

use crate::{
    ec2::{Items, Present, Tag},
    image::Architecture,
};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Template {
    pub launch_template_id: String,
    pub launch_template_name: String,
    pub version_number: u64,
    #[serde(default)]
    pub version_description: String,
    #[serde(default, deserialize_with = "noting_unread")]
    pub launch_template_data: TemplateData,
}

fn noting_unread<'de, D: Deserializer<'de>>(deserializer: D) -> Result<TemplateData, D::Error> {
    let mut unread = Vec::new();
    let data = serde_ignored::deserialize(deserializer, |path| unread.push(path.to_string()))?;
    // Deeper down, EC2 adds fields of its own.
    unread.retain(|path| !path.contains('.'));
    Ok(TemplateData { unread, ..data })
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TemplateData {
    pub image_id: String,
    pub instance_type: String,
    pub key_name: String,
    /// In base64.
    pub user_data: String,
    pub block_device_mapping_set: Items<Mapping>,
    pub metadata_options: MetadataOptions,
    pub security_group_id_set: Items<String>,
    pub network_interface_set: Items<Interface>,
    pub tag_specification_set: Items<TagList>,
    pub monitoring: Monitoring,
    pub placement: Placement,
    pub capacity_reservation_specification: Reservation,
    pub iam_instance_profile: Option<Present>,
    pub instance_market_options: MarketOptions,
    pub hibernation_options: HibernationOptions,
    pub instance_initiated_shutdown_behavior: String,
    /// The names of its other fields.
    #[serde(skip)]
    pub unread: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Mapping {
    pub device_name: String,
    pub ebs: Ebs,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Ebs {
    pub volume_size: Option<u32>,
    pub volume_type: String,
    pub iops: Option<u32>,
    pub throughput: Option<u32>,
    pub encrypted: bool,
    pub kms_key_id: String,
    pub snapshot_id: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MetadataOptions {
    pub http_tokens: String,
    pub http_put_response_hop_limit: Option<u32>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Interface {
    pub subnet_id: String,
    pub interface_type: String,
    pub group_set: GroupIds,
}

/// The one list whose elements EC2's model does not call `item`.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct GroupIds {
    #[serde(rename = "groupId", alias = "item")]
    pub ids: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct TagList {
    pub resource_type: String,
    pub tag_set: Items<Tag>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Monitoring {
    pub enabled: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Placement {
    pub group_name: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Reservation {
    pub capacity_reservation_preference: String,
    pub capacity_reservation_target: ReservationTarget,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReservationTarget {
    pub capacity_reservation_id: String,
    pub capacity_reservation_resource_group_arn: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct HibernationOptions {
    pub configured: bool,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct MarketOptions {
    pub market_type: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Image {
    pub root_device_name: String,
    architecture: String,
    platform: String,
    block_device_mapping: Items<Mapping>,
}

impl Image {
    pub fn architecture(&self) -> Architecture {
        if self.architecture.starts_with("arm64") { Architecture::Arm } else { Architecture::X86 }
    }

    pub fn is_windows(&self) -> bool {
        self.platform.eq_ignore_ascii_case("windows")
    }

    /// The GiB of its snapshot for a device.
    pub fn size_of(&self, device: &str) -> Option<u32> {
        self.block_device_mapping.item.iter().find(|mapping| mapping.device_name == device)?.ebs.volume_size
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct PlacementGroup {
    pub strategy: String,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ReservedCapacity {
    pub state: String,
    pub instance_type: String,
    pub availability_zone: String,
    pub reservation_type: String,
}
