//! Why there is no token. Token services, `az` and the library all quote credentials, so their words are not repeated.

use nodegroup_group::{Error, ErrorKind, Json};
use nodegroup_http::{Reply, Request, causes, meaning};

pub const OTHER_IDENTITY: &str = "this kind of host's managed identity is not supported. Run `az login --identity`, \
    and set the provider's azure.useCli to true";
const NO_TRUST: &str = "the application has no federated credential for this OIDC token's issuer, subject and audience";
const NO_TENANT: &str = "there is no such tenant in this cloud; check the tenant id and ARM_ENVIRONMENT";

/// Entra ID's AADSTS numbers, and what they mean.
const REFUSALS: [(u64, &str); 10] = [
    (7000215, "the client secret is wrong; give the secret's value, not its id"),
    (7000222, "the client secret has expired; make a new one"),
    (700016, "the tenant has no such application; check the client id and the tenant id"),
    (90002, NO_TENANT),
    (900023, NO_TENANT),
    (700024, "the OIDC token has expired; a token file or a request URL gives new ones during a long run"),
    (70021, NO_TRUST),
    (700211, NO_TRUST),
    (700212, NO_TRUST),
    (700213, NO_TRUST),
];

/// Words in the library's errors, and what they mean.
const FAULTS: [(&str, &str); 9] = [
    ("invalid tenant ID", "azure.tenantId or ARM_TENANT_ID is neither a tenant's id nor its domain"),
    ("invalid subscription", "azure.subscriptionId or ARM_SUBSCRIPTION_ID is not a subscription's id"),
    ("not found on PATH", "`az` is not on the PATH"),
    ("expires_on field not found", "`az` is too old; install 2.54 or later"),
    ("AADSTS", "Entra ID no longer takes the login of `az`"),
    ("az login", "`az` is not logged in to this tenant or subscription"),
    ("AzureCliCredential", "`az` gave no token; run `az account get-access-token` to see why"),
    ("identity isn't supported", OTHER_IDENTITY),
    ("must be a valid URL", "IDENTITY_ENDPOINT is not a URL"),
];

/// For a failed answer. Only its codes are shown, such as `invalid_client` and AADSTS7000215.
pub fn refusal(request: &Request, reply: &Reply) -> Error {
    let answer = reply.json::<Json>().unwrap_or_default();
    let is_code = |text: &&str| text.len() <= 40 && text.chars().all(|c| c.is_ascii_lowercase() || c == '_');
    let mut message = format!("HTTP {} from {}", reply.status, request.url.host_str().unwrap_or_default());
    if let Some(code) = answer["error"].as_str().filter(is_code) {
        message += &format!(", {code}");
    }
    if let Some(number) = answer["error_codes"][0].as_u64() {
        message += &format!(", AADSTS{number}");
        if let Some((_, meaning)) = REFUSALS.iter().find(|(known, _)| *known == number) {
            message += &format!(": {meaning}");
        }
    }
    // Here a 401 is about the secret, and asking again will not help.
    let kind = if reply.kind() == ErrorKind::Expired { ErrorKind::Refused } else { reply.kind() };
    Error::new(kind, message)
}

/// For an error of the library, which may have one of ours inside.
pub fn explain(error: azure_core::Error) -> Error {
    let wrapped = causes(&error).filter_map(|cause| cause.downcast_ref::<azure_core::Error>());
    if let Some(ours) = wrapped.filter_map(azure_core::Error::downcast_ref::<Error>).next() {
        return ours.clone();
    }
    match meaning(&error, &FAULTS) {
        Some(fault) => Error::refused(fault),
        None => Error::new(ErrorKind::Unanswered, "the token service's answer holds no token"),
    }
}
