//! Endpoints and tokens for Azure's APIs.

mod credentials;
mod diagnosis;
mod endpoints;
mod method;
mod oidc;
mod settings;
mod token;
mod transport;

use std::{
    sync::{Arc, OnceLock},
    time::Duration,
};

use http::header::AUTHORIZATION;
use nodegroup_group::{Error, Fresh, Result, Shared};
use nodegroup_http::{Endpoint, Http, Request, Trust, secret_header};

use self::{endpoints::Endpoints, token::Cache};
pub use self::{settings::AzureSettings, token::Token};

/// The application that stands for the API server of every AKS cluster, in every cloud.
const KUBERNETES_SCOPE: &str = "6dae42f8-4368-4678-94ff-3960e28e3630/.default";
/// How often a token that is about to expire is asked for again.
const RENEWAL_PAUSE: Duration = Duration::from_secs(10);

/// The connection to Azure. All of it is made on first use.
pub struct Azure {
    settings: AzureSettings,
    http: OnceLock<Result<Arc<Http>>>,
    endpoints: Shared<(), Endpoints>,
    manager_tokens: Cache,
    kubernetes_tokens: Cache,
}

impl Azure {
    pub fn new(settings: AzureSettings) -> Self {
        Self {
            settings,
            http: OnceLock::new(),
            endpoints: Shared::default(),
            manager_tokens: Cache::default(),
            kubernetes_tokens: Cache::default(),
        }
    }

    pub fn http(&self) -> Result<&Http> {
        self.shared_http().map(AsRef::as_ref)
    }

    pub async fn resource_manager(&self) -> Result<Endpoint> {
        Ok(self.endpoints().await?.resource_manager.clone())
    }

    /// Adds the Resource Manager's token. Its answers hold links to follow, so the host is checked here.
    pub async fn authorize(&self, request: &mut Request) -> Result<()> {
        let (origin, expected) = (request.url.origin(), self.resource_manager().await?.url(&[], &[])?.origin());
        if origin != expected {
            let (origin, expected) = (origin.ascii_serialization(), expected.ascii_serialization());
            return Err(Error::refused(format!("a link to {origin} is not followed: the token is for {expected}")));
        }
        let mut token = self.manager_token(Fresh::ANY).await?;
        if token.ends_soon() {
            token = self.manager_token(Fresh::within(RENEWAL_PAUSE)).await?;
        }
        request.headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {}", token.secret))?);
        Ok(())
    }

    /// Gets a new token after the last was refused. A second try always helps: if there is none, it says why.
    pub async fn renew(&self) -> bool {
        self.manager_tokens.expire().await;
        let _ = self.manager_token(Fresh::now()).await;
        true
    }

    /// A new token for the Kubernetes API of a cluster with Entra ID, which may just have refused the last.
    pub async fn kubernetes_token(&self) -> Result<Token> {
        self.kubernetes_tokens.get(Fresh::now(), self.sign_in(KUBERNETES_SCOPE)).await
    }

    async fn manager_token(&self, fresh: Fresh) -> Result<Token> {
        self.manager_tokens.get(fresh, self.sign_in(&self.endpoints().await?.scope)).await
    }

    async fn endpoints(&self) -> Result<Arc<Endpoints>> {
        self.endpoints
            .get((), Fresh::ANY, async { Box::pin(endpoints::find(&self.settings, self.http()?)).await })
            .await
    }

    fn shared_http(&self) -> Result<&Arc<Http>> {
        self.http.get_or_init(|| Http::new(&Trust::default()).map(Arc::new)).as_ref().map_err(Clone::clone)
    }
}
