//! Users with their grants, budgets and tokens.

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Redirect};
use axum::{Extension, Form};
use pantheon_protocol::{ErrorCode, Failure};
use pantheon_store::{Token, TokenState};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Site;
use super::page::{PageResult, show};
use crate::tokens::{SigningKey, describe_state};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct View {
    /// Also list the tokens that are revoked or expired.
    all: bool,
    /// The id of a token that has just been revoked.
    revoked: String,
}

#[derive(Deserialize)]
pub struct Revocation {
    id: String,
}

pub async fn list(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Query(view): Query<View>,
) -> PageResult {
    let keys: Vec<_> =
        site.tokens.keys().accepted().map_err(Failure::internal)?.iter().map(SigningKey::id).collect();
    let describe = |token: &Token| {
        json!({
            "id": token.id, "owner": token.owner, "admin": token.admin, "is_own": token.id == admin.id,
            "created": token.created.to_string(), "expires": token.expires.map(|time| time.to_string()),
            "state": describe_state(token, &keys), "is_revocable": token.state == TokenState::Valid,
        })
    };
    let tokens = site.store().tokens().await?;
    let shown = tokens.iter().filter(|token| view.all || token.state == TokenState::Valid);
    let shown: Vec<_> = shown.map(describe).collect();
    let revoked = tokens.iter().find(|token| token.id == view.revoked && token.state == TokenState::Revoked);
    let mut users = Vec::new();
    for name in site.store().users().await? {
        users.push(user(&site, &name).await?);
    }
    let values = json!({
        "users": users, "all": view.all, "ended": tokens.len() - shown.len(), "tokens": shown,
        "revoked": revoked.map(describe),
    });
    show("users.html", &admin, &values)
}

async fn user(site: &Site, name: &str) -> Result<Value, Failure> {
    let profile = site.store().profile(name).await?;
    let usage = site.engine.gateway().usage(Some(name), None).await?.pop();
    Ok(json!({
        "name": name, "full_name": profile.full_name, "email": profile.email, "usage": usage,
        "repos": profile.repos, "commands": profile.commands,
        "force_push": profile.may_force_push, "default_branch": profile.may_push_default_branch,
    }))
}

pub async fn revoke(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Form(Revocation { id }): Form<Revocation>,
) -> PageResult {
    let token = site.store().tokens().await?.into_iter().find(|token| token.id == id);
    let token = token.ok_or_else(|| Failure::new(ErrorCode::NotFound, "There is no token with that id."))?;
    site.store().revoke_tokens_as(Some(&admin.owner), &token.owner, Some(&token.id)).await?;
    Ok(Redirect::to(&format!("/users?revoked={}", token.id)).into_response())
}
