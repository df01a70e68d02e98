//! The audit trail, newest first.

use axum::Extension;
use axum::extract::{Query, State};
use futures_util::stream;
use pantheon_protocol::Failure;
use pantheon_store::{AuditFilter, Token};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::Site;
use super::export::{BATCH, download};
use super::page::{PageResult, ROWS, cut_to_page, show};

#[derive(Default, Deserialize, Serialize)]
#[serde(default)]
pub struct Filter {
    user: String,
    event: String,
    text: String,
    before: Option<i64>,
}

#[derive(Serialize)]
struct Entry {
    number: i64,
    time: Option<Value>,
    user: Option<Value>,
    event: Option<Value>,
    fields: Map<String, Value>,
}

impl Filter {
    async fn find(&self, site: &Site, limit: u32) -> Result<Vec<Entry>, Failure> {
        let (user, event, text) = (&*self.user, self.event.trim(), self.text.trim());
        let found =
            site.store().find_in_audit(AuditFilter { user, event, text, before: self.before }, limit).await?;
        Ok(found.into_iter().map(|(number, text)| Entry::read(number, text)).collect())
    }
}

impl Entry {
    /// One that was tampered with is shown as it stands.
    fn read(number: i64, text: String) -> Self {
        let mut fields: Map<_, _> = serde_json::from_str(&text)
            .unwrap_or_else(|_| Map::from_iter([("unreadable".to_owned(), text.into())]));
        let [time, user, event, ..] =
            ["time", "user", "event", "number", "previous"].map(|name| fields.remove(name));
        Self { number, time, user, event, fields }
    }
}

pub async fn list(
    State(site): State<Site>,
    Extension(admin): Extension<Token>,
    Query(filter): Query<Filter>,
) -> PageResult {
    let mut entries = filter.find(&site, ROWS + 1).await?;
    let has_more = cut_to_page(&mut entries);
    for value in
        entries.iter_mut().flat_map(|entry| entry.fields.values_mut()).filter(|value| !value.is_string())
    {
        *value = value.to_string().into();
    }
    let users = site.store().users().await?;
    show(
        "audit.html",
        &admin,
        &json!({"entries": entries, "has_more": has_more, "filter": filter, "users": users}),
    )
}

pub async fn export(State(site): State<Site>, Query(filter): Query<Filter>) -> PageResult {
    let batches = stream::try_unfold((site, filter), |(site, filter)| async move {
        let entries = filter.find(&site, BATCH).await?;
        let rest = entries.last().map(|last| (site, Filter { before: Some(last.number), ..filter }));
        let row =
            |it: Entry| json!([it.number, it.time, it.user, it.event, Value::Object(it.fields).to_string()]);
        Ok::<_, Failure>(rest.map(|rest| (entries.into_iter().map(row).collect(), rest)))
    });
    Ok(download("audit", &["number", "time", "user", "event", "fields"], batches))
}
