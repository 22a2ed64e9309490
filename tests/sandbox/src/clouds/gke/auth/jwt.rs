//! The tokens that a service account signs with its own key.

use std::collections::BTreeMap;

use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD};
use ring::signature::{RSA_PKCS1_2048_8192_SHA256, UnparsedPublicKey};
use serde::Deserialize;

use crate::engine::now;

const CLOCK_SKEW: f64 = 300.0;
const LONGEST_LIFE: f64 = 3600.0;

#[derive(Deserialize)]
pub struct Claims {
    pub iss: String,
    pub scope: Option<String>,
    pub aud: Option<String>,
    iat: f64,
    exp: f64,
}

/// Checks an RS256 token against its issuer's public key, which is PKCS #1 in DER.
pub fn verify(token: &str, keys: &BTreeMap<String, Vec<u8>>) -> Result<Claims, &'static str> {
    let decode = |part: &str| BASE64_URL_SAFE_NO_PAD.decode(part.trim_end_matches('=')).ok();
    let parts = || {
        let (signed, signature) = token.rsplit_once('.')?;
        let claims: Claims = serde_json::from_slice(&decode(signed.split_once('.')?.1)?).ok()?;
        Some((signed, decode(signature)?, claims))
    };
    let (signed, signature, claims) = parts().ok_or("Invalid JWT.")?;
    let key = keys.get(&claims.iss).ok_or("Invalid grant: account not found")?;
    UnparsedPublicKey::new(&RSA_PKCS1_2048_8192_SHA256, key)
        .verify(signed.as_bytes(), &signature)
        .map_err(|_| "Invalid JWT Signature.")?;
    if claims.exp < now() || claims.iat > now() + CLOCK_SKEW || claims.exp - claims.iat > LONGEST_LIFE + CLOCK_SKEW {
        return Err("Invalid JWT: Token must be a short-lived token (60 minutes) and in a reasonable timeframe.");
    }
    Ok(claims)
}
