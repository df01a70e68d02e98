//! Users' tokens: signed JWTs, each with a row in the database so that it can be revoked.

use std::sync::Arc;

use anyhow::{Result, ensure};
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::{Store, TokenState};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

const ISSUER: &str = "pantheon";
const LONGEST_USER_NAME: usize = 100;

#[derive(Clone)]
pub struct Tokens {
    store: Store,
    keys: Arc<(EncodingKey, DecodingKey)>,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    sub: String,
    jti: String,
}

/// What a token turned out to be.
pub enum Verdict {
    User(String),
    Revoked,
    Invalid,
}

impl Tokens {
    pub fn new(store: Store, key: &SecretString) -> Result<Self> {
        let key = key.expose_secret().as_bytes();
        Ok(Self { store, keys: Arc::new((EncodingKey::from_secret(key)?, DecodingKey::from_secret(key)?)) })
    }

    pub async fn create(&self, user: &str, admin: bool) -> Result<String> {
        check_user_name(user)?;
        let claims = Claims {
            iss: ISSUER.to_owned(),
            sub: user.to_owned(),
            jti: self.store.add_token(user, admin).await?,
        };
        Ok(jsonwebtoken::encode(&Header::new(Algorithm::HS256), &claims, &self.keys.0)?)
    }

    pub async fn judge(&self, token: &str) -> Result<Verdict, Failure> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_required_spec_claims(&["iss", "sub"]);
        validation.set_issuer(&[ISSUER]);
        let Ok(decoded) = jsonwebtoken::decode::<Claims>(token, &self.keys.1, &validation) else {
            return Ok(Verdict::Invalid);
        };
        let Claims { sub, jti, .. } = decoded.claims;
        Ok(match self.store.token_state(&jti, &sub).await? {
            TokenState::Valid => Verdict::User(sub),
            TokenState::Revoked => Verdict::Revoked,
            TokenState::Unknown => Verdict::Invalid,
        })
    }
}

/// The name goes into commit trailers and logs.
pub fn check_user_name(user: &str) -> Result<()> {
    let is_allowed = |character: char| character.is_alphanumeric() || "._-@+".contains(character);
    ensure!(
        user.starts_with(char::is_alphanumeric)
            && user.chars().all(is_allowed)
            && user.len() <= LONGEST_USER_NAME,
        "{user:?} cannot be a user's name. Use letters, digits and . _ - @ +, up to {LONGEST_USER_NAME} bytes."
    );
    Ok(())
}

pub fn unauthorized(detail: &str) -> Failure {
    Failure::new(ErrorCode::Unauthorized, detail)
        .hint("An admin makes one with `pantheon-engine token create USER`. Put it in PANTHEON_TOKEN.")
}
