//! Keeps the engine's commands in step with the prompts folder.

use std::sync::Arc;
use std::time::Duration;

use pantheon_prompt::Catalog;

use crate::Engine;

const POLL_EVERY: Duration = Duration::from_secs(1);

impl Engine {
    /// The commands as they are now. A job takes them once, so that it runs, guards and records one text.
    pub fn catalog(&self) -> Arc<Catalog> {
        self.parts.prompts.current()
    }

    pub(crate) async fn follow_prompts(self) {
        while self.draining.run_until_cancelled(tokio::time::sleep(POLL_EVERY)).await.is_some() {
            let parts = self.parts.clone();
            let polling = tokio::task::spawn_blocking(move || parts.prompts.poll());
            // A mount that hangs must not hold up a stop.
            if let Some(Ok(Some(catalog))) = self.draining.run_until_cancelled(polling).await {
                tracing::info!("commands: {} loaded from the changed files", catalog.commands().len());
                catalog.problems().iter().for_each(|problem| tracing::warn!("commands: {problem}"));
            }
        }
    }
}
