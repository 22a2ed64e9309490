//! The types of the AWS providers, and of pulumi-eks.

use nodegroup_adopt::migrate::kinds::{Kind, LeftOut, Link::*, Part::*, Thing::*, Vendor, kind};

pub const VENDOR: Vendor = Vendor {
    packages: &["aws", "eks"],
    id_parts: &["id", "node_group_name", "node_group_name_prefix", "cluster_name"],
    has_full_ids: false,
    kinds: KINDS,
};

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    kind(Group, &["aws_eks_node_group", "aws:eks/nodegroup:*"], &[
        Is(AutoScalingGroup, "resources.autoscaling_groups.name"),
        Uses(Cluster, "cluster_name"),
        Uses(Network, "subnet_ids"),
        Uses(Role, "node_role_arn"),
        Uses(LaunchTemplate, "launch_template.id"),
        Uses(LaunchTemplate, "launch_template.name"),
        Uses(KeyPair, "remote_access.ec2_ssh_key"),
        Uses(SecurityGroup, "remote_access.source_security_group_ids"),
    ]),
    kind(Support, &["eks:index:nodegroup", "eks:index:nodegroupv2"], &[])
        .with_left_out(LeftOut { pools: None, cause: "it is self-managed, and EKS does not know it" }),
    kind(Foundation, &["aws_eks_cluster", "aws:eks/cluster:*"], &[Is(Cluster, "name")]),
    kind(Foundation, &["aws_subnet", "aws:ec2/subnet:*"], &[Is(Network, "id")]),

    kind(Support, &["aws_iam_role", "aws:iam/role:*"], &[
        Is(Role, "id"),
        Uses(Policy, "managed_policy_arns"),
        Uses(Policy, "permissions_boundary"),
    ]),
    kind(Support, &["aws_iam_role_policy_attachment", "aws:iam/rolepolicyattachment:*"], &[
        AddsTo(Role, "role"),
        Uses(Policy, "policy_arn"),
    ]),
    // It owns all of a policy's attachments, those to users and other roles too.
    kind(Foundation, &["aws_iam_policy_attachment", "aws:iam/policyattachment:*"], &[
        AddsTo(Role, "roles"),
        Uses(Policy, "policy_arn"),
    ]),
    kind(Support, &["aws_iam_role_policy", "aws:iam/rolepolicy:*"], &[AddsTo(Role, "role")]),
    kind(Support, &["aws_iam_role_*_exclusive", "aws:iam/role*exclusive"], &[
        AddsTo(Role, "role_name"),
        Uses(Policy, "policy_arns"),
    ]),
    kind(Support, &["aws_iam_policy", "aws:iam/policy:*"], &[Is(Policy, "id")]),
    kind(Support, &["aws_iam_instance_profile", "aws:iam/instanceprofile:*"], &[
        Is(InstanceProfile, "id"),
        AddsTo(Role, "role"),
        Uses(Role, "role"),
    ]),
    kind(Support, &["aws_eks_access_*", "aws:eks/access*"], &[AddsTo(Role, "principal_arn")]),

    kind(Support, &["aws_launch_template", "aws:ec2/launchtemplate:*"], &[
        Is(LaunchTemplate, "id"),
        Is(LaunchTemplate, "name"),
        Uses(EncryptionKey, "block_device_mappings.ebs.kms_key_id"),
        Uses(Image, "image_id"),
        Uses(InstanceProfile, "iam_instance_profile.arn"),
        Uses(InstanceProfile, "iam_instance_profile.name"),
        Uses(KeyPair, "key_name"),
        Uses(NetworkInterface, "network_interfaces.network_interface_id"),
        Uses(Placement, "placement.group_id"),
        Uses(Placement, "placement.group_name"),
        Uses(Reservation, "capacity_reservation_specification.capacity_reservation_target.capacity_reservation_id"),
        Uses(SecurityGroup, "network_interfaces.security_groups"),
        Uses(SecurityGroup, "security_group_names"),
        Uses(SecurityGroup, "vpc_security_group_ids"),
    ]),
    kind(Support, &["aws_security_group", "aws:ec2/securitygroup:*"], &[
        Is(SecurityGroup, "id"),
        Is(SecurityGroup, "name"),
    ]),
    kind(Support, &["aws_security_group_rule", "aws:ec2/securitygrouprule:*"], &[
        AddsTo(SecurityGroup, "security_group_id"),
    ]),
    kind(Support, &["aws_vpc_security_group_*", "aws:vpc/securitygroup*"], &[
        AddsTo(SecurityGroup, "security_group_id"),
    ]),
    kind(Support, &["aws_key_pair", "aws:ec2/keypair:*"], &[Is(KeyPair, "id")]),
    kind(Support, &["aws_placement_group", "aws:ec2/placementgroup:*"], &[
        Is(Placement, "id"),
        Is(Placement, "placement_group_id"),
    ]),
    kind(Support, &["aws_ami*", "aws:ec2/ami*"], &[Is(Image, "id")]),
    kind(Support, &["aws_network_interface", "aws:ec2/networkinterface:*"], &[Is(NetworkInterface, "id")]),
    kind(Support, &["aws_ec2_capacity_*reservation", "aws:ec2/capacity*reservation"], &[Is(Reservation, "id")]),
    kind(Support, &["aws_kms_key", "aws:kms/key:*"], &[Is(EncryptionKey, "id")]),
    kind(Support, &["aws_kms_alias", "aws:kms/alias:*"], &[
        Is(EncryptionKey, "id"),
        AddsTo(EncryptionKey, "target_key_id"),
        Uses(EncryptionKey, "target_key_id"),
    ]),
    kind(Support, &["aws_kms_grant", "aws_kms_key_policy", "aws:kms/grant:*", "aws:kms/keypolicy:*"], &[
        AddsTo(EncryptionKey, "key_id"),
    ]),
    // Tags for the autoscaler, schedules, hooks and load balancers.
    kind(Support, &["aws_autoscaling_*", "aws:autoscaling/*"], &[AddsTo(AutoScalingGroup, "autoscaling_group_name")]),
];
