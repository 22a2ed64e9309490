//! The types of the Google Cloud providers.

use nodegroup_adopt::migrate::kinds::{Kind, LeftOut, Link::*, Part::*, Thing::*, Vendor, kind};

pub const VENDOR: Vendor = Vendor {
    packages: &["google", "gcp"],
    id_parts: &["id", "name", "name_prefix", "cluster", "project"],
    has_full_ids: false,
    kinds: KINDS,
};

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    kind(Group, &["google_container_node_pool", "gcp:container/nodepool:*"], &[
        Uses(Cluster, "cluster"),
        Uses(EncryptionKey, "node_config.boot_disk_kms_key"),
        Uses(Network, "network_config.additional_node_network_configs.subnetwork"),
        Uses(Network, "network_config.additional_pod_network_configs.subnetwork"),
        Uses(Network, "network_config.subnetwork"),
        Uses(Placement, "placement_policy.policy_name"),
        Uses(Reservation, "node_config.reservation_affinity.values"),
        Uses(ServiceAccount, "node_config.service_account"),
        Uses(SoleTenancy, "node_config.node_group"),
    ]),
    kind(Foundation, &["google_container_cluster", "gcp:container/cluster:*"], &[Is(Cluster, "name")])
        .with_left_out(LeftOut {
            pools: Some("node_pool.name"),
            cause: "it has pools that are no resources of their own here. `discover` finds those",
        }),
    kind(Foundation, &["google_compute_subnetwork", "gcp:compute/subnetwork:*"], &[Is(Network, "name")]),
    kind(Support, &["google_service_account", "gcp:serviceaccount/account:*"], &[Is(ServiceAccount, "email")]),
    kind(Support, &["google_*_iam_member", "gcp:*iammember"], &[
        AddsTo(EncryptionKey, "crypto_key_id"),
        AddsTo(ServiceAccount, "member"),
        AddsTo(ServiceAccount, "service_account_id"),
        Uses(CustomRole, "role"),
    ]),
    // These own a whole list of members.
    kind(Foundation, &["google_*_iam_binding", "google_*_iam_policy", "gcp:*iambinding", "gcp:*iampolicy"], &[
        AddsTo(EncryptionKey, "crypto_key_id"),
        AddsTo(ServiceAccount, "members"),
        AddsTo(ServiceAccount, "policy_data"),
        Uses(CustomRole, "role"),
    ]),
    kind(Support, &["google_*_iam_custom_role", "gcp:*iamcustomrole"], &[Is(CustomRole, "name")]),
    kind(Support, &["google_kms_crypto_key", "gcp:kms/cryptokey:*"], &[Is(EncryptionKey, "id")]),
    kind(Support, &["google_compute_resource_policy", "gcp:compute/resourcepolicy:*"], &[Is(Placement, "name")]),
    kind(Support, &["google_compute_reservation", "gcp:compute/reservation:*"], &[Is(Reservation, "name")]),
    kind(Support, &["google_compute_node_group", "gcp:compute/nodegroup:*"], &[Is(SoleTenancy, "name")]),
];
