//! The `duplo` object of the provider's settings.

use nodegroup_group::mark;
use schemars::JsonSchema;
use serde::Deserialize;

/// How to reach DuploCloud.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct DuploSettings {
    /// The URL of the DuploCloud portal. Defaults to `DUPLO_HOST`.
    pub host: Option<String>,
    /// An API token. Defaults to `DUPLO_TOKEN`. Settings are kept in state, so prefer the variable.
    #[schemars(transform = mark::secret)]
    pub token: Option<String>,
    /// Accepts any TLS certificate from the portal, so whoever is in between can read the token. Defaults to false;
    /// no variable sets it. To trust a private authority, use `SSL_CERT_FILE` instead.
    pub ssl_no_verify: Option<bool>,
}
