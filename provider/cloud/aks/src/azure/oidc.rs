//! The OIDC token that Entra ID exchanges for access.

use std::fmt;

use azure_core::http::ClientMethodOptions;
use azure_identity::ClientAssertion;
use http::{HeaderValue, header::AUTHORIZATION};
use nodegroup_group::{Error, Result};
use nodegroup_http::{Http, Method, Request, Url, conceal, secret_header};
use serde::Deserialize;

use super::{method::OidcSource, transport};

const AUDIENCE: &str = "api://AzureADTokenExchange";

/// A ready token, as the library's source of one.
#[derive(Deserialize)]
pub struct OidcToken {
    /// GitHub Actions calls it `value`, and Azure Pipelines `oidcToken`.
    #[serde(alias = "oidcToken")]
    value: String,
}

/// A CI system's tokens last for minutes, so each exchange asks for a new one.
pub async fn token(source: OidcSource, http: &Http) -> Result<OidcToken> {
    let token = match source {
        OidcSource::Token(value) => OidcToken { value },
        OidcSource::Request { url, bearer, service_connection } => {
            conceal(&bearer);
            let reply = transport::send(http, &request(&url, &bearer, service_connection.as_deref())?).await;
            reply.and_then(|reply| reply.json()).map_err(|error| error.during("asking the CI system for its token"))?
        }
    };
    conceal(&token.value);
    Ok(token)
}

fn request(url: &str, bearer: &str, service_connection: Option<&str>) -> Result<Request> {
    let url = Url::parse(url).map_err(|_| Error::refused("azure.oidcRequestUrl or ARM_OIDC_REQUEST_URL is not a URL"));
    let mut request = Request::get(url?);
    match service_connection {
        None => add_parameter(&mut request.url, "audience", AUDIENCE),
        Some(id) => {
            request = Request::new(Method::POST, request.url).json(&serde_json::json!({}));
            add_parameter(&mut request.url, "api-version", "7.1");
            add_parameter(&mut request.url, "serviceConnectionId", id);
            // Without it, a bad token is answered with a redirect to a sign-in page.
            request.headers.insert("x-tfs-fedauthredirect", HeaderValue::from_static("Suppress"));
        }
    }
    request.headers.insert(AUTHORIZATION, secret_header(&format!("Bearer {bearer}"))?);
    Ok(request)
}

/// A value that the URL has already is the user's choice, such as a sovereign cloud's audience.
fn add_parameter(url: &mut Url, name: &str, value: &str) {
    if !url.query_pairs().any(|(present, _)| present == name) {
        url.query_pairs_mut().append_pair(name, value);
    }
}

impl fmt::Debug for OidcToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OidcToken")
    }
}

#[async_trait::async_trait]
impl ClientAssertion for OidcToken {
    async fn secret(&self, _: Option<ClientMethodOptions<'_>>) -> azure_core::Result<String> {
        Ok(self.value.clone())
    }
}
