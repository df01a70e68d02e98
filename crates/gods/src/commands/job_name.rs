//! What users type for a job: its id, the start of a flow's or a run's id, or `latest`.

use pantheon_protocol::{ErrorCode, Failure, Job};

use crate::engine::{Engine, JobQuery, patiently};
use crate::ui::Ui;
use crate::ui::text::some_of;
use crate::{Result, usage};

const ID_DIGITS: usize = 16;
const PAGE: u32 = 100;
const PAGES_SEARCHED: usize = 10;

#[derive(Clone)]
pub enum JobName {
    Latest,
    Id(String),
}

impl std::str::FromStr for JobName {
    type Err = &'static str;

    fn from_str(name: &str) -> std::result::Result<Self, Self::Err> {
        match name {
            "latest" => Ok(Self::Latest),
            _ if !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                Ok(Self::Id(name.to_lowercase()))
            }
            _ => Err("expected a job id, its first digits, or `latest`"),
        }
    }
}

impl JobName {
    pub async fn find(&self, ui: &Ui, engine: &Engine) -> Result<Job> {
        match self {
            Self::Latest => {
                let page = patiently(ui, async || engine.jobs(&JobQuery::flows(1)).await).await?;
                page.jobs.into_iter().next().ok_or_else(|| {
                    Failure::new(ErrorCode::NotFound, "You have not run a flow yet.")
                        .hint("`gods commands` lists them.")
                })
            }
            Self::Id(id) if id.len() >= ID_DIGITS => patiently(ui, async || engine.job(id).await).await,
            Self::Id(start) => by_start(ui, engine, start).await,
        }
    }
}

async fn by_start(ui: &Ui, engine: &Engine, start: &str) -> Result<Job> {
    let mut matching = starting_with(ui, engine, "flow", start).await?;
    if matching.is_empty() {
        matching = starting_with(ui, engine, "run", start).await?;
    }
    only(matching, start)
}

async fn starting_with(ui: &Ui, engine: &Engine, kind: &'static str, start: &str) -> Result<Vec<Job>> {
    let mut query = JobQuery { kind: Some(kind), ..JobQuery::flows(PAGE) };
    let mut matching = Vec::new();
    for _ in 0..PAGES_SEARCHED {
        let page = patiently(ui, async || engine.jobs(&query).await).await?;
        matching.extend(page.jobs.into_iter().filter(|job| job.job_id.starts_with(start)));
        query.before = page.next;
        if query.before.is_none() {
            break;
        }
    }
    Ok(matching)
}

fn only(mut matching: Vec<Job>, start: &str) -> Result<Job> {
    if matching.len() > 1 {
        let ids: Vec<_> = matching.into_iter().map(|job| job.job_id).collect();
        return Err(
            usage(format!("Several job ids start with {start}: {}.", some_of(&ids))).hint("Type more of it.")
        );
    }
    matching.pop().ok_or_else(|| {
        Failure::new(
            ErrorCode::NotFound,
            format!("No recent flow or run has an id that starts with {start}."),
        )
        .hint("`gods jobs` lists them.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ambiguous_start_picks_nothing() {
        let job = |id| {
            let job = serde_json::json!({"jobId": id, "kind": "flow", "command": "a:b", "args": [],
                "status": "running", "message": "", "createdAt": ""});
            serde_json::from_value::<Job>(job).unwrap()
        };
        assert_eq!(only(vec![job("a1")], "a").unwrap().job_id, "a1");
        assert!(only(vec![job("a1"), job("a2")], "a").unwrap_err().detail.contains("a1, a2"));
    }
}
