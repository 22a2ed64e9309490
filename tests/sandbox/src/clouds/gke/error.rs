//! Google's errors. GKE and Compute share an envelope.

use serde_json::{Value, json};

use crate::{
    cloud::Refusal,
    wire::{Reply, without_nulls},
};

pub type Result<T> = std::result::Result<T, Error>;

pub struct Error {
    code: u16,
    /// The canonical code, which Compute mostly leaves out.
    status: Option<&'static str>,
    reason: &'static str,
    pub message: String,
    /// The reason in a `google.rpc.ErrorInfo`.
    info: Option<&'static str>,
}

impl Error {
    pub fn new(code: u16, status: &'static str, reason: &'static str, message: impl Into<String>) -> Self {
        Self { status: Some(status), ..Self::compute(code, reason, message) }
    }

    pub fn compute(code: u16, reason: &'static str, message: impl Into<String>) -> Self {
        Self { code, status: None, reason, message: message.into(), info: None }
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(400, "INVALID_ARGUMENT", "badRequest", message)
    }

    pub fn precondition(message: impl Into<String>) -> Self {
        Self::new(400, "FAILED_PRECONDITION", "failedPrecondition", message)
    }

    pub fn not_found(what: &str) -> Self {
        Self::new(404, "NOT_FOUND", "notFound", format!("Not found: {what}."))
    }

    pub fn denied(message: impl Into<String>) -> Self {
        Self::new(403, "PERMISSION_DENIED", "forbidden", message)
    }

    pub fn exhausted(message: impl Into<String>) -> Self {
        Self::new(429, "RESOURCE_EXHAUSTED", "rateLimitExceeded", message)
    }

    pub fn bad_credentials() -> Self {
        let message = "Request had invalid authentication credentials. Expected OAuth 2 access token, login cookie or \
                       other valid authentication credential.";
        Self::new(401, "UNAUTHENTICATED", "authError", message)
    }

    pub fn with_info(self, reason: &'static str) -> Self {
        Self { info: Some(reason), ..self }
    }

    pub fn refusal(refusal: Refusal, from_compute: bool) -> Self {
        let quota = "Quota exceeded for quota metric 'Requests' and limit 'Requests per minute'.";
        match refusal {
            Refusal::Throttled | Refusal::DisguisedThrottle if from_compute => {
                Self::new(403, "PERMISSION_DENIED", "rateLimitExceeded", quota)
            }
            Refusal::Throttled | Refusal::DisguisedThrottle => Self::exhausted(quota),
            Refusal::Forbidden if from_compute => {
                Self::compute(403, "forbidden", "Required 'compute.instanceGroupManagers.list' permission.")
            }
            Refusal::Forbidden => Self::denied("Required \"container.clusters.get\" permission(s)."),
            Refusal::ExpiredToken => Self::bad_credentials(),
            Refusal::ServerError => Self::new(500, "INTERNAL", "backendError", "Internal error encountered."),
            Refusal::Unavailable => {
                Self::new(503, "UNAVAILABLE", "backendError", "The service is currently unavailable.")
            }
        }
    }

    pub fn reply(&self) -> Reply {
        let details = self.info.map(|reason| {
            let kind = "type.googleapis.com/google.rpc.ErrorInfo";
            json!([{"@type": kind, "reason": reason, "domain": "container.googleapis.com"}])
        });
        let error: Value = json!({
            "code": self.code,
            "message": self.message,
            "status": self.status,
            "errors": [{"domain": "global", "reason": self.reason, "message": self.message}],
            "details": details,
        });
        Reply::json(self.code, &without_nulls(json!({ "error": error })))
    }
}

/// Refuses with `INVALID_ARGUMENT` unless the condition holds.
macro_rules! require {
    ($condition:expr, $($message:tt)+) => {
        let holds: bool = $condition;
        if !holds {
            return Err($crate::clouds::gke::error::Error::invalid(format!($($message)+)));
        }
    };
}
pub(super) use require;
