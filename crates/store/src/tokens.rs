//! Which tokens exist. A token's own text is never stored.

use jiff::Timestamp;
use pantheon_audit::Event;

use crate::db::{Row, sql};
use crate::{Result, Store, new_id, now};

pub struct NewToken<'a> {
    pub owner: &'a str,
    pub admin: bool,
    pub expires: Option<Timestamp>,
    /// Names the key that signs it.
    pub key_id: &'a str,
}

#[derive(Clone, Debug)]
pub struct Token {
    pub id: String,
    pub owner: String,
    pub admin: bool,
    pub created: Timestamp,
    pub expires: Option<Timestamp>,
    pub key_id: Option<String>,
    pub state: TokenState,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenState {
    Valid,
    Expired,
    Revoked,
}

impl Store {
    /// Returns the new token's id.
    pub async fn add_token(
        &self,
        NewToken { owner, admin, expires, key_id }: NewToken<'_>,
    ) -> Result<String> {
        let id = new_id()?;
        let mut transaction = self.db.begin().await?;
        sql("INSERT INTO tokens (id, owner, admin, created_at, expires_at, key_id) VALUES ($1, $2, $3, $4, $5, $6)")
            .bind(&id)
            .bind(owner)
            .bind(i64::from(admin))
            .bind(now())
            .bind(expires.map(Timestamp::as_microsecond))
            .bind(key_id)
            .execute(&mut transaction)
            .await?;
        let expires = expires.map(|time| format!("{time:.0}"));
        let created = Event::TokenCreated { token: &id, admin, expires: expires.as_deref() };
        self.audit_in(&mut transaction, Some(owner), &created).await?;
        transaction.commit().await?;
        Ok(id)
    }

    pub async fn token(&self, id: &str, owner: &str) -> Result<Option<Token>> {
        let select = sql("SELECT * FROM tokens WHERE id = $1 AND owner = $2").bind(id).bind(owner);
        select.optional(self.db.quick()).await?.as_ref().map(read_token).transpose()
    }

    /// Every token that was ever made, by owner and age.
    pub async fn tokens(&self) -> Result<Vec<Token>> {
        let rows: Vec<Row> = sql("SELECT * FROM tokens ORDER BY owner, created_at").all(&self.db).await?;
        rows.iter().map(read_token).collect()
    }

    /// Revokes one of a user's tokens, or with no id, all.
    pub async fn revoke_tokens(&self, owner: &str, id: Option<&str>) -> Result<()> {
        self.revoke_tokens_as(None, owner, id).await
    }

    /// The same, with the name of the admin who does it.
    pub async fn revoke_tokens_as(&self, by: Option<&str>, owner: &str, id: Option<&str>) -> Result<()> {
        let mut transaction = self.db.begin().await?;
        let update = sql(
            "UPDATE tokens SET revoked_at = $1 WHERE owner = $2 AND id = COALESCE($3, id) AND revoked_at IS NULL RETURNING id",
        );
        let revoked: Vec<String> = update.bind(now()).bind(owner).bind(id).all(&mut transaction).await?;
        for token in &revoked {
            self.audit_in(&mut transaction, Some(owner), &Event::TokenRevoked { token, by }).await?;
        }
        transaction.commit().await
    }
}

fn read_token(row: &Row) -> Result<Token> {
    let time = |column| {
        let microseconds: Option<i64> = row.get(column)?;
        Result::Ok(microseconds.map(|time| Timestamp::from_microsecond(time).unwrap_or_default()))
    };
    let expires = time("expires_at")?;
    Ok(Token {
        id: row.get("id")?,
        owner: row.get("owner")?,
        admin: row.get::<i64>("admin")? != 0,
        created: time("created_at")?.unwrap_or_default(),
        expires,
        key_id: row.get("key_id")?,
        state: match time("revoked_at")? {
            Some(_) => TokenState::Revoked,
            None if expires.is_some_and(|time| time <= Timestamp::now()) => TokenState::Expired,
            None => TokenState::Valid,
        },
    })
}
