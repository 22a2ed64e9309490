//! The types of DuploCloud's Terraform provider.

use nodegroup_adopt::migrate::kinds::{Kind, Link::*, Part::*, Thing::*, Vendor, kind};

pub const VENDOR: Vendor =
    Vendor { packages: &["duploai"], id_parts: &["id", "workspace_id"], has_full_ids: false, kinds: KINDS };

#[rustfmt::skip]
const KINDS: &[Kind] = &[
    kind(Group, &["duploai_node_group"], &[
        Uses(Record, "environment_id"),
        Uses(Record, "resource_group_id"),
        Uses(Record, "scope_ids"),
        Uses(Record, "workspace_id"),
        Uses(EncryptionKey, "kms_key_id"),
    ]),
    kind(Foundation, &["duploai_*"], &[Is(Record, "id")]),
];
