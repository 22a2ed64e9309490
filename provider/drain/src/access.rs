//! Reaching a Kubernetes API, with credentials that are fetched again when they run out.

use std::{sync::Arc, time::Duration};

use futures::future::BoxFuture;
use kube::{
    Client, Config,
    config::{ExecInteractiveMode, KubeConfigOptions, Kubeconfig},
};
use serde_json::json;
use tokio::{sync::Mutex, time::Instant};

use crate::Result;

const CONNECT_TIMEOUT: Duration = Duration::from_secs(5);
const REQUEST_TIMEOUT: Duration = Duration::from_secs(30);
/// How long the API server may turn away even new credentials. Its authenticator can fail for a moment.
const LOCKOUT: Duration = Duration::from_secs(20);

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

/// The parser's own error would quote the text, and so the credentials in it.
fn parse(text: &str) -> Result<Kubeconfig> {
    Kubeconfig::from_yaml(text).map_err(|_| "the kubeconfig is not valid; give its text, not its path".into())
}

impl Credentials {
    /// The tokens that are written in a kubeconfig, so that they can be kept out of messages.
    pub fn written_tokens(&self) -> Vec<String> {
        let Self::Kubeconfig(text) = self else { return Vec::new() };
        let config = parse(text).ok().and_then(|config| serde_json::to_value(config).ok()).unwrap_or_default();
        let users = config["users"].as_array().into_iter().flatten();
        users.filter_map(|user| user["user"]["token"].as_str().map(String::from)).collect()
    }
}

impl Access {
    /// Takes only the server, its authority and a token from a kubeconfig that a cloud sent, so that it cannot run a command.
    pub fn from_kubeconfig(text: &str) -> Result<Self> {
        let config = serde_json::to_value(parse(text)?).unwrap_or_default();
        let (cluster, user) = (&config["clusters"][0]["cluster"], &config["users"][0]["user"]);
        let text = |value: &serde_json::Value| value.as_str().map(String::from);
        Ok(Self {
            endpoint: text(&cluster["server"]).ok_or("the cluster's kubeconfig names no server")?,
            authority: text(&cluster["certificate-authority-data"]),
            token: text(&user["token"]).ok_or("the cluster's kubeconfig holds no token")?,
        })
    }

    fn into_kubeconfig(self) -> Result<Kubeconfig> {
        if !self.endpoint.starts_with("https://") {
            return Err(format!("the cluster's endpoint {:?} is not an HTTPS URL", self.endpoint));
        }
        let authority = self.authority.filter(|authority| !authority.is_empty());
        let text = json!({
            "current-context": "cloud",
            "contexts": [{"name": "cloud", "context": {"cluster": "cloud", "user": "cloud"}}],
            "clusters": [{"name": "cloud", "cluster": {"server": self.endpoint, "certificate-authority-data": authority}}],
            "users": [{"name": "cloud", "user": {"token": self.token}}],
        });
        serde_json::from_value(text).map_err(|error| error.to_string())
    }
}

/// A client, and when it was made.
pub(crate) struct Connection {
    credentials: Credentials,
    client: Mutex<Option<(Client, Instant)>>,
    /// When credentials were first turned away, since they were last known to be good.
    turned_away: parking_lot::Mutex<Option<Instant>>,
}

/// A request that failed.
pub(crate) struct Refusal {
    /// The HTTP status, if the API server answered.
    pub code: Option<u16>,
    pub message: String,
    /// The reasons of the answer's causes.
    pub causes: Vec<String>,
}

impl From<String> for Refusal {
    fn from(message: String) -> Self {
        Self { code: None, message, causes: Vec::new() }
    }
}

impl From<Refusal> for String {
    fn from(refusal: Refusal) -> Self {
        refusal.message
    }
}

impl From<kube::Error> for Refusal {
    fn from(error: kube::Error) -> Self {
        let kube::Error::Api(status) = error else {
            // A credential command that fails is as good as a token that is turned away.
            return Self { code: is_about_credentials(&error).then_some(401), ..describe(&error).into() };
        };
        let causes = status.details.map(|details| details.causes).unwrap_or_default();
        let words = std::iter::once(&status.message).chain(causes.iter().map(|cause| &cause.message));
        let message = words.map(|text| text.chars().take(300).collect::<String>()).collect::<Vec<_>>().join(" ");
        Self { code: Some(status.code), message, causes: causes.into_iter().map(|cause| cause.reason).collect() }
    }
}

type AnyError = dyn std::error::Error + 'static;

fn causes(error: &AnyError) -> impl Iterator<Item = &AnyError> {
    std::iter::successors(Some(error), |error| error.source())
}

fn is_about_credentials(error: &AnyError) -> bool {
    causes(error).any(|error| error.is::<kube::client::AuthError>())
}

fn describe(error: &AnyError) -> String {
    // The error of a credential command holds its output and its environment.
    if is_about_credentials(error) {
        return "the kubeconfig's credentials could not be had; run its command by hand to see why".into();
    }
    causes(error).last().map(ToString::to_string).unwrap_or_default()
}

impl Connection {
    pub fn new(credentials: Credentials) -> Self {
        Self { credentials, client: Mutex::default(), turned_away: Default::default() }
    }

    /// The client. With `refused`, one made after that time, when the one before was turned away.
    pub async fn client(&self, refused: Option<Instant>) -> Result<Client> {
        if refused.is_some() {
            self.turned_away.lock().get_or_insert_with(Instant::now);
        }
        let mut current = self.client.lock().await;
        if let Some((client, made)) = &*current
            && refused.is_none_or(|refused| *made > refused)
        {
            return Ok(client.clone());
        }
        let kubeconfig = match &self.credentials {
            Credentials::Cloud(fetch) => fetch().await?.into_kubeconfig()?,
            Credentials::Kubeconfig(text) => parse(text)?,
        };
        let config = Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let mut config = config.map_err(|error| format!("the cluster's address or certificate: {error}"))?;
        config.connect_timeout = Some(CONNECT_TIMEOUT);
        // The library would retry an eviction that a budget refuses, for minutes.
        config.default_retry = false;
        if let Some(command) = &mut config.auth_info.exec {
            command.interactive_mode = Some(ExecInteractiveMode::Never);
        }
        // A credential command blocks while the client is built.
        let built =
            tokio::task::spawn_blocking(|| Client::try_from(config)).await.map_err(|error| error.to_string())?;
        let client = built.map_err(|error| describe(&error))?;
        *current = Some((client.clone(), Instant::now()));
        Ok(client)
    }

    /// Makes one request, and once more with new credentials if the old ones have run out.
    pub async fn request<T, F>(&self, request: impl Fn(Client) -> F) -> std::result::Result<T, Refusal>
    where
        F: Future<Output = kube::Result<T>>,
    {
        let attempt = async |client| {
            let server = format!("no answer within {} s", REQUEST_TIMEOUT.as_secs());
            Ok(tokio::time::timeout(REQUEST_TIMEOUT, request(client)).await.map_err(|_| server)??)
        };
        let sent = Instant::now();
        let answer = match attempt(self.client(None).await?).await {
            Err(refusal @ Refusal { code: Some(401), .. }) => {
                attempt(self.client(Some(sent)).await.map_err(|message| Refusal { message, ..refusal })?).await
            }
            other => other,
        };
        if answer.as_ref().err().is_none_or(|refusal| refusal.code.is_some_and(|code| code != 401)) {
            self.note_let_in();
        }
        answer
    }

    pub fn note_let_in(&self) {
        *self.turned_away.lock() = None;
    }

    /// Fails once the credentials have run out for good, since no wait would mend that.
    pub async fn check_access(&self) -> Result<()> {
        if self.turned_away.lock().is_none_or(|since| since.elapsed() < LOCKOUT) {
            return Ok(());
        }
        let answer = self.request(|client| async move { client.apiserver_version().await }).await;
        if let Err(Refusal { code: Some(401), message, .. }) = answer {
            return Err(format!(
                "the credentials for Kubernetes have expired, and could not be renewed ({message}). Renew them"
            ));
        }
        // An outage says nothing of the credentials, so their time starts anew.
        self.note_let_in();
        Ok(())
    }
}
