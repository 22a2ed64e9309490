//! The clouds, one folder each.

mod eks;

use crate::cloud::Cloud;

/// A request goes to the first cloud that recognizes it.
pub fn all(base_url: &str) -> Vec<Box<dyn Cloud>> {
    vec![Box::new(eks::Aws::new(base_url))]
}
