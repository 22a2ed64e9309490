//! STS, and the credentials that the sandbox knows. Any well-formed role can be assumed.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::{
    error::{Error, Result},
    iam::parse_role_arn,
    query::{Parameters, iso_time},
    random_hex,
};
use crate::{engine::now, syntax::matches_pattern};

#[derive(Clone)]
pub struct Credentials {
    pub account: String,
    pub arn: String,
    pub secret_key: String,
    pub session_token: Option<String>,
    pub expires_at: Option<f64>,
}

impl Credentials {
    pub fn of_user(account: &str, secret_key: &str) -> Self {
        Self {
            account: account.to_owned(),
            arn: format!("arn:aws:iam::{account}:user/sandbox"),
            secret_key: secret_key.to_owned(),
            session_token: None,
            expires_at: None,
        }
    }
}

#[derive(Default)]
pub struct Sts {
    /// By access key.
    pub credentials: BTreeMap<String, Credentials>,
    pub longest_session_seconds: Option<f64>,
}

impl Sts {
    pub fn handle(&mut self, action: &str, parameters: &Parameters, caller: &Credentials) -> Result<Value> {
        match action {
            "GetCallerIdentity" => {
                Ok(json!({"Account": caller.account, "Arn": caller.arn, "UserId": format!("AIDA{}", caller.account)}))
            }
            "AssumeRole" => self.assume_role(parameters),
            _ => Err(Error::invalid_action(action)),
        }
    }

    pub fn assume_role_with_web_identity(&mut self, parameters: &Parameters) -> Result<Value> {
        parameters.required("WebIdentityToken")?;
        self.assume_role(parameters)
    }

    fn assume_role(&mut self, parameters: &Parameters) -> Result<Value> {
        let role_arn = parameters.required("RoleArn")?;
        let (account, role) = parse_role_arn(role_arn).ok_or(Error::validation(format!("{role_arn} is invalid")))?;
        let session = parameters.required("RoleSessionName")?;
        if !matches_pattern!(r"^[\w+=,.@-]{2,64}$", session) {
            return Err(Error::validation(r"Value at 'roleSessionName' must match the pattern [\w+=,.@-]{2,64}"));
        }
        let seconds = parameters.get("DurationSeconds").map_or(Some(3600.0), |text| text.parse::<f64>().ok());
        let seconds = seconds
            .filter(|seconds| (900.0..=43200.0).contains(seconds))
            .ok_or(Error::validation("Value at 'durationSeconds' must be between 900 and 43200"))?;
        let expires_at = now() + seconds.min(self.longest_session_seconds.unwrap_or(seconds));

        let access_key = format!("ASIA{}", random_hex(16).to_uppercase());
        let credentials = Credentials {
            account: account.to_owned(),
            arn: format!("arn:aws:sts::{account}:assumed-role/{role}/{session}"),
            secret_key: format!("sandbox-secret-{}", random_hex(24)),
            session_token: Some(format!("sandbox-session/{}+=", random_hex(40))),
            expires_at: Some(expires_at),
        };
        let result = json!({
            "AssumedRoleUser": {"Arn": credentials.arn, "AssumedRoleId": format!("AROA{account}:{session}")},
            "Credentials": {
                "AccessKeyId": access_key,
                "SecretAccessKey": credentials.secret_key,
                "SessionToken": credentials.session_token,
                "Expiration": iso_time(expires_at),
            },
        });
        self.credentials.insert(access_key, credentials);
        Ok(result)
    }
}
