//! Users' tokens: signed JWTs, each with a row in the database so that it can be revoked.

mod keys;
mod session;

use std::sync::Arc;

use anyhow::{Result, ensure};
use jiff::Timestamp;
use jsonwebtoken::{Algorithm, DecodingKey, EncodingKey, Header, Validation};
use pantheon_protocol::Failure;
use pantheon_store::{NewToken, Store, Token, TokenState};
use serde::{Deserialize, Serialize};

pub use self::keys::{SigningKey, SigningKeys};
pub use self::session::SESSION_TERM;

const ISSUER: &str = "pantheon";
const LONGEST_USER_NAME: usize = 100;

#[derive(Clone)]
pub struct Tokens {
    store: Store,
    keys: Arc<SigningKeys>,
}

#[derive(Serialize, Deserialize)]
struct Claims {
    iss: String,
    sub: String,
    jti: String,
    /// For whoever holds the token. The engine goes by the row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    exp: Option<i64>,
}

impl Claims {
    fn sign(&self, key: &SigningKey) -> Result<String> {
        Ok(jsonwebtoken::encode(
            &Header::new(Algorithm::HS256),
            self,
            &EncodingKey::from_secret(key.bytes())?,
        )?)
    }
}

impl Tokens {
    pub fn new(store: Store, keys: SigningKeys) -> Self {
        Self { store, keys: Arc::new(keys) }
    }

    pub fn keys(&self) -> &SigningKeys {
        &self.keys
    }

    pub async fn create(&self, user: &str, admin: bool, expires: Option<Timestamp>) -> Result<String> {
        check_user_name(user)?;
        let key = self.keys.current()?;
        let claims = Claims {
            iss: ISSUER.to_owned(),
            sub: user.to_owned(),
            jti: self.store.add_token(NewToken { owner: user, admin, expires, key_id: &key.id() }).await?,
            exp: expires.map(Timestamp::as_second),
        };
        claims.sign(&key)
    }

    /// The row of a token that one of the keys has signed, whatever its state.
    pub async fn verify(&self, token: &str) -> Result<Option<Token>, Failure> {
        let Some((_, Claims { sub, jti, .. })) = self.signed(token, ISSUER)? else { return Ok(None) };
        Ok(self.store.token(&jti, &sub).await?)
    }

    /// The accepted key that has signed a JWT, and what the JWT says.
    fn signed(&self, text: &str, issuer: &str) -> Result<Option<(SigningKey, Claims)>, Failure> {
        let mut validation = Validation::new(Algorithm::HS256);
        validation.set_required_spec_claims(&["iss", "sub"]);
        validation.set_issuer(&[issuer]);
        validation.validate_exp = false;
        Ok(self.keys.accepted().map_err(Failure::internal)?.into_iter().find_map(|key| {
            let decoded =
                jsonwebtoken::decode(text, &DecodingKey::from_secret(key.bytes()).ok()?, &validation).ok()?;
            Some((key, decoded.claims))
        }))
    }

    /// The row that a token names. It proves nothing of whoever holds the token.
    pub async fn claimed_row(&self, token: &str) -> Result<Option<Token>, Failure> {
        match jsonwebtoken::dangerous::insecure_decode_claims::<Claims>(token) {
            Ok(Claims { sub, jti, .. }) => Ok(self.store.token(&jti, &sub).await?),
            Err(_) => Ok(None),
        }
    }
}

/// `keys` are the ids of the accepted keys, the current one first.
pub fn describe_state(token: &Token, keys: &[String]) -> &'static str {
    match (token.state, keys.iter().position(|key| Some(key) == token.key_id.as_ref())) {
        (TokenState::Revoked, _) => "revoked",
        (TokenState::Expired, _) => "expired",
        (TokenState::Valid, Some(0)) => "valid",
        (TokenState::Valid, Some(_)) => "valid, previous key",
        (TokenState::Valid, None) => "key retired",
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
