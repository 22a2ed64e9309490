//! The HTTP layer beneath every cloud: one transport, with retries, pacing, limits and safe URLs.
//!
//! A cloud implements [`Service`] to sign requests and to say what its errors mean.

mod bucket;
mod client;
mod endpoint;
mod failure;
mod message;
mod pages;
mod taints;

pub use bucket::Bucket;
pub use client::{Http, Service, Trust, install_crypto};
pub use endpoint::Endpoint;
pub use failure::{causes, connection_failure, meaning, system_reason};
pub use message::{Reply, Request, secret_header};
pub use nodegroup_plugin::conceal;
pub use pages::{linked_pages, numbered_pages};
pub use reqwest::{Method, StatusCode, header::HeaderMap};
pub use taints::upper_case_taint;
pub use url::Url;

/// The first of these environment variables that is set and not blank.
pub fn env(names: &[&str]) -> Option<String> {
    names
        .iter()
        .filter_map(|name| std::env::var(name).ok())
        .map(|value| value.trim().to_owned())
        .find(|value| !value.is_empty())
}
