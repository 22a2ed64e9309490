//! Which way to sign in. The settings come first, then Terraform's variables in its order, then those of Azure's SDKs.

use std::path::PathBuf;

use nodegroup_group::{Error, Result};
use nodegroup_http::conceal;

use super::{
    diagnosis::OTHER_IDENTITY,
    settings::{AzureSettings, given},
};

/// Gives the first of some environment variables that is set.
pub type Variables = fn(&[&str]) -> Option<String>;

pub enum Method {
    Secret(Application, String),
    Oidc(Application, OidcSource),
    ManagedIdentity { client_id: Option<String> },
    Cli { tenant_id: Option<String>, subscription: Option<String> },
}

pub struct Application {
    pub tenant_id: String,
    pub client_id: String,
}

pub enum OidcSource {
    Token(String),
    /// GitHub Actions, or with a service connection, Azure Pipelines.
    Request {
        url: String,
        bearer: String,
        service_connection: Option<String>,
    },
}

/// The variables that say who signs in. A secret goes with the ids of its own family before the other's.
#[derive(Clone, Copy)]
enum Family {
    Terraform,
    Sdk,
}

const CERTIFICATE: &str = "client certificates are not supported. Run `az login --service-principal --certificate` \
    with it and set the provider's azure.useCli to true, or use a secret or OIDC";

/// Files are read each time, since their owners replace the tokens in them.
pub fn choose(settings: &AzureSettings, env: Variables) -> Result<Method> {
    let sources = Sources { settings, env };
    match sources.in_settings()? {
        Some(method) => Ok(method),
        None => sources.in_environment(),
    }
}

struct Sources<'a> {
    settings: &'a AzureSettings,
    env: Variables,
}

impl Sources<'_> {
    fn in_settings(&self) -> Result<Option<Method>> {
        let settings = self.settings;
        if let Some(secret) = given(&settings.client_secret) {
            return Ok(Some(Method::Secret(self.application(Family::Terraform)?, secret)));
        }
        let names_oidc = [&settings.oidc_token, &settings.oidc_token_file_path, &settings.oidc_request_url];
        if settings.use_oidc.unwrap_or(names_oidc.into_iter().any(|setting| given(setting).is_some()))
            && let Some(source) = self.oidc_source()?
        {
            return Ok(Some(Method::Oidc(self.application(Family::Terraform)?, source)));
        }
        if settings.use_msi == Some(true) {
            return self.managed_identity().map(Some);
        }
        Ok((settings.use_cli == Some(true)).then(|| self.cli()))
    }

    fn in_environment(&self) -> Result<Method> {
        let (settings, env) = (self.settings, self.env);
        if let Some(secret) = self.text_or_file("ARM_CLIENT_SECRET")? {
            return Ok(Method::Secret(self.application(Family::Terraform)?, secret));
        }
        // As in Terraform, OIDC without a token is passed over, so that one program runs in CI and on a laptop.
        if self.flag(settings.use_oidc, "ARM_USE_OIDC")? == Some(true)
            && let Some(source) = self.oidc_source()?
        {
            return Ok(Method::Oidc(self.application(Family::Terraform)?, source));
        }
        if self.flag(settings.use_msi, "ARM_USE_MSI")? == Some(true) {
            return self.managed_identity();
        }
        // Going on past a certificate would sign in as somebody else.
        if env(&["ARM_CLIENT_CERTIFICATE_PATH", "ARM_CLIENT_CERTIFICATE"]).is_some() {
            return Err(Error::refused(CERTIFICATE).during("ARM_CLIENT_CERTIFICATE_PATH"));
        }
        if let Some(secret) = env(&["AZURE_CLIENT_SECRET"]) {
            return Ok(Method::Secret(self.application(Family::Sdk)?, secret));
        }
        if env(&["AZURE_CLIENT_CERTIFICATE_PATH"]).is_some() {
            return Err(Error::refused(CERTIFICATE).during("AZURE_CLIENT_CERTIFICATE_PATH"));
        }
        if let Some(path) = env(&["AZURE_FEDERATED_TOKEN_FILE"]).filter(|_| settings.use_oidc != Some(false)) {
            let token = read(&path, "AZURE_FEDERATED_TOKEN_FILE")?;
            return Ok(Method::Oidc(self.application(Family::Sdk)?, OidcSource::Token(token)));
        }
        if self.flag(settings.use_cli, "ARM_USE_CLI")? == Some(false) {
            return Err(Error::refused("none are set, and azure.useCli or ARM_USE_CLI rules out `az login`"));
        }
        Ok(self.cli())
    }

    fn oidc_source(&self) -> Result<Option<OidcSource>> {
        let (settings, env) = (self.settings, self.env);
        if let Some(token) = given(&settings.oidc_token) {
            return Ok(Some(OidcSource::Token(token)));
        }
        if let Some(path) = given(&settings.oidc_token_file_path) {
            return Ok(Some(OidcSource::Token(read(&path, "azure.oidcTokenFilePath")?)));
        }
        if given(&settings.oidc_request_url).is_none()
            && let Some(token) = self.text_or_file("ARM_OIDC_TOKEN")?
        {
            return Ok(Some(OidcSource::Token(token)));
        }
        let service_connection = env(&[
            "ARM_ADO_PIPELINE_SERVICE_CONNECTION_ID",
            "ARM_OIDC_AZURE_SERVICE_CONNECTION_ID",
            "AZURESUBSCRIPTION_SERVICE_CONNECTION_ID",
        ]);
        let (url_variable, bearer_variable) = match service_connection {
            Some(_) => ("SYSTEM_OIDCREQUESTURI", "SYSTEM_ACCESSTOKEN"),
            None => ("ACTIONS_ID_TOKEN_REQUEST_URL", "ACTIONS_ID_TOKEN_REQUEST_TOKEN"),
        };
        let url = given(&settings.oidc_request_url).or_else(|| env(&["ARM_OIDC_REQUEST_URL", url_variable]));
        let Some(url) = url else { return Ok(None) };
        let bearer = given(&settings.oidc_request_token).or_else(|| env(&["ARM_OIDC_REQUEST_TOKEN", bearer_variable]));
        let missing = format!("the OIDC request URL needs azure.oidcRequestToken or {bearer_variable}");
        Ok(Some(OidcSource::Request { url, bearer: bearer.ok_or(Error::refused(missing))?, service_connection }))
    }

    /// The library would take each of these cases for a virtual machine, and ask the wrong service.
    fn managed_identity(&self) -> Result<Method> {
        let env = self.env;
        if env(&["IDENTITY_ENDPOINT"]).is_some() {
            let missing = || Error::refused(OTHER_IDENTITY).during("IDENTITY_ENDPOINT without IDENTITY_HEADER");
            conceal(&env(&["IDENTITY_HEADER"]).ok_or_else(missing)?);
        } else if env(&["ARM_MSI_ENDPOINT"]).is_some() {
            return Err(Error::refused(OTHER_IDENTITY).during("ARM_MSI_ENDPOINT"));
        }
        Ok(Method::ManagedIdentity { client_id: self.client_id(Family::Terraform)? })
    }

    /// A tenant or a subscription picks one of the accounts that `az` knows. It refuses both together.
    fn cli(&self) -> Method {
        let subscription = given(&self.settings.subscription_id);
        let tenant_id = match subscription {
            Some(_) => given(&self.settings.tenant_id),
            None => self.tenant_id(Family::Terraform),
        };
        let subscription = subscription.or_else(|| (self.env)(&["ARM_SUBSCRIPTION_ID", "AZURE_SUBSCRIPTION_ID"]));
        Method::Cli { subscription: subscription.filter(|_| tenant_id.is_none()), tenant_id }
    }

    fn application(&self, family: Family) -> Result<Application> {
        let missing = |what| Error::refused(format!("a secret or an OIDC token also needs {what}"));
        Ok(Application {
            tenant_id: self.tenant_id(family).ok_or_else(|| missing("azure.tenantId or ARM_TENANT_ID"))?,
            client_id: self.client_id(family)?.ok_or_else(|| missing("azure.clientId or ARM_CLIENT_ID"))?,
        })
    }

    fn tenant_id(&self, family: Family) -> Option<String> {
        given(&self.settings.tenant_id).or_else(|| match family {
            Family::Terraform => (self.env)(&["ARM_TENANT_ID", "AZURE_TENANT_ID"]),
            Family::Sdk => (self.env)(&["AZURE_TENANT_ID", "ARM_TENANT_ID"]),
        })
    }

    fn client_id(&self, family: Family) -> Result<Option<String>> {
        let of_sdk = (self.env)(&["AZURE_CLIENT_ID"]);
        match (given(&self.settings.client_id), family) {
            (Some(id), _) => Ok(Some(id)),
            (None, Family::Sdk) if of_sdk.is_some() => Ok(of_sdk),
            (None, _) => Ok(self.text_or_file("ARM_CLIENT_ID")?.or(of_sdk)),
        }
    }

    /// A variable, or else the file that its twin names.
    fn text_or_file(&self, name: &str) -> Result<Option<String>> {
        if let Some(text) = (self.env)(&[name]) {
            return Ok(Some(text));
        }
        let twin = format!("{name}_FILE_PATH");
        (self.env)(&[&twin]).map(|path| read(&path, &twin)).transpose()
    }

    fn flag(&self, setting: Option<bool>, name: &str) -> Result<Option<bool>> {
        let text = (self.env)(&[name]).filter(|_| setting.is_none());
        match text.map(|text| text.to_lowercase()).as_deref() {
            None => Ok(setting),
            Some("true" | "t" | "1") => Ok(Some(true)),
            Some("false" | "f" | "0") => Ok(Some(false)),
            Some(_) => Err(Error::refused(format!("{name} must be true or false"))),
        }
    }
}

/// The path is not repeated: it may be the secret itself, by mistake.
fn read(path: &str, origin: &str) -> Result<String> {
    let below_home = path.strip_prefix("~/").zip(std::env::home_dir());
    let path = below_home.map_or(PathBuf::from(path), |(below, home)| home.join(below));
    let text = std::fs::read_to_string(path)
        .map_err(|error| Error::refused(format!("the file of {origin} cannot be read: {}", error.kind())))?;
    // Windows editors start a file with a byte order mark.
    match text.trim_start_matches('\u{feff}').trim() {
        "" => Err(Error::refused(format!("the file of {origin} is empty"))),
        text => Ok(text.into()),
    }
}

#[cfg(test)]
mod tests {
    use super::{AzureSettings, Method, Variables, choose};

    fn only(set: &[&str], asked: &[&str]) -> Option<String> {
        asked.iter().any(|name| set.contains(name)).then(|| "true".into())
    }

    // A running plugin would dial the machine's metadata address if one of these broke, so they are tested here.

    #[test]
    fn managed_identity_is_not_chosen_unasked() {
        let chosen = choose(&AzureSettings::default(), |asked| only(&["ARM_CLIENT_ID", "ARM_TENANT_ID"], asked));
        assert!(matches!(chosen, Ok(Method::Cli { .. })));
    }

    #[test]
    fn an_identity_service_that_the_library_would_pass_over_is_refused() {
        let cases: [(Variables, &str); 2] = [
            (|asked| only(&["ARM_USE_MSI", "IDENTITY_ENDPOINT"], asked), "IDENTITY_HEADER"),
            (|asked| only(&["ARM_USE_MSI", "ARM_MSI_ENDPOINT"], asked), "ARM_MSI_ENDPOINT"),
        ];
        for (variables, words) in cases {
            assert!(choose(&AzureSettings::default(), variables).is_err_and(|error| error.message.contains(words)));
        }
    }
}
