//! A browser's session on the admin page. It stands for a token, and is of no use as one.
//!
//! It is signed with the token's own key and names the token's row. So any replica can check it, and whatever
//! ends the token ends the session.

use jiff::{SignedDuration, Timestamp};
use pantheon_protocol::Failure;
use pantheon_store::{Token, TokenState};

use super::{Claims, ISSUER, Tokens};

pub const SESSION_TERM: SignedDuration = SignedDuration::from_hours(8);
const SESSION_ISSUER: &str = "pantheon-admin";

impl Tokens {
    /// `None` unless an accepted key has signed the token.
    pub fn open_session(&self, token: &str, now: Timestamp) -> Result<Option<String>, Failure> {
        let Some((key, claims)) = self.signed(token, ISSUER)? else { return Ok(None) };
        let exp = Some(now.as_second() + SESSION_TERM.as_secs());
        Claims { iss: SESSION_ISSUER.to_owned(), exp, ..claims }
            .sign(&key)
            .map(Some)
            .map_err(Failure::internal)
    }

    /// The admin's token that the session stands for, while both last.
    pub async fn session(&self, session: &str) -> Result<Option<Token>, Failure> {
        let claims = self.signed(session, SESSION_ISSUER)?.map(|(_, claims)| claims);
        let Some(Claims { sub, jti, .. }) = claims.filter(|it| it.exp > Some(Timestamp::now().as_second()))
        else {
            return Ok(None);
        };
        Ok(self
            .store
            .token(&jti, &sub)
            .await?
            .filter(|token| token.admin && token.state == TokenState::Valid))
    }
}

#[cfg(test)]
mod tests {
    use pantheon_store::{AuditKey, Store};

    use super::*;
    use crate::tokens::SigningKeys;

    #[tokio::test]
    async fn a_session_is_no_token_and_ends_with_its_term_or_its_tokens_key() {
        let folder = tempfile::tempdir().unwrap();
        let url = Store::sqlite_url(&folder.path().join("db")).unwrap();
        let store = Store::open(&url, AuditKey::from_secret("key")).await.unwrap();
        let tokens = Tokens::new(store, SigningKeys::InFolder(folder.path().to_owned()));
        let open = |token: &str, now| tokens.open_session(token, now).unwrap().unwrap();
        let owner = async |session: &str| tokens.session(session).await.unwrap().map(|token| token.owner);

        let (admin, now) = (tokens.create("root", true, None).await.unwrap(), Timestamp::now());
        tokens.keys().rotate().unwrap();
        let session = open(&admin, now);
        assert_eq!(owner(&session).await.as_deref(), Some("root"));
        assert!(tokens.verify(&session).await.unwrap().is_none());
        assert!(tokens.open_session(&session, now).unwrap().is_none());
        assert_eq!(owner(&admin).await, None);
        assert_eq!(owner(&open(&admin, now - SESSION_TERM)).await, None);
        assert_eq!(owner(&open(&tokens.create("ann", false, None).await.unwrap(), now)).await, None);
        tokens.keys().retire().unwrap();
        assert_eq!(owner(&session).await, None);
    }
}
