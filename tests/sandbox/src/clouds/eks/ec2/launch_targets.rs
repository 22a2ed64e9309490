//! What a launch template can name: AMIs, placement groups and capacity reservations. The same are in every region.

use serde_json::{Value, json};

use super::Listing;
use crate::clouds::eks::error::{Error, Result};

/// The id, the architecture, the root device, its GiB, and whether it is Windows.
const IMAGES: [(&str, &str, &str, u32, bool); 5] = [
    ("ami-0a1200000000000a1", "x86_64", "/dev/xvda", 20, false),
    ("ami-0a1200000000000a2", "x86_64", "/dev/xvda", 20, false),
    ("ami-0b0771e0000000001", "x86_64", "/dev/xvda", 2, false),
    ("ami-0c0570e0000000001", "x86_64", "/dev/sda1", 30, false),
    ("ami-0d1d0e50000000001", "x86_64", "/dev/sda1", 50, true),
];
/// The name and the strategy.
const PLACEMENT_GROUPS: [(&str, &str); 2] = [("close", "cluster"), ("apart", "spread")];
/// The id, the instance type and the kind. All are in the zone us-east-1a.
const RESERVATIONS: [(&str, &str, &str); 2] =
    [("cr-0123456789abcdef0", "m5.large", "default"), ("cr-0b10c000000000001", "p5.48xlarge", "capacity-block")];

pub(super) fn describe_images(listing: &Listing) -> Result<Value> {
    let missing = |id: &str| Error::new(400, "InvalidAMIID.NotFound", format!("The image id '[{id}]' does not exist"));
    let records = listing.by_id("ImageId", &IMAGES, |image| image.0, missing)?.into_iter();
    let records = records.map(|(id, architecture, device, gib, is_windows)| {
        json!({
            "imageId": id,
            "imageState": "available",
            "architecture": architecture,
            "platform": is_windows.then_some("windows"),
            "rootDeviceType": "ebs",
            "rootDeviceName": device,
            "blockDeviceMapping": [{"deviceName": device, "ebs": {"volumeSize": gib, "volumeType": "gp3"}}],
        })
    });
    listing.page("imagesSet", records, 5..=1000)
}

pub(super) fn describe_placement_groups(listing: &Listing) -> Result<Value> {
    let missing = |name: &str| {
        Error::new(400, "InvalidPlacementGroup.Unknown", format!("The Placement Group '{name}' is unknown."))
    };
    let groups = listing.by_id("GroupName", &PLACEMENT_GROUPS, |group| group.0, missing)?.into_iter();
    let records = groups.map(|(name, strategy)| json!({"groupName": name, "strategy": strategy, "state": "available"}));
    Ok(json!({"placementGroupSet": records.collect::<Vec<_>>()}))
}

pub(super) fn describe_reservations(listing: &Listing) -> Result<Value> {
    let missing = |id: &str| {
        Error::new(
            400,
            "InvalidCapacityReservationId.NotFound",
            format!("The capacity reservation ID '{id}' does not exist"),
        )
    };
    let found = listing.by_id("CapacityReservationId", &RESERVATIONS, |reservation| reservation.0, missing)?;
    let records = found.into_iter().map(|(id, instance_type, kind)| {
        json!({
            "capacityReservationId": id,
            "instanceType": instance_type,
            "availabilityZone": "us-east-1a",
            "reservationType": kind,
            "state": "active",
        })
    });
    listing.page("capacityReservationSet", records, 1..=1000)
}
