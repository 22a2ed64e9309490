//! Where one of Azure's clouds has its Resource Manager and its sign-in service.

use nodegroup_group::{Error, Result};
use nodegroup_http::{Endpoint, Http, Request, Url, env};
use serde::Deserialize;

use super::{
    settings::{AzureSettings, given},
    transport,
};

pub struct Endpoints {
    pub resource_manager: Endpoint,
    /// What a token for the Resource Manager is asked for.
    pub scope: String,
    pub authority: Url,
}

/// A cloud as its metadata host describes it.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Description {
    resource_manager: String,
    authentication: Authentication,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Authentication {
    login_endpoint: String,
}

pub async fn find(settings: &AzureSettings, http: &Http) -> Result<Endpoints> {
    // The variables may describe another cloud than the one that a setting has chosen.
    let is_chosen = given(&settings.environment).or(given(&settings.metadata_host)).is_some();
    let value = |setting, names: &[&str]| given(setting).or_else(|| env(names).filter(|_| !is_chosen));
    let cloud = match value(&settings.metadata_host, &["ARM_METADATA_HOSTNAME", "ARM_METADATA_HOST"]) {
        Some(host) => {
            describe(&host, http).await.map_err(|error| error.during("azure.metadataHost or ARM_METADATA_HOSTNAME"))?
        }
        None => named(value(&settings.environment, &["ARM_ENVIRONMENT", "AZURE_ENVIRONMENT"]).as_deref())?,
    };
    let manager = value(&settings.resource_manager_endpoint, &["ARM_RESOURCE_MANAGER_ENDPOINT"]);
    let authority = value(&settings.authority_host, &["AZURE_AUTHORITY_HOST"]);
    Ok(Endpoints {
        resource_manager: Endpoint::parse(manager.as_ref().unwrap_or(&cloud.resource_manager))
            .map_err(|error| error.during("azure.resourceManagerEndpoint or ARM_RESOURCE_MANAGER_ENDPOINT"))?,
        // Entra ID knows the Resource Manager by the cloud's own URL, wherever it is reached.
        scope: format!("{}/.default", cloud.resource_manager.trim_end_matches('/')),
        authority: https(authority.as_ref().unwrap_or(&cloud.authentication.login_endpoint), &[], &[])
            .map_err(|error| error.during("azure.authorityHost or AZURE_AUTHORITY_HOST"))?,
    })
}

/// Takes Terraform's names of the clouds, and those of `az` and the SDKs, such as AzureChinaCloud.
fn named(name: Option<&str>) -> Result<Description> {
    let name = name.unwrap_or("public").to_lowercase();
    let (manager, login) = match name.trim_start_matches("azure").trim_end_matches("cloud") {
        "" | "public" | "global" => ("management.azure.com", "login.microsoftonline.com"),
        "usgovernment" => ("management.usgovcloudapi.net", "login.microsoftonline.us"),
        "china" => ("management.chinacloudapi.cn", "login.chinacloudapi.cn"),
        _ => {
            return Err(Error::refused(
                "azure.environment or ARM_ENVIRONMENT must be public, usgovernment or china; \
                 for another cloud, set azure.metadataHost or ARM_METADATA_HOSTNAME",
            ));
        }
    };
    Ok(Description {
        resource_manager: format!("https://{manager}"),
        authentication: Authentication { login_endpoint: format!("https://{login}") },
    })
}

async fn describe(host: &str, http: &Http) -> Result<Description> {
    let request = Request::get(https(host, &["metadata", "endpoints"], &[("api-version", "2022-09-01")])?);
    let described = transport::retried(|| async { transport::send(http, &request).await?.json() }).await;
    described.map_err(|error| Error::refused(error.message))
}

/// Credentials go to the authority, and the metadata host says who that is, so neither may be plain HTTP.
fn https(base: &str, path: &[&str], query: &[(&str, &str)]) -> Result<Url> {
    let url = Endpoint::parse(base)?.url(path, query)?;
    if url.scheme() != "https" {
        return Err(Error::refused("the URL must start with https://"));
    }
    Ok(url)
}

#[cfg(test)]
mod tests {
    use super::named;

    #[test]
    fn each_cloud_is_found_by_every_tools_name() {
        for (names, login) in [
            (["public", "AzureCloud", "AzurePublicCloud"], "https://login.microsoftonline.com"),
            (["usgovernment", "AzureUSGovernment", "AzureUSGovernmentCloud"], "https://login.microsoftonline.us"),
            (["china", "China", "AzureChinaCloud"], "https://login.chinacloudapi.cn"),
        ] {
            assert_eq!(names.map(|name| named(Some(name)).unwrap().authentication.login_endpoint), [login; 3]);
        }
    }
}
