//! Errors, in the shapes of Resource Manager's gateway, of AKS itself, and of Entra ID.

use serde_json::{Value, json};

use crate::{cloud::Refusal, wire::Reply};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error {
    status: u16,
    pub body: Value,
    retry_after: Option<u32>,
}

impl Error {
    /// From the gateway, before AKS has seen the request.
    pub fn gateway(status: u16, code: &str, message: impl Into<String>) -> Self {
        Self { status, body: json!({"error": {"code": code, "message": message.into()}}), retry_after: None }
    }

    /// From AKS, which does not wrap its errors.
    pub fn service(status: u16, code: &str, message: impl Into<String>) -> Self {
        let body = json!({"code": code, "details": null, "message": message.into(), "subcode": ""});
        Self { status, body, retry_after: None }
    }

    /// `number` is the one after `AADSTS`.
    pub fn entra(status: u16, error: &str, number: u32, description: &str) -> Self {
        let description = format!("AADSTS{number}: {description}");
        let body = json!({"error": error, "error_description": description, "error_codes": [number]});
        Self { status, body, retry_after: None }
    }

    /// From GitHub or a managed identity's endpoint.
    pub fn plain(status: u16, message: &str) -> Self {
        Self { status, body: json!({"statusCode": status, "message": message}), retry_after: None }
    }

    pub fn with(mut self, key: &str, value: &str) -> Self {
        self.body[key] = json!(value);
        self
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::service(400, "InvalidParameter", message)
    }

    /// Its code covers both what passes and what lasts: only the message tells them apart.
    pub fn not_allowed(message: impl Into<String>) -> Self {
        Self::service(409, "OperationNotAllowed", message)
    }

    pub fn cannot_change(path: &str) -> Self {
        let target = format!("properties.{path}");
        Self::service(400, "PropertyChangeNotAllowed", format!("Changing property '{target}' is not allowed."))
            .with("target", &target)
    }

    pub fn pool_not_found(name: &str) -> Self {
        Self::service(404, "NotFound", format!("Could not find the agentpool: {name}."))
            .with("subcode", "GetAgentPool_NotFound")
    }

    pub fn throttled(seconds: u32) -> Self {
        let message = format!("The request limit has been exceeded, please retry again in {seconds} seconds.");
        Self { retry_after: Some(seconds), ..Self::service(429, "Throttled", message) }
    }

    pub fn forbidden(object_id: &str, permission: &str, scope: &str) -> Self {
        let message = format!(
            "The client '{object_id}' with object id '{object_id}' does not have authorization to perform action \
             '{permission}' over scope '{scope}' or the scope is invalid."
        );
        Self::gateway(403, "AuthorizationFailed", message)
    }

    pub fn expired_token() -> Self {
        let message = "The access token expiry UTC time is earlier than current UTC time.";
        Self::gateway(401, "ExpiredAuthenticationToken", message)
    }

    pub fn expired_secret() -> Self {
        Self::entra(401, "invalid_client", 7_000_222, "The provided client secret keys for the app are expired.")
    }
}

impl From<Error> for Reply {
    fn from(error: Error) -> Self {
        let reply = Reply::json(error.status, &error.body);
        match error.retry_after {
            Some(seconds) => reply.with_header("retry-after", &seconds.to_string()),
            None => reply,
        }
    }
}

/// An injected error of Resource Manager. `forbidden` is the one that names the call's permission.
pub fn injected(refusal: Refusal, forbidden: Error) -> Reply {
    match refusal {
        Refusal::Throttled | Refusal::DisguisedThrottle => Error::throttled(1).into(),
        Refusal::Forbidden => forbidden.into(),
        Refusal::ExpiredToken => Error::expired_token().into(),
        Refusal::ServerError => Error::service(500, "InternalOperationError", "Internal server error").into(),
        Refusal::Unavailable => {
            let page = "<!DOCTYPE html><html><head><title>AzureResourceManager</title></head>\
                        <body><h2>Our services aren't available right now</h2></body></html>";
            Reply::new(503, "text/html", page)
        }
    }
}

/// An injected error of an endpoint that gives tokens.
pub fn injected_at_sign_in(refusal: Refusal) -> Reply {
    let busy = |status| Error::entra(status, "temporarily_unavailable", 90033, "A transient error has occurred.");
    let error = match refusal {
        Refusal::Throttled | Refusal::DisguisedThrottle => Error { retry_after: Some(1), ..busy(429) },
        Refusal::Forbidden => Error::entra(400, "unauthorized_client", 7_000_112, "The application is disabled."),
        Refusal::ExpiredToken => Error::expired_secret(),
        Refusal::ServerError => busy(500),
        Refusal::Unavailable => busy(503),
    };
    error.into()
}
