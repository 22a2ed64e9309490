//! DuploCloud's errors. The envelope's `message` is only a title; the reason is in `errors`.

use serde_json::{Value, json};

use crate::{cloud::Refusal, wire::Reply};

pub type Result<T> = std::result::Result<T, Error>;

pub enum Error {
    Invalid(String),
    /// A body that does not bind, with the path of the field.
    Validation(String, String),
    InvalidState(String),
    NotFound(String),
    Conflict,
    Unauthorized(&'static str),
    Forbidden,
    Throttled,
    Server(u16),
}

impl Error {
    pub fn invalid(reason: impl Into<String>) -> Self {
        Self::Invalid(reason.into())
    }

    pub fn not_found(kind: &str, id: &str) -> Self {
        Self::NotFound(format!("{kind} with id '{id}' not found"))
    }

    pub fn name_taken(name: &str) -> Self {
        Self::Invalid(format!("AWSEksNodeGroup with name '{name}' already exists"))
    }

    pub fn reply(self) -> Reply {
        let envelope = |status, title: &str, errors: Value| {
            Reply::json(status, &json!({"success": false, "message": title, "errors": errors}))
        };
        let challenge = |status, error: &str, reason: &str| {
            let value = format!(r#"Bearer error="{error}", error_description="{reason}""#);
            Reply::empty(status).with_header("www-authenticate", &value)
        };
        match self {
            Self::Invalid(reason) => envelope(400, "Invalid request", reason.into()),
            Self::Validation(path, reason) => envelope(400, "Validation error", json!({ path: [reason] })),
            Self::InvalidState(reason) => envelope(400, "Invalid state", reason.into()),
            Self::NotFound(reason) => envelope(404, "Not found", reason.into()),
            Self::Conflict => envelope(409, "Conflict", "The record was modified by another request".into()),
            Self::Unauthorized(reason) => challenge(401, "invalid_token", reason),
            Self::Forbidden => challenge(403, "insufficient_scope", "The caller lacks permission in this workspace"),
            Self::Throttled => Reply::json(429, &json!({"Message": "Too many requests"})),
            Self::Server(status) => {
                Reply::json(status, &json!({"title": "Server error", "status": status, "detail": "Try again later"}))
            }
        }
    }
}

impl From<Refusal> for Error {
    fn from(refusal: Refusal) -> Self {
        match refusal {
            Refusal::Throttled | Refusal::DisguisedThrottle => Self::Throttled,
            Refusal::Forbidden => Self::Forbidden,
            Refusal::ExpiredToken => Self::Unauthorized("The token has expired"),
            Refusal::ServerError => Self::Server(500),
            Refusal::Unavailable => Self::Server(503),
        }
    }
}
