//! Requests to the Resource Manager, each within the token bucket that AKS documents for it.

use std::{collections::HashMap, sync::Arc, time::Duration};

use http::HeaderValue;
use nodegroup_group::{Error, Json, Result};
use nodegroup_http::{Bucket, Method, Reply, Request, Service, Url, linked_pages};
use parking_lot::Mutex;
use serde::de::DeserializeOwned;

use crate::{
    azure::{Azure, AzureSettings},
    errors,
    id::{ClusterId, PoolId},
    wire::{Page, VmSize},
};

pub const VERSION: &str = "2026-09-01";
const COMPUTE_VERSION: &str = "2024-11-01";

/// One of AKS's token buckets.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Limit {
    PoolPuts(PoolId),
    ClusterReads(ClusterId),
    OperationReads { subscription: String },
    Rest { subscription: String },
}

impl Limit {
    fn rest(cluster: &ClusterId) -> Self {
        Self::Rest { subscription: cluster.subscription.clone() }
    }

    /// The bursts of the quick ones are 60, 200 and 60. We leave some for retries, and for requests that arrive bunched.
    fn bucket(&self) -> Bucket {
        match self {
            Self::PoolPuts(_) => Bucket::new(20, Duration::from_secs(60)),
            Self::OperationReads { .. } => Bucket::new(180, Duration::from_millis(500)),
            Self::ClusterReads(_) | Self::Rest { .. } => Bucket::new(55, Duration::from_secs(1)),
        }
    }
}

/// What must hold for a PUT to be carried out.
pub enum Precondition<'a> {
    /// There is no such pool.
    Absent,
    /// The pool still has this `eTag`, if AKS gave it one.
    Unchanged(Option<&'a str>),
}

pub struct Api {
    pub azure: Azure,
    buckets: Mutex<HashMap<Limit, Arc<Bucket>>>,
}

impl Service for Api {
    async fn authorize(&self, request: &mut Request) -> Result<()> {
        self.azure.authorize(request).await
    }

    fn classify(&self, reply: &Reply) -> Option<Error> {
        errors::classify(reply)
    }

    async fn renew(&self) -> bool {
        self.azure.renew().await
    }
}

impl Api {
    pub fn new(settings: AzureSettings) -> Self {
        Self { azure: Azure::new(settings), buckets: Mutex::default() }
    }

    fn bucket(&self, limit: Limit) -> Arc<Bucket> {
        self.buckets.lock().entry(limit).or_insert_with_key(|limit| Arc::new(limit.bucket())).clone()
    }

    async fn url(&self, path: &[&str], query: &[(&str, &str)]) -> Result<Url> {
        self.azure.resource_manager().await?.url(path, &[&[("api-version", VERSION)], query].concat())
    }

    async fn fetch<T: DeserializeOwned>(&self, limit: Limit, request: Request) -> Result<T> {
        self.bucket(limit).take().await;
        self.azure.http()?.json(self, request).await
    }

    pub async fn cluster(&self, id: &ClusterId) -> Result<Json> {
        self.fetch(Limit::ClusterReads(id.clone()), Request::get(self.url(&id.path(&[]), &[]).await?)).await
    }

    pub async fn pool(&self, id: &PoolId) -> Result<Json> {
        self.fetch(Limit::rest(&id.cluster), Request::get(self.url(&id.path(&[]), &[]).await?)).await
    }

    /// `link` is used as it came, since it is signed.
    pub async fn operation(&self, id: &PoolId, link: Url) -> Result<Json> {
        self.fetch(Limit::OperationReads { subscription: id.cluster.subscription.clone() }, Request::get(link)).await
    }

    /// The kubeconfigs of a cluster. It is a POST that changes nothing.
    pub async fn user_credentials<T: DeserializeOwned>(&self, id: &ClusterId) -> Result<T> {
        let url = self.url(&id.path(&["listClusterUserCredential"]), &[("format", "exec")]).await?;
        self.fetch(Limit::rest(id), without_body(Request::new(Method::POST, url)).repeatable()).await
    }

    /// Compute has limits of its own, and this is asked once for a region.
    pub async fn vm_sizes(&self, subscription: &str, location: &str) -> Result<Vec<VmSize>> {
        let path = ["subscriptions", subscription, "providers", "Microsoft.Compute", "locations", location, "vmSizes"];
        let url = self.azure.resource_manager().await?.url(&path, &[("api-version", COMPUTE_VERSION)])?;
        Ok(self.azure.http()?.json::<Page<VmSize>>(self, Request::get(url)).await?.value)
    }

    /// The items of all pages of a list `below` a pool, in this version of its API.
    pub async fn all<T: DeserializeOwned>(&self, id: &PoolId, below: &[&str], version: &str) -> Result<Vec<T>> {
        let first = &self.azure.resource_manager().await?.url(&id.path(below), &[("api-version", version)])?;
        linked_pages(|link| async move {
            let unreadable = |_| Error::refused("the link to the next page of a list is not a URL");
            let url = link.map_or_else(|| Ok(first.clone()), |link| Url::parse(&link).map_err(unreadable))?;
            let page: Page<T> = self.fetch(Limit::rest(&id.cluster), Request::get(url)).await?;
            Ok((page.value, page.next_link))
        })
        .await
    }

    pub async fn put(&self, id: &PoolId, properties: Json, precondition: Precondition<'_>) -> Result<Option<Url>> {
        let body = Json::from_iter([("properties", properties)]);
        let mut request = Request::new(Method::PUT, self.url(&id.path(&[]), &[]).await?).json(&body);
        let (header, value) = match precondition {
            Precondition::Absent => ("if-none-match", Some("*")),
            Precondition::Unchanged(tag) => ("if-match", tag),
        };
        if let Some(value) = value.and_then(|value| HeaderValue::from_str(value).ok()) {
            request.headers.insert(header, value);
        }
        self.bucket(Limit::PoolPuts(id.clone())).try_take("AKS's limit of one change of a pool a minute, after 20")?;
        self.start(request).await
    }

    pub async fn delete(&self, id: &PoolId, ignores_budgets: bool) -> Result<Option<Url>> {
        let query = ignores_budgets.then_some(("ignore-pod-disruption-budget", "true"));
        let url = self.url(&id.path(&[]), query.as_slice()).await?;
        self.start_other(id, Request::new(Method::DELETE, url)).await
    }

    pub async fn delete_machines(&self, id: &PoolId, names: &[&str]) -> Result<Option<Url>> {
        let url = self.url(&id.path(&["deleteMachines"]), &[]).await?;
        self.start_other(id, Request::new(Method::POST, url).json(&serde_json::json!({"machineNames": names}))).await
    }

    async fn start_other(&self, id: &PoolId, request: Request) -> Result<Option<Url>> {
        self.bucket(Limit::rest(&id.cluster)).try_take("AKS's limit of one request a second, after 60")?;
        self.start(request).await
    }

    /// Sends a write, and returns the link to its operation.
    async fn start(&self, request: Request) -> Result<Option<Url>> {
        let link = |reply: &Reply| {
            // A proxy's page can have a good status too.
            if !reply.body.is_empty() {
                reply.json::<Json>()?;
            }
            Ok(reply.headers.get("azure-asyncoperation").and_then(|link| Url::parse(link.to_str().ok()?).ok()))
        };
        self.azure.http()?.call(self, request, link).await
    }
}

/// The Resource Manager answers 411 to a POST that does not give its length.
fn without_body(mut request: Request) -> Request {
    request.headers.insert(http::header::CONTENT_LENGTH, HeaderValue::from(0));
    request
}
