//! The node settings, which reach EC2 through a launch template that is generated for the group.

mod defaults;
mod deletion;
mod kubelet;
mod kubelet_rules;
mod launch_checks;
mod lifecycle;
mod observed;
mod replacement;
mod request;
mod rules;
mod settings;
mod user_data;
mod volumes;

pub use self::{
    defaults::{align, trim_import},
    lifecycle::{EksGeneratedLaunchTemplate, TEMPLATE, Templates},
    replacement::forced_replacement,
    rules::check,
    settings::{Family, NodeSettings, PATHS},
};
