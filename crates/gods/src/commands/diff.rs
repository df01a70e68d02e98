use clap::Args;
use pantheon_protocol::{ErrorCode, Failure};
use serde_json::json;

use super::job_name::JobName;
use crate::engine::Engine;
use crate::git::Repository;
use crate::proposal::{Proposal, listing};
use crate::ui::Ui;
use crate::{Exit, Result};

/// Print a proposal as a patch that `git apply` takes
#[derive(Args)]
pub struct Diff {
    /// A job id, its first digits, or `latest` [default: the latest proposal]
    job: Option<JobName>,
}

impl Diff {
    pub async fn run(self, ui: &Ui) -> Result<Exit> {
        let engine = Engine::from_environment()?;
        let repository = Repository::discover()?;
        let job = match &self.job {
            Some(name) => name.find(ui, &engine).await?,
            None => listing::latest(&engine, &repository).await?,
        };
        let id = &job.job_id;
        let lacking = |what| Failure::new(ErrorCode::NotFound, format!("Job {id} {what}."));
        if !listing::has(&repository, &job) {
            return Err(lacking("is not a proposal for this working tree")
                .hint(format!("`gods show {id}` shows it.")));
        }
        if !job.status.is_final() {
            return Err(lacking("is still running").hint(format!("`gods logs {id}` follows it.")));
        }
        let proposal = Proposal::fetch(ui, &engine, &repository, &job).await?;
        let patch = proposal.ok_or_else(|| lacking("made no change"))?.patch()?;
        ui.patch(&json!({"jobId": id, "patch": String::from_utf8_lossy(&patch)}), &patch);
        Ok(Exit::Success)
    }
}
