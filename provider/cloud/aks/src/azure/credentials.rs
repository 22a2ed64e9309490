//! Gets one token through Azure's own library. Its credential is made anew each time, so it caches nothing.

use std::{sync::Arc, time::Duration};

use azure_core::{
    cloud::CustomConfiguration,
    credentials::TokenCredential,
    http::{ClientOptions, RetryOptions, Transport},
};
use azure_identity::{
    AzureCliCredential, AzureCliCredentialOptions, ClientAssertionCredential, ClientAssertionCredentialOptions,
    ClientSecretCredential, ClientSecretCredentialOptions, ManagedIdentityCredential, ManagedIdentityCredentialOptions,
    UserAssignedId,
};
use nodegroup_group::{Error, ErrorKind, Result};
use nodegroup_http::{Http, Url, conceal, env};

use super::{
    Azure, Token,
    diagnosis::explain,
    method::{self, Method},
    oidc, transport,
};

/// The library would wait for ever for an `az` that hangs.
const LONGEST_WAIT: Duration = Duration::from_secs(90);

const WAYS_IN: &str = "Run `az login`, or set ARM_TENANT_ID and ARM_CLIENT_ID with ARM_CLIENT_SECRET, or with \
    ARM_USE_OIDC=true (a GitHub job needs `id-token: write`), or set ARM_USE_MSI=true for a managed identity";

impl Azure {
    pub(super) async fn sign_in(&self, scope: &str) -> Result<Token> {
        let authority = &self.endpoints().await?.authority;
        let attempts = Box::pin(transport::retried(|| self.try_to_sign_in(authority, scope)));
        let late = |_| Error::new(ErrorKind::Unanswered, format!("no token came in {} s", LONGEST_WAIT.as_secs()));
        tokio::time::timeout(LONGEST_WAIT, attempts).await.map_err(late)?
    }

    async fn try_to_sign_in(&self, authority: &Url, scope: &str) -> Result<Token> {
        let method = method::choose(&self.settings, env)?;
        let describe: fn(Error) -> Error = match method {
            Method::Secret(..) => |error| error.during("signing in with the client secret"),
            Method::Oidc(..) => |error| error.during("signing in with OIDC"),
            Method::ManagedIdentity { .. } => |error| error.during("signing in with the managed identity"),
            Method::Cli { .. } => |error| error.advise(WAYS_IN),
        };
        let credential = self.credential(method, authority).await.map_err(describe)?;
        let granted = credential.get_token(&[scope], None).await.map_err(explain).map_err(describe)?;
        let secret = granted.token.secret();
        if secret.is_empty() {
            return Err(describe(Error::refused("the answer holds no token")));
        }
        conceal(secret);
        Ok(Token { secret: secret.into(), expires: granted.expires_on.into() })
    }

    async fn credential(&self, method: Method, authority: &Url) -> Result<Arc<dyn TokenCredential>> {
        let http = self.shared_http()?;
        let client_options = client_options(http, authority);
        Ok(match method {
            Method::Secret(application, secret) => {
                conceal(&secret);
                let options = Some(ClientSecretCredentialOptions { client_options });
                ClientSecretCredential::new(&application.tenant_id, application.client_id, secret.into(), options)
                    .map_err(explain)?
            }
            Method::Oidc(application, source) => {
                let token = oidc::token(source, http).await?;
                let options = Some(ClientAssertionCredentialOptions { client_options });
                ClientAssertionCredential::new(application.tenant_id, application.client_id, token, options)
                    .map_err(explain)?
            }
            Method::ManagedIdentity { client_id } => {
                let user_assigned_id = client_id.map(UserAssignedId::ClientId);
                let options = ManagedIdentityCredentialOptions { user_assigned_id, client_options };
                ManagedIdentityCredential::new(Some(options)).map_err(explain)?
            }
            Method::Cli { tenant_id, subscription } => {
                let options = AzureCliCredentialOptions { tenant_id, subscription, executor: None };
                AzureCliCredential::new(Some(options)).map_err(explain)?
            }
        })
    }
}

fn client_options(http: &Arc<Http>, authority: &Url) -> ClientOptions {
    let mut cloud = CustomConfiguration::default();
    cloud.authority_host = authority.to_string();
    ClientOptions {
        transport: Some(Transport::new(Arc::new(transport::Client(http.clone())))),
        retry: RetryOptions::none(),
        cloud: Some(Arc::new(cloud.into())),
        ..ClientOptions::default()
    }
}
