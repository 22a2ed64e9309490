//! The clouds, one folder each.

mod duplo;
mod eks;
mod gke;
mod scaleway;

use crate::cloud::{Cloud, ControlPlane};

/// A request goes to the first cloud that recognizes it.
pub fn all(base_url: &str) -> Vec<Box<dyn Cloud>> {
    let control_plane = ControlPlane::absent(base_url);
    vec![
        Box::new(duplo::Duplo::new(control_plane.clone())),
        Box::new(eks::Aws::new(control_plane.clone())),
        Box::new(gke::Google::new(control_plane.clone())),
        Box::new(scaleway::Scaleway::new(control_plane)),
    ]
}
