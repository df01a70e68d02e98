//! The agents that answer prompts and change checkouts.

mod claude;
mod template;

use std::path::Path;

use async_trait::async_trait;
use pantheon_protocol::Failure;
use tokio::sync::mpsc::UnboundedSender;

pub use claude::{Claude, ClaudeAgent, ClaudeSettings, Streamed, Task};
pub use template::TemplateAgent;

/// Something that has been given a task, and carries it out in a folder.
#[async_trait]
pub trait Agent: Send + Sync {
    /// Changes the files in `checkout`, and returns its closing words if it has any.
    ///
    /// Dropping the future stops the agent. After that, or after a failure, the checkout is not usable.
    async fn work(
        &self,
        checkout: &Path,
        activity: UnboundedSender<String>,
    ) -> Result<Option<String>, Failure>;
}
