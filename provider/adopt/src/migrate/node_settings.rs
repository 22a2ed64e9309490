//! The inputs that would take the place of the EC2 launch templates in a state. Values are never shown.

use super::{
    json::Node,
    state::{Properties, Resource, is_pulumi_secret, is_same_attribute},
};

const TEMPLATES: [&str; 2] = ["aws_launch_template", "aws:ec2/launchtemplate:launchtemplate"];

/// A template's attributes, each with the inputs that cover it.
const COVERED: [(&str, &str); 13] = [
    ("block_device_mappings", "diskSizeGb, eks.rootVolume and eks.volumes"),
    ("metadata_options", "eks.metadataOptions"),
    ("vpc_security_group_ids", "eks.securityGroupIds"),
    ("network_interfaces", "eks.securityGroupIds and eks.efa"),
    ("tag_specifications", "eks.instanceTags"),
    ("user_data", "eks.kubelet and eks.userData"),
    ("image_id", "eks.imageId and eks.imageFamily"),
    ("instance_type", "instanceTypes"),
    ("instance_market_options", "capacityType"),
    ("key_name", "eks.remoteAccess.sshKeyName"),
    ("monitoring", "eks.detailedMonitoring"),
    ("placement", "eks.placementGroup"),
    ("capacity_reservation_specification", "eks.capacityReservation"),
];
const NOT_COVERED: [&str; 6] = [
    "cpu_options",
    "credit_specification",
    "enclave_options",
    "license_specification",
    "maintenance_options",
    "private_dns_name_options",
];

fn is_set(value: Node<'_>) -> bool {
    is_pulumi_secret(value)
        || value.text().is_some_and(|text| !text.is_empty())
        || value.items().next().is_some()
        || value.members().next().is_some()
}

/// Those of the attributes above that a resource sets, if it is a launch template.
pub fn given(token: &str, properties: Properties<'_>) -> Vec<&'static str> {
    if !TEMPLATES.contains(&token) {
        return Vec::new();
    }
    let mut attributes = properties.inputs.members().chain(properties.outputs.members()).collect::<Vec<_>>();
    attributes.retain(|(_, value)| is_set(*value));
    let known = COVERED.into_iter().map(|(attribute, _)| attribute).chain(NOT_COVERED);
    known.filter(|name| attributes.iter().any(|(key, _)| is_same_attribute(key, name))).collect()
}

/// A line for each setting of a template.
pub fn advice(template: &Resource) -> impl Iterator<Item = String> {
    template.node_settings.iter().map(|attribute| {
        let inputs = COVERED.iter().find(|(name, _)| name == attribute).map(|(_, inputs)| *inputs);
        format!("{attribute} of {}: {}", template.address, inputs.unwrap_or("no input covers it"))
    })
}
