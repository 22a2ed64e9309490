//! What `migrate` knows of the resources that other tools have for each cloud.

mod aws;
mod azure;
mod duplo;
mod google;
mod scaleway;

use nodegroup_adopt::migrate::kinds::Vendor;

/// One for each cloud.
pub const ALL: &[Vendor] = &[aws::VENDOR, google::VENDOR, azure::VENDOR, scaleway::VENDOR, duplo::VENDOR];
