//! What an admin reads across all users: jobs, verdicts and the audit log.

#[cfg(test)]
mod tests;

use jiff::Timestamp;
use pantheon_protocol::Job;
use serde::Serialize;

use crate::db::{Row, Statement, sql};
use crate::jobs::read_job;
use crate::{Result, Store, rfc3339};

/// An empty text lets everything through.
#[derive(Clone, Copy, Default)]
pub struct JobFilter<'a> {
    pub owner: &'a str,
    pub command: &'a str,
    pub status: &'a str,
    /// Only the tasks of this job.
    pub build: &'a str,
    /// A job's id: only older ones.
    pub before: &'a str,
}

/// A job, with what its owner is not shown.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct OverseenJob {
    #[serde(flatten)]
    pub job: Job,
    pub owner: String,
    pub prompt_version: Option<String>,
    pub verdict: Option<String>,
    pub attempt: i64,
    pub event_count: i64,
    pub project_id: Option<String>,
    /// The job that it is a task of.
    pub build: Option<String>,
    pub task: Option<String>,
}

/// What became of the proposals of one version of an edit's prompt.
#[derive(Debug, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Acceptance {
    pub command: String,
    pub prompt_version: String,
    pub proposals: i64,
    pub accepted: i64,
    pub partly_accepted: i64,
    pub rejected: i64,
    pub last_used: String,
}

/// An empty text lets everything through.
#[derive(Clone, Copy, Default)]
pub struct AuditFilter<'a> {
    pub user: &'a str,
    pub event: &'a str,
    /// Anywhere in the entry, in the same case.
    pub text: &'a str,
    /// An entry's number: only earlier ones.
    pub before: Option<i64>,
}

impl Store {
    /// Newest first.
    pub async fn everyones_jobs(&self, filter: JobFilter<'_>, limit: u32) -> Result<Vec<OverseenJob>> {
        let (conditions, values) = all_of([
            ("owner = ?", filter.owner),
            ("command = ?", filter.command),
            ("status = ?", filter.status),
            ("build = ?", filter.build),
            ("(created_at, id) < (SELECT created_at, id FROM jobs WHERE id = ?)", filter.before),
        ]);
        // No index has everyone's jobs by age, since it would slow every edit. So only ids are sorted.
        let select = sql(format!(
            "SELECT * FROM jobs
             WHERE id IN (SELECT id FROM jobs WHERE {conditions} ORDER BY created_at DESC, id DESC LIMIT {limit})
             ORDER BY created_at DESC, id DESC"
        ));
        let rows: Vec<Row> = values.into_iter().fold(select, Statement::bind).all(&self.db).await?;
        rows.iter().map(read_overseen).collect()
    }

    pub async fn anyones_job(&self, id: &str) -> Result<Option<OverseenJob>> {
        let select = sql("SELECT * FROM jobs WHERE id = $1").bind(id);
        select.optional(&self.db).await?.as_ref().map(read_overseen).transpose()
    }

    /// How many jobs are running, and how many are queued.
    pub async fn running_and_queued(&self) -> Result<(i64, i64)> {
        let select = sql(
            "SELECT COUNT(*) FILTER (WHERE status = 'running'), COUNT(*) FILTER (WHERE status = 'queued')
             FROM jobs WHERE finished_at IS NULL",
        );
        select.one(&self.db).await
    }

    /// By command, and then the version that was used last. Only an edit's proposal gets a verdict.
    pub async fn acceptance(&self, since: Timestamp) -> Result<Vec<Acceptance>> {
        let select = sql(
            "SELECT command, COALESCE(prompt_version, '') AS version, MAX(created_at) AS last_used, COUNT(*) AS proposals,
               COUNT(*) FILTER (WHERE verdict = 'accepted') AS accepted,
               COUNT(*) FILTER (WHERE verdict = 'partlyAccepted') AS partly_accepted,
               COUNT(*) FILTER (WHERE verdict = 'rejected') AS rejected
             FROM jobs WHERE kind = 'edit' AND status = 'succeeded' AND created_at >= $1
             GROUP BY command, prompt_version ORDER BY command, last_used DESC",
        );
        let rows: Vec<Row> = select.bind(since.as_microsecond()).all(&self.db).await?;
        let read = |row: &Row| {
            Ok(Acceptance {
                command: row.get("command")?,
                prompt_version: row.get("version")?,
                proposals: row.get("proposals")?,
                accepted: row.get("accepted")?,
                partly_accepted: row.get("partly_accepted")?,
                rejected: row.get("rejected")?,
                last_used: rfc3339(row.get("last_used")?),
            })
        };
        rows.iter().map(read).collect()
    }

    /// Each entry's number and JSON, newest first.
    pub async fn find_in_audit(&self, filter: AuditFilter<'_>, limit: u32) -> Result<Vec<(i64, String)>> {
        // Within a string of an entry a quote is escaped, so no user's text can pose as a field.
        let [user, event, text] = [
            (r#""user":""#, filter.user, r#"","event":"#),
            (r#""event":""#, filter.event, "\""),
            ("", filter.text, ""),
        ]
        .map(|(start, wanted, end)| {
            let json = serde_json::Value::from(wanted).to_string();
            if wanted.is_empty() {
                String::new()
            } else {
                format!("{start}{}{end}", &json[1..json.len() - 1])
            }
        });
        // LIKE minds case in one database and not in the other.
        let (conditions, values) =
            all_of([&user, &event, &text].map(|part| ("REPLACE(entry, ?, '') <> entry", &**part)));
        let select = sql(format!(
            "SELECT number, entry FROM audit WHERE {conditions} AND number < ${} ORDER BY number DESC LIMIT {limit}",
            values.len() + 1
        ));
        let select = values.into_iter().fold(select, Statement::bind);
        select.bind(filter.before.unwrap_or(i64::MAX)).all(&self.db).await
    }
}

/// Joins the conditions whose value is not empty, and numbers the `?` in each.
fn all_of<'a, const N: usize>(conditions: [(&'static str, &'a str); N]) -> (String, Vec<&'a str>) {
    let (mut text, mut values) = ("1 = 1".to_owned(), Vec::new());
    for (condition, value) in conditions.into_iter().filter(|(_, value)| !value.is_empty()) {
        values.push(value);
        text += &format!(" AND {}", condition.replace('?', &format!("${}", values.len())));
    }
    (text, values)
}

fn read_overseen(row: &Row) -> Result<OverseenJob> {
    let stored = read_job(row)?;
    Ok(OverseenJob {
        job: stored.job,
        owner: stored.owner,
        prompt_version: row.get("prompt_version")?,
        verdict: row.get("verdict")?,
        attempt: row.get("attempt")?,
        event_count: row.get("event_count")?,
        project_id: row.get("project_id")?,
        build: row.get("build")?,
        task: row.get("task")?,
    })
}
