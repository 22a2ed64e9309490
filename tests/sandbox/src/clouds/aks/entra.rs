//! Entra ID and the other sources of tokens: a managed identity's endpoint, and GitHub Actions.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use serde_json::{Value, json};
use uuid::Uuid;

use super::{
    TENANT,
    error::{Error, Result},
    route::SignIn,
};
use crate::{cloud::StringMap, engine::now, wire::Request};

pub const CLIENT_ID: &str = "c11e4700-0000-4000-8000-000000000001";
pub const OBJECT_ID: &str = "0b1ec700-0000-4000-8000-000000000001";
/// The audience of tokens for Kubernetes, which is the same for every cluster.
pub const KUBERNETES_AUDIENCE: &str = "6dae42f8-4368-4678-94ff-3960e28e3630";
const CLIENT_SECRET: &str = "sandbox~azure.secret";
const FEDERATED_TOKEN: &str = "sandbox-federated-token";
const IDENTITY_HEADER: &str = "sandbox-identity-header";
const GITHUB_REQUEST_TOKEN: &str = "sandbox-github-request";
const EXCHANGE_AUDIENCE: &str = "api://AzureADTokenExchange";

/// An application, which is also a managed identity.
pub struct Application {
    pub tenant: String,
    pub secret: String,
    pub federated_token: String,
    /// Refuses its credentials, and the tokens that it has.
    pub expired: bool,
    pub token_seconds: u32,
    /// The calls that its roles do not allow, by their names in the log.
    pub denied: Vec<String>,
}

impl Default for Application {
    fn default() -> Self {
        let [tenant, secret, federated_token] = [TENANT, CLIENT_SECRET, FEDERATED_TOKEN].map(str::to_owned);
        Self { tenant, secret, federated_token, expired: false, token_seconds: 3599, denied: Vec::new() }
    }
}

struct Grant {
    client_id: String,
    audience: String,
    expires_at: f64,
}

pub struct Entra {
    /// By client id.
    pub applications: BTreeMap<String, Application>,
    /// By token.
    grants: BTreeMap<String, Grant>,
    /// The tokens that GitHub has given, with their audiences. Each is good for one exchange.
    assertions: StringMap,
}

impl Entra {
    pub fn new() -> Self {
        let applications = [(CLIENT_ID.to_owned(), Application::default())].into();
        Self { applications, grants: BTreeMap::new(), assertions: StringMap::new() }
    }

    pub fn answer(&mut self, call: SignIn, request: &Request) -> Result<Value> {
        let origin = request.origin();
        match call {
            SignIn::GetEndpoints => Ok(json!({
                "name": "Sandbox",
                "resourceManager": format!("{origin}/"),
                "microsoftGraphResourceId": format!("{origin}/"),
                // Terraform's provider does not start without these, though it calls neither.
                "suffixes": {"storage": "storage.invalid", "keyVaultDns": "vault.invalid"},
                "authentication": {
                    "loginEndpoint": origin,
                    "audiences": ["https://management.core.windows.net/", "https://management.azure.com/"],
                    "tenant": "common",
                    "identityProvider": "AAD",
                },
            })),
            SignIn::GetOpenIdConfiguration => {
                let authority = format!("{origin}/{}", request.segments()[0]);
                Ok(json!({
                    "issuer": format!("{authority}/v2.0"),
                    "authorization_endpoint": format!("{authority}/oauth2/v2.0/authorize"),
                    "token_endpoint": format!("{authority}/oauth2/v2.0/token"),
                }))
            }
            SignIn::AzureToken => self.exchange(request),
            SignIn::ManagedIdentityToken => self.managed_identity(request),
            SignIn::GitHubToken => self.github(request),
        }
    }

    /// The application behind a token that is still good, and the token's audience.
    pub fn holder(&self, token: &str) -> Result<(&Application, &str)> {
        let invalid = || Error::gateway(401, "InvalidAuthenticationToken", "The access token is invalid.");
        let grant = self.grants.get(token).ok_or_else(invalid)?;
        let application = &self.applications[&grant.client_id];
        if application.expired || grant.expires_at <= now() {
            return Err(Error::expired_token());
        }
        Ok((application, &grant.audience))
    }

    /// A token, and the seconds that it lasts.
    pub fn issue(&mut self, client_id: &str, audience: &str) -> Result<(String, u32)> {
        let application = self.applications.get(client_id).ok_or_else(|| unknown_application(client_id))?;
        if application.expired {
            return Err(Error::expired_secret());
        }
        let expires_at = now() + f64::from(application.token_seconds);
        let token = jwt(json!({
            "aud": audience,
            "appid": client_id,
            "oid": OBJECT_ID,
            "tid": application.tenant,
            "exp": expires_at as u64,
        }));
        let grant = Grant { client_id: client_id.to_owned(), audience: audience.to_owned(), expires_at };
        self.grants.insert(token.clone(), grant);
        Ok((token, application.token_seconds))
    }

    fn exchange(&mut self, request: &Request) -> Result<Value> {
        let form: StringMap = form_urlencoded::parse(&request.body).into_owned().collect();
        let field = |name: &str| {
            let message = format!("The request body must contain the following parameter: '{name}'.");
            form.get(name).map(String::as_str).ok_or(Error::entra(400, "invalid_request", 900_144, &message))
        };
        if field("grant_type")? != "client_credentials" {
            return Err(Error::entra(400, "unsupported_grant_type", 70003, "The grant type is not supported."));
        }
        let (tenant, client_id) = (&request.segments()[0], field("client_id")?);
        if !self.applications.values().any(|application| application.tenant == *tenant) {
            return Err(Error::entra(400, "invalid_request", 90002, &format!("Tenant '{tenant}' not found.")));
        }
        let application = self.applications.get(client_id).filter(|application| application.tenant == *tenant);
        let application = application.ok_or_else(|| unknown_application(client_id))?;

        if let Some(assertion) = form.get("client_assertion") {
            let is_jwt = field("client_assertion_type")? == "urn:ietf:params:oauth:client-assertion-type:jwt-bearer";
            let is_from_github = self.assertions.remove(assertion).is_some_and(|it| it == EXCHANGE_AUDIENCE);
            if !is_jwt || !(is_from_github || *assertion == application.federated_token) {
                let message = "No matching federated identity record found for presented assertion.";
                return Err(Error::entra(400, "invalid_request", 70021, message));
            }
        } else if field("client_secret")? != application.secret {
            return Err(Error::entra(401, "invalid_client", 7_000_215, "Invalid client secret provided."));
        }

        let bad_scope = Error::entra(400, "invalid_scope", 1_002_012, "The scope must be a resource and /.default.");
        let (token, seconds) = self.issue(client_id, field("scope")?.strip_suffix("/.default").ok_or(bad_scope)?)?;
        Ok(json!({"token_type": "Bearer", "expires_in": seconds, "ext_expires_in": seconds, "access_token": token}))
    }

    /// As App Service and Container Apps serve it.
    fn managed_identity(&mut self, request: &Request) -> Result<Value> {
        if request.header("x-identity-header") != Some(IDENTITY_HEADER) {
            return Err(Error::plain(401, "The X-IDENTITY-HEADER is missing or wrong."));
        }
        let (Some(resource), Some(_)) = (request.query_value("resource"), request.query_value("api-version")) else {
            return Err(Error::plain(400, "The resource and api-version parameters are required."));
        };
        let client_id = request.query_value("client_id").unwrap_or(CLIENT_ID.to_owned());
        let no_identity = |_| Error::plain(400, "Unable to load the proper Managed Identity.");
        let (token, seconds) = self.issue(&client_id, &resource).map_err(no_identity)?;
        Ok(json!({
            "access_token": token,
            "expires_on": (now() as u64 + u64::from(seconds)).to_string(),
            "resource": resource,
            "token_type": "Bearer",
            "client_id": client_id,
        }))
    }

    fn github(&mut self, request: &Request) -> Result<Value> {
        if bearer(request) != Some(GITHUB_REQUEST_TOKEN) {
            return Err(Error::plain(401, "The request token is missing or wrong."));
        }
        let audience = request.query_value("audience").unwrap_or("https://github.com/sandbox".to_owned());
        let assertion = jwt(json!({"aud": audience, "sub": "repo:sandbox/shop:ref:refs/heads/main"}));
        self.assertions.insert(assertion.clone(), audience);
        Ok(json!({"value": assertion}))
    }
}

pub fn bearer(request: &Request) -> Option<&str> {
    let (scheme, token) = request.header("authorization")?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then_some(token)
}

fn unknown_application(client_id: &str) -> Error {
    let message = format!("Application with identifier '{client_id}' was not found in the directory.");
    Error::entra(400, "unauthorized_client", 700_016, &message)
}

/// Clients read its claims. Its signature is random: the sandbox knows its tokens by heart.
fn jwt(claims: Value) -> String {
    let parts = [json!({"typ": "JWT", "alg": "RS256"}).to_string(), claims.to_string(), Uuid::new_v4().to_string()];
    parts.map(|part| BASE64_URL_SAFE_NO_PAD.encode(part)).join(".")
}
