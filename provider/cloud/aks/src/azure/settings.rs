//! The `azure` object of the provider's settings.

use nodegroup_group::mark;
use schemars::JsonSchema;
use serde::Deserialize;

/// How to reach Azure. Whatever is left out comes from the `ARM_` variables that `@pulumi/azure-native` reads, from
/// the `AZURE_` variables of Azure's SDKs, and from `az login`.
#[derive(Clone, Default, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", default)]
pub struct AzureSettings {
    /// The subscription whose account `az` uses, if no `tenantId` is set. A cluster's own comes with its id.
    pub subscription_id: Option<String>,
    /// The Microsoft Entra tenant to sign in to.
    pub tenant_id: Option<String>,
    /// The application, or the user-assigned managed identity, to sign in as.
    pub client_id: Option<String>,
    /// The application's secret. It beats all other credentials. Settings are kept in state, so prefer the environment
    /// for credentials.
    #[schemars(transform = mark::secret)]
    pub client_secret: Option<String>,
    /// Whether to sign in with an OIDC token where one is to be had, as on GitHub Actions. Defaults to true if a token,
    /// its file or its URL is set here.
    pub use_oidc: Option<bool>,
    /// An OIDC token. Once it has expired, access cannot be renewed during a long wait.
    #[schemars(transform = mark::secret)]
    pub oidc_token: Option<String>,
    /// The path of a file that holds an OIDC token. It is read again for each renewal.
    pub oidc_token_file_path: Option<String>,
    /// The URL at which a CI system gives out OIDC tokens.
    pub oidc_request_url: Option<String>,
    /// The bearer token for `oidcRequestUrl`.
    #[schemars(transform = mark::secret)]
    pub oidc_request_token: Option<String>,
    /// Whether to use the machine's managed identity. It is never tried unasked.
    pub use_msi: Option<bool>,
    /// True uses the account of `az login`, whatever credentials the environment has. False never does. By default it
    /// is the last resort.
    pub use_cli: Option<bool>,
    /// The Azure cloud: `public`, `usgovernment` or `china`. Defaults to `public`.
    pub environment: Option<String>,
    /// The host that tells the endpoints of any other Azure cloud. It beats `environment`.
    pub metadata_host: Option<String>,
    /// The URL of Azure Resource Manager, in place of the cloud's own.
    pub resource_manager_endpoint: Option<String>,
    /// The HTTPS URL of Microsoft Entra ID, in place of the cloud's own.
    pub authority_host: Option<String>,
}

/// A setting's text without the spaces and line ends that pasting leaves. A blank one counts as left out.
pub fn given(setting: &Option<String>) -> Option<String> {
    setting.as_deref().map(str::trim).filter(|text| !text.is_empty()).map(Into::into)
}
