//! The types of the Scaleway providers.

use nodegroup_adopt::migrate::kinds::{Kind, Link::*, Part::*, Thing::*, Vendor, kind};

pub const VENDOR: Vendor = Vendor { packages: &["scaleway"], id_parts: &["id"], has_full_ids: false, kinds: KINDS };

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    kind(Group, &["scaleway_k8s_pool", "scaleway:kubernetes/pool:*", "scaleway:*:kubernetesnodepool"], &[
        Uses(Cluster, "cluster_id"),
        Uses(Network, "private_network_id"),
        Uses(Placement, "placement_group_id"),
        Uses(SecurityGroup, "security_group_id"),
    ]),
    kind(Foundation, &["scaleway_k8s_cluster", "scaleway:kubernetes/cluster:*", "scaleway:*:kubernetescluster"], &[
        Is(Cluster, "id"),
    ]),
    kind(Foundation, &["scaleway_vpc_private_network", "scaleway:*privatenetwork"], &[Is(Network, "id")]),
    kind(Support, &["scaleway_instance_placement_group", "scaleway:*placementgroup"], &[Is(Placement, "id")]),
    kind(Support, &["scaleway_instance_security_group", "scaleway:*securitygroup"], &[Is(SecurityGroup, "id")]),
    kind(Support, &["scaleway_instance_security_group_rules", "scaleway:*securitygrouprules"], &[
        AddsTo(SecurityGroup, "security_group_id"),
    ]),
];
