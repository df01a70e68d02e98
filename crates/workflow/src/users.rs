//! What a user may do with remotes, and their own git traffic through the engine.

use std::sync::Arc;

use pantheon_protocol::{Author, Failure};
use pantheon_remote::{Mirror, Patterns, PushRights, Relayed};
use tokio::io::AsyncRead;

use crate::Engine;

impl Engine {
    /// The name and email that an admin has given the user.
    pub async fn identity(&self, user: &str) -> Result<Option<Author>, Failure> {
        Ok(self.parts.store.profile(user).await?.identity())
    }

    /// The only way to a remote: the engine must be allowed to use it, and so must this user.
    pub async fn remote(&self, user: &str, url: &str) -> Result<Arc<Mirror>, Failure> {
        self.parts.remotes.open(url, self.granted_remotes(user).await?.as_ref())
    }

    /// Passes on a push by the user's own git, and returns git's report on it.
    pub async fn relay_push(
        &self,
        user: &str,
        url: &str,
        push: impl AsyncRead + Unpin,
    ) -> Result<Vec<u8>, Failure> {
        let may_force = self.parts.store.profile(user).await?.may_force_push;
        let rights = if may_force { PushRights::Rewrite } else { PushRights::Add };
        let mirror = self.remote(user, url).await?;
        // Tracked like a job, so that a graceful stop waits for it.
        let relay =
            self.halted.run_until_cancelled(mirror.receive_pack(push, rights, &self.parts.settings.scratch));
        let Relayed { report, log } =
            self.tasks.track_future(relay).await.unwrap_or_else(|| Err(crate::interrupted()))?;
        // The host sees only the engine's account, so this is the record of who pushed.
        for line in log {
            tracing::info!(user, remote = %mirror.address(), "Push of {line}");
        }
        Ok(report)
    }

    pub(crate) async fn granted_remotes(&self, user: &str) -> Result<Option<Patterns>, Failure> {
        self.parts
            .store
            .profile(user)
            .await?
            .repos
            .map(|list| list.parse())
            .transpose()
            .map_err(Failure::internal)
    }
}
