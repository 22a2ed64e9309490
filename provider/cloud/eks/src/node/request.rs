//! The `LaunchTemplateData` of a group, under the names that EC2's requests use.

use base64::{Engine, prelude::BASE64_STANDARD};
use nodegroup_group::{CapacityType, Error, Fresh, Json, Result, Spec, lean};
use serde_json::json;

use super::{
    Family, NodeSettings,
    settings::EksImageFamily,
    user_data::{self, Content, Join},
    volumes::{self, EksVolume},
};
use crate::{Eks, groups::Place, wire::Cluster};

/// What is made at an instance's launch, and can be tagged.
pub const TAGGED: [&str; 3] = ["instance", "volume", "network-interface"];

/// The description of a version whose user data is all the user's, even if that began as a copy of ours.
pub const UNTOUCHED: &str = "imageFamily CUSTOM: the user data is as it was given";

impl NodeSettings {
    pub(super) fn version_description(&self) -> Option<&'static str> {
        (self.image_family == Some(EksImageFamily::Custom)).then_some(UNTOUCHED)
    }

    pub(super) fn content(&self) -> Content {
        Content { kubelet: self.kubelet.clone().unwrap_or_default(), own: self.user_data.clone() }
    }

    /// How the nodes join, unless EKS tells them.
    pub(super) fn join(&self, name: &str, cluster: &Cluster) -> Option<Join> {
        self.image_id.as_ref()?;
        let network = cluster.kubernetes_network_config.as_ref();
        let range = network.and_then(|it| it.service_ipv6_cidr.clone().or(it.service_ipv4_cidr.clone()));
        Some(Join {
            name: name.into(),
            endpoint: cluster.endpoint.clone().unwrap_or_default(),
            authority: cluster.certificate_authority.as_ref().and_then(|it| it.data.clone()).unwrap_or_default(),
            service_range: range.unwrap_or_default(),
        })
    }
}

fn mapping(EksVolume { device_name, size_gb, snapshot_id, disk }: &EksVolume) -> Json {
    let volume = json!({
        "VolumeSize": size_gb,
        "VolumeType": disk.kind,
        "Iops": disk.iops,
        "Throughput": disk.throughput,
        "Encrypted": disk.encrypted,
        "KmsKeyId": disk.kms_key_id,
        "SnapshotId": snapshot_id,
        "DeleteOnTermination": true,
    });
    json!({"DeviceName": device_name, "Ebs": volume})
}

fn mappings(spec: &Spec<Eks>, family: Family, image_root: Option<&str>) -> Json {
    let node = &spec.block.node;
    let main = EksVolume {
        device_name: volumes::main_device(family, image_root).into(),
        size_gb: spec.disk_size_gb,
        snapshot_id: None,
        disk: node.root_volume.clone().unwrap_or_default(),
    };
    let os = (family == Family::Bottlerocket).then(|| main.disk.os_volume());
    [&main].into_iter().chain(&os).chain(&node.volumes).map(mapping).collect()
}

/// EKS adds the cluster's group only to a template that names none.
fn security_groups<'a>(node: &'a NodeSettings, cluster: &'a Cluster) -> Vec<&'a String> {
    let of_cluster = cluster.resources_vpc_config.cluster_security_group_id.as_ref();
    let of_cluster = of_cluster.filter(|_| node.attach_cluster_security_group != Some(false));
    let mut groups = of_cluster.into_iter().chain(&node.security_group_ids).collect::<Vec<_>>();
    groups.sort();
    groups.dedup();
    groups
}

fn efa_interfaces(cards: u32, groups: &[&String]) -> Json {
    let interface = |card: u32| {
        json!({
            "NetworkCardIndex": card,
            "DeviceIndex": card.min(1),
            "InterfaceType": "efa",
            "SecurityGroupId": groups,
            "DeleteOnTermination": true,
        })
    };
    (0..cards).map(interface).collect()
}

impl Eks {
    /// The data of a spec whose settings are spelled out.
    pub(super) async fn template_data(&self, place: &Place, spec: &Spec<Self>) -> Result<Json> {
        let (node, family) = (&spec.block.node, spec.block.family().unwrap_or(Family::Al2023));
        let cluster = self.cluster(place, Fresh::lately()).await?;
        let image = match &node.image_id {
            Some(id) => Some(self.ec2.image(&place.region, id).await?),
            None => None,
        };
        let join = node.join(&place.cluster, &cluster);
        if join.as_ref().is_some_and(|join| join.endpoint.is_empty()) {
            return Err(self
                .blame_cluster(place, Error::refused("the cluster has no endpoint for nodes to join"))
                .await);
        }
        let user_data = user_data::render(family, &node.content(), join.as_ref())
            .map_err(|reason| Error::refused(format!("eks.userData {reason}")))?;
        let options = node.metadata_options.clone().unwrap_or_default();
        let reservation = node.capacity_reservation.clone().unwrap_or_default();
        let tags = node.instance_tags.iter().flatten().map(|(key, value)| json!({"Key": key, "Value": value}));
        let tags = Some(tags.collect::<Vec<_>>()).filter(|tags| !tags.is_empty());

        let mut data = json!({
            "BlockDeviceMapping": mappings(spec, family, image.as_ref().map(|image| image.root_device_name.as_str())),
            "MetadataOptions": {
                "HttpEndpoint": "enabled",
                "HttpTokens": options.http_tokens,
                "HttpPutResponseHopLimit": options.hop_limit,
            },
            "TagSpecification": tags.map(|tags| TAGGED.map(|kind| json!({"ResourceType": kind, "Tag": tags}))),
            "UserData": user_data.map(|document| BASE64_STANDARD.encode(document)),
            "ImageId": node.image_id,
            "KeyName": spec.block.remote_access.as_ref().map(|access| &access.ssh_key_name),
            "Monitoring": {"Enabled": node.detailed_monitoring.filter(|is_on| *is_on)},
            "Placement": {"GroupName": node.placement_group},
            "CapacityReservationSpecification": {
                "CapacityReservationPreference": reservation.preference,
                "CapacityReservationTarget": {
                    "CapacityReservationId": reservation.id,
                    "CapacityReservationResourceGroupArn": reservation.resource_group_arn,
                },
            },
        });
        let groups = security_groups(node, &cluster);
        if node.efa == Some(true) {
            let types = self.ec2.instance_types(&place.region, &spec.instance_types).await?;
            let cards = types.values().map(|found| found.efa_interfaces()).min().unwrap_or_default();
            data["NetworkInterface"] = efa_interfaces(cards.max(1), &groups);
        } else {
            data["SecurityGroupId"] = json!(groups);
        }
        if spec.capacity_type == Some(CapacityType::CapacityBlock) {
            data["InstanceMarketOptions"] = json!({"MarketType": "capacity-block"});
            data["InstanceType"] = json!(spec.instance_types.first());
        }
        Ok(lean(&data))
    }
}
