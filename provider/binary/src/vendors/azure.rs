//! The types of azurerm, and of Pulumi's azure and azure-native. The last may have an API version in its types.

use nodegroup_adopt::migrate::kinds::{
    Kind, LeftOut,
    Link::{self, *},
    Part::*,
    Thing::*,
    Vendor, kind,
};

pub const VENDOR: Vendor = Vendor {
    packages: &["azurerm", "azure", "azure-native"],
    id_parts: &["id", "name", "kubernetes_cluster_id", "agent_pool_name", "resource_name", "resource_group_name"],
    has_full_ids: true,
    kinds: KINDS,
};

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    kind(Group, &["azurerm_kubernetes_cluster_node_pool", "azure:containerservice/kubernetesclusternodepool:*"], &[
        Uses(AddressRange, "node_public_ip_prefix_id"),
        Uses(Cluster, "kubernetes_cluster_id"),
        Uses(Image, "snapshot_id"),
        Uses(Network, "pod_subnet_id"),
        Uses(Network, "vnet_subnet_id"),
        Uses(Placement, "proximity_placement_group_id"),
        Uses(Reservation, "capacity_reservation_group_id"),
        Uses(SecurityGroup, "node_network_profile.application_security_group_ids"),
        Uses(SoleTenancy, "host_group_id"),
    ]),
    // Other services have an AgentPool too.
    kind(Group, &["azure-native:containerservice*:agentpool", "azure-native_containerservice_*:agentpool"], &[
        Uses(AddressRange, "node_public_ip_prefix_id"),
        Uses(Cluster, "resource_name"),
        Uses(Image, "creation_data.source_resource_id"),
        Uses(Network, "pod_subnet_id"),
        Uses(Network, "vnet_subnet_id"),
        Uses(Placement, "proximity_placement_group_id"),
        Uses(Reservation, "capacity_reservation_group_id"),
        Uses(SecurityGroup, "network_profile.application_security_groups"),
        Uses(SoleTenancy, "host_group_id"),
    ]),
    kind(Foundation, &["azurerm_kubernetes_cluster", "azure:containerservice/kubernetescluster:*"], CLUSTER)
        .with_left_out(LeftOut {
            pools: Some("default_node_pool.name"),
            cause: "it cannot do without its default_node_pool. Keep that there, as the System pool",
        }),
    kind(Foundation, &["azure-native*:managedcluster"], CLUSTER)
        .with_left_out(LeftOut {
            pools: Some("agent_pool_profiles.name"),
            cause: "it has pools that are no resources of their own here. Keep those of its agentPoolProfiles there",
        }),
    kind(Foundation, &["azurerm_subnet", "azure:network/subnet:*", "azure-native*:subnet"], &[Is(Network, "id")]),
    kind(Foundation, &["azurerm_virtual_network", "azure:network/virtualnetwork:*", "azure-native*:virtualnetwork"], &[
        Is(Network, "subnet.id"),
    ]),

    kind(Support, &["azurerm_public_ip_prefix", "azure*:publicipprefix"], &[Is(AddressRange, "id")]),
    kind(Support, &["azurerm_application_security_group", "azure*:applicationsecuritygroup"], &[
        Is(SecurityGroup, "id"),
    ]),
    kind(Support, &["azurerm_proximity_placement_group", "azure:proximity/*", "azure*:proximityplacementgroup"], &[
        Is(Placement, "id"),
    ]),
    kind(Support, &["azure-native*:snapshot"], &[Is(Image, "id")]),
    // In azure-native, the parts of these two name them without an id.
    kind(Support, &["azurerm_capacity_reservation_group", "azure*:capacityreservationgroup"], &[
        Is(Reservation, "id"),
        Is(Reservation, "name"),
    ]),
    kind(Support, &["azurerm_capacity_reservation", "azure*:capacityreservation"], &[
        AddsTo(Reservation, "capacity_reservation_group_id"),
        AddsTo(Reservation, "capacity_reservation_group_name"),
    ]),
    kind(Support, &["azurerm_dedicated_host_group", "azure*:dedicatedhostgroup"], &[
        Is(SoleTenancy, "id"),
        Is(SoleTenancy, "name"),
    ]),
    kind(Support, &["azurerm_dedicated_host", "azure*:dedicatedhost"], &[
        AddsTo(SoleTenancy, "dedicated_host_group_id"),
        AddsTo(SoleTenancy, "host_group_name"),
    ]),
    // What lets the cluster's identity use them.
    kind(Support, &["azurerm_role_assignment", "azure:authorization/assignment:*", "azure-native*:roleassignment"], &[
        AddsTo(AddressRange, "scope"),
        AddsTo(Network, "scope"),
        AddsTo(Placement, "scope"),
        AddsTo(Reservation, "scope"),
        AddsTo(SecurityGroup, "scope"),
        AddsTo(SoleTenancy, "scope"),
    ]),
];

const CLUSTER: &[Link] = &[Is(Cluster, "id"), Is(Cluster, "name")];
