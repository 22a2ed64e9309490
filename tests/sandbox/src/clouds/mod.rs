//! The clouds, one folder each.

mod duplo;
mod eks;
mod gke;
mod scaleway;

use crate::cloud::Cloud;

/// A request goes to the first cloud that recognizes it.
pub fn all(base_url: &str) -> Vec<Box<dyn Cloud>> {
    vec![
        Box::new(duplo::Duplo::new(base_url)),
        Box::new(eks::Aws::new(base_url)),
        Box::new(gke::Google::new(base_url)),
        Box::new(scaleway::Scaleway::new(base_url)),
    ]
}
