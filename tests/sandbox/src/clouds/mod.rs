//! The clouds, one folder each.

mod aks;
mod duplo;
mod eks;
mod gke;
mod scaleway;

use crate::{
    cloud::{Cloud, ControlPlane},
    tls::Identity,
};

/// A request goes to the first cloud that recognizes it.
pub fn all(base_url: &str, identity: Option<Identity>) -> Vec<Box<dyn Cloud>> {
    let control_plane = ControlPlane::absent(base_url);
    vec![
        Box::new(aks::Azure::new(control_plane.clone(), identity)),
        Box::new(duplo::Duplo::new(control_plane.clone())),
        Box::new(eks::Aws::new(control_plane.clone())),
        Box::new(gke::Google::new(control_plane.clone())),
        Box::new(scaleway::Scaleway::new(control_plane)),
    ]
}
