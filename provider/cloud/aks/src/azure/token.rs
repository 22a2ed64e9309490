//! Keeps a token for all who need it, and gets the next one in time.

use std::time::{Duration, SystemTime};

use nodegroup_group::{Error, ErrorKind, Fresh, Result, Shared};
use tokio::sync::Mutex;

/// Under five minutes, since until then `az` and a managed identity only repeat the token that they have.
const EXPIRY_MARGIN: Duration = Duration::from_secs(120);

#[derive(Clone)]
pub struct Token {
    pub secret: String,
    pub expires: SystemTime,
}

impl Token {
    pub(super) fn ends_soon(&self) -> bool {
        self.expires < SystemTime::now() + EXPIRY_MARGIN
    }
}

#[derive(Default)]
pub struct Cache {
    answers: Shared<(), Token>,
    last_granted: Mutex<Option<Token>>,
}

impl Cache {
    /// The token, for which `sign_in` runs unless a `fresh` enough one is there or on its way.
    pub async fn get(&self, fresh: Fresh, sign_in: impl Future<Output = Result<Token>>) -> Result<Token> {
        let fetch = async {
            let granted = sign_in.await;
            let mut last = self.last_granted.lock().await;
            match (granted, last.as_ref()) {
                (Ok(token), _) => Ok(last.insert(token).clone()),
                // An OIDC token expires long before the access that it bought.
                (Err(_), Some(token)) if token.expires > SystemTime::now() => Ok(token.clone()),
                (Err(error), Some(_)) => Err(error.during("renewing the Azure access token")),
                (Err(error), None) if error.kind == ErrorKind::Throttled => Err(error),
                // What has never worked is not worth waiting for.
                (Err(error), None) => Err(Error::refused(error.message).during("no usable Azure credentials")),
            }
        };
        Ok(self.answers.get((), fresh, fetch).await?.as_ref().clone())
    }

    /// Stops falling back on the last token, which a server has refused.
    pub async fn expire(&self) {
        if let Some(token) = &mut *self.last_granted.lock().await {
            token.expires = SystemTime::UNIX_EPOCH;
        }
    }
}
