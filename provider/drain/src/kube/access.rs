//! The credentials for a Kubernetes API.

use std::sync::Arc;

use futures::future::BoxFuture;
use kube::config::{AuthInfo, Kubeconfig};
use serde_json::json;

use crate::{Error, Result};

/// What a cloud hands out for its cluster.
#[derive(Clone)]
pub struct Access {
    /// The API server's HTTPS URL.
    pub endpoint: String,
    /// Its certificate authority as base64 of PEM. `None` if the system's authorities vouch for it.
    pub authority: Option<String>,
    /// A bearer token.
    pub token: String,
}

/// Where credentials come from.
#[derive(Clone)]
pub enum Credentials {
    /// From the cloud, each time that the last ones are refused.
    Cloud(Arc<dyn Fn() -> BoxFuture<'static, Result<Access>> + Send + Sync>),
    /// From the text of the user's kubeconfig.
    Kubeconfig(String),
}

fn parse(text: &str) -> Result<Kubeconfig> {
    Kubeconfig::from_yaml(text)
        .map_err(|_| Error::Config("the kubeconfig is not valid; give its text, not its path".into()))
}

/// A user's token, or the one in its `tokenFile`, without the line end that files and YAML blocks leave on it.
pub(super) fn token_of(user: &AuthInfo) -> Result<Option<String>> {
    let written = serde_json::to_value(user).unwrap_or_default();
    let text = match (written["token"].as_str(), &user.token_file) {
        (Some(token), _) => token.to_owned(),
        // The path is not repeated: it may be the token, by mistake.
        (None, Some(path)) => std::fs::read_to_string(path).map_err(|error| {
            Error::Credentials(format!("the kubeconfig's tokenFile cannot be read: {}", error.kind()))
        })?,
        (None, None) => return Ok(None),
    };
    if text.trim().contains(char::is_control) {
        return Err(not_one_line());
    }
    Ok(Some(text.trim().into()))
}

pub(super) fn not_one_line() -> Error {
    Error::Config("the kubeconfig's token is not one line of text".into())
}

impl Credentials {
    /// The tokens in a kubeconfig and its token files, so that they can be kept out of messages.
    pub fn written_tokens(&self) -> Vec<String> {
        let Self::Kubeconfig(text) = self else { return Vec::new() };
        let users = parse(text).unwrap_or_default().auth_infos;
        users.iter().filter_map(|user| token_of(user.auth_info.as_ref()?).ok().flatten()).collect()
    }

    pub(super) async fn kubeconfig(&self) -> Result<Kubeconfig> {
        match self {
            Self::Cloud(fetch) => fetch().await?.into_kubeconfig(),
            Self::Kubeconfig(text) => parse(text),
        }
    }
}

impl Access {
    /// Takes only the server and its authority from a kubeconfig that a cloud sent, so that it cannot run a command.
    pub fn from_kubeconfig(text: &str, token: String) -> Result<Self> {
        let cluster = parse(text)?.clusters.into_iter().next().and_then(|named| named.cluster).unwrap_or_default();
        let endpoint = cluster.server.ok_or_else(|| Error::Config("the cluster's kubeconfig has no server".into()))?;
        Ok(Self { endpoint, authority: cluster.certificate_authority_data, token })
    }

    /// The token that is written in a kubeconfig that a cloud sent. No file that it names is read.
    pub fn token_in(text: &str) -> Result<Option<String>> {
        let user = parse(text)?.auth_infos.into_iter().next().and_then(|named| named.auth_info).unwrap_or_default();
        Ok(token_of(&AuthInfo { token_file: None, ..user })?.filter(|token| !token.is_empty()))
    }

    fn into_kubeconfig(self) -> Result<Kubeconfig> {
        if !self.endpoint.starts_with("https://") {
            return Err(Error::Config(format!("the cluster's endpoint {:?} is not an HTTPS URL", self.endpoint)));
        }
        let authority = self.authority.filter(|authority| !authority.is_empty());
        let config = json!({
            "current-context": "cloud",
            "contexts": [{"name": "cloud", "context": {"cluster": "cloud", "user": "cloud"}}],
            "clusters": [{"name": "cloud", "cluster": {"server": self.endpoint, "certificate-authority-data": authority}}],
            "users": [{"name": "cloud", "user": {"token": self.token}}],
        });
        parse(&config.to_string())
    }
}
