//! Access tokens: who holds one, and until when.

mod grants;
mod jwt;

use std::collections::BTreeMap;

use uuid::Uuid;

use super::error::{Error, Result};
use crate::{engine::now, wire::Request};

const SEEDED_TOKEN: &str = "ya29.sandbox-token";
const USER: &str = "user@example.com";

#[derive(Clone)]
pub struct Holder {
    pub principal: String,
    expires_at: f64,
    /// Absent: every project.
    projects: Option<Vec<String>>,
}

impl Holder {
    pub fn may_use(&self, project: &str) -> bool {
        self.projects.as_ref().is_none_or(|projects| projects.iter().any(|allowed| allowed == project))
    }
}

pub struct Tokens {
    holders: BTreeMap<String, Holder>,
    /// Each service account's public key.
    pub keys: BTreeMap<String, Vec<u8>>,
    pub lifetime: f64,
}

impl Default for Tokens {
    fn default() -> Self {
        let mut tokens = Self { holders: BTreeMap::new(), keys: BTreeMap::new(), lifetime: 3600.0 };
        tokens.put(SEEDED_TOKEN.to_owned(), None, None);
        tokens
    }
}

impl Tokens {
    pub fn put(&mut self, token: String, expires_in: Option<f64>, projects: Option<Vec<String>>) {
        let expires_at = now() + expires_in.unwrap_or(f64::INFINITY);
        self.holders.insert(token, Holder { principal: USER.to_owned(), expires_at, projects });
    }

    fn issue(&mut self, principal: &str, seconds: f64) -> String {
        let token = format!("ya29.{}", Uuid::new_v4().simple());
        let holder = Holder { principal: principal.to_owned(), expires_at: now() + seconds, projects: None };
        self.holders.insert(token.clone(), holder);
        token
    }

    /// Google's APIs also take a service account's own signed token, if it names a scope or an audience.
    pub fn holder(&self, token: &str) -> Option<Holder> {
        self.holders.get(token).cloned().or_else(|| {
            let claims = jwt::verify(token, &self.keys).ok()?;
            let holder = Holder { principal: claims.iss, expires_at: f64::INFINITY, projects: None };
            (claims.scope.is_some() != claims.aud.is_some()).then_some(holder)
        })
    }

    /// A cluster takes only a token that Google issued, and not one that a service account signed for itself.
    pub fn access_token_holder(&self, token: &str) -> Option<&Holder> {
        self.holders.get(token).filter(|holder| now() < holder.expires_at)
    }

    pub fn authenticate(&self, request: &Request) -> Result<Holder> {
        let header = request.header("authorization").ok_or_else(|| {
            Error::new(401, "UNAUTHENTICATED", "required", "Request is missing required authentication credential.")
        })?;
        let holder = header.strip_prefix("Bearer ").and_then(|token| self.holder(token));
        holder.filter(|holder| now() < holder.expires_at).ok_or_else(Error::bad_credentials)
    }
}
