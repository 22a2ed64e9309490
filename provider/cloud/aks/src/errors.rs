//! What Azure's errors mean. The Resource Manager wraps its own in `error`, and passes those of AKS on as they are.

use nodegroup_group::{Error, ErrorKind, Json, decode};
use nodegroup_http::Reply;
use serde::Deserialize;

const GONE: [&str; 4] = ["NotFound", "ResourceNotFound", "ParentResourceNotFound", "ResourceGroupNotFound"];
/// Parts of the codes for a lack of quota, of machines, or of addresses.
const SHORTAGES: [&str; 6] = [
    "QuotaExceeded",
    "InsufficientVCPUQuota",
    "AllocationFailed",
    "Overconstrained",
    "SubnetIsFull",
    "InsufficientSubnetSize",
];

/// The error of a request, of an operation, or of a pool.
#[derive(Clone, Debug, Deserialize)]
pub struct Failure {
    pub code: String,
    message: Option<String>,
    subcode: Option<String>,
    target: Option<String>,
    details: Option<Vec<Json>>,
}

impl Failure {
    pub fn read(json: &Json) -> Option<Self> {
        decode(json).ok()
    }

    /// Azure's own words, with its codes.
    pub fn describe(&self) -> String {
        let codes = [Some(&self.code), self.subcode.as_ref(), self.target.as_ref()];
        let codes = codes.into_iter().flatten().filter(|code| !code.is_empty()).cloned().collect::<Vec<_>>();
        let message = self.message.as_deref().unwrap_or_default().trim().trim_end_matches('.');
        let details = self.details.iter().flatten().filter_map(Self::read).filter(|it| it.code != "Unspecified");
        let own = format!("{message} ({})", codes.join(", ")).trim_start().to_owned();
        [own].into_iter().chain(details.map(|detail| detail.describe())).collect::<Vec<_>>().join(": ")
    }

    /// The cause is often a detail, or quoted in the message of a more general error.
    pub fn mentions(&self, words: &str) -> bool {
        self.describe().contains(words)
    }

    pub fn is_shortage(&self) -> bool {
        SHORTAGES.iter().any(|code| self.mentions(code)) || self.code == "OperationNotAllowed" && self.mentions("quota")
    }

    /// Whether it is the failure of the pool's deletion, such as `DeleteVMSSAgentPoolFailed`.
    pub fn is_of_delete(&self) -> bool {
        self.code.starts_with("Delete") && self.code.contains("AgentPool")
    }
}

pub fn classify(reply: &Reply) -> Option<Error> {
    let body = reply.json::<Json>().ok()?;
    let failure = Failure::read(body.get("error").unwrap_or(&body))?;
    let (kind, advice) = match (reply.status.as_u16(), failure.code.as_str()) {
        (429 | 500.., _) => (reply.kind(), ""),
        (404, code) if GONE.contains(&code) => (ErrorKind::NotFound, ""),
        (_, "SubscriptionNotFound" | "InvalidAuthenticationTokenTenant") => {
            (ErrorKind::Refused, ". Check the id, and that the credentials are of the subscription's tenant")
        }
        (404, _) => (ErrorKind::Refused, ""),
        (403, "AuthorizationFailed" | "LinkedAuthorizationFailed") => {
            (ErrorKind::Refused, ". Give the credentials a role with that action on that scope")
        }
        (412, _) => (ErrorKind::NameTaken, ""),
        (409, "EtagMismatch") => (ErrorKind::Busy, ""),
        // The same code covers refusals that last.
        (409, _) if failure.mentions("in progress") && !failure.mentions("deletion was issued") => {
            (ErrorKind::Busy, "")
        }
        _ if failure.is_shortage() => (ErrorKind::Shortage, ". Ask for fewer nodes, or for a higher quota"),
        _ => (reply.kind(), ""),
    };
    Some(Error::new(kind, failure.describe() + advice))
}

#[cfg(test)]
mod tests {
    use nodegroup_http::StatusCode;
    use serde_json::json;

    use super::*;

    #[test]
    fn both_shapes_are_sorted_by_code_and_words() {
        let cases = [
            (404, "ResourceNotFound", "", ErrorKind::NotFound),
            (404, "SubscriptionNotFound", "", ErrorKind::Refused),
            (404, "NoRegisteredProviderFound", "", ErrorKind::Refused),
            (401, "InvalidAuthenticationTokenTenant", "", ErrorKind::Refused),
            (401, "ExpiredAuthenticationToken", "", ErrorKind::Expired),
            (409, "OperationNotAllowed", "there's an in progress update node pool operation", ErrorKind::Busy),
            (409, "OperationNotAllowed", "in progress, since deletion was issued on Monday", ErrorKind::Refused),
            (409, "OperationNotAllowed", "There has to be at least one system agent pool", ErrorKind::Refused),
            (
                409,
                "OperationNotAllowed",
                "it results in exceeding approved Total Regional Cores quota",
                ErrorKind::Shortage,
            ),
            (400, "ErrCode_InsufficientVCPUQuota", "", ErrorKind::Shortage),
            (429, "Throttled", "", ErrorKind::Throttled),
            (504, "GatewayTimeout", "", ErrorKind::Unanswered),
        ];
        for (status, code, message, kind) in cases {
            let flat = json!({"code": code, "message": message, "subcode": "", "details": null});
            for body in [json!({"error": flat}), flat] {
                let (status, body) = (StatusCode::from_u16(status).unwrap(), body.to_string().into());
                assert_eq!(
                    classify(&Reply { status, headers: Default::default(), body }).unwrap().kind,
                    kind,
                    "{code}"
                );
            }
        }
    }
}
