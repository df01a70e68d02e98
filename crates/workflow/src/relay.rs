//! A user's own git traffic through the engine.

use pantheon_audit::Event;
use pantheon_protocol::Failure;
use pantheon_remote::{PushRights, Relayed, Update};
use tokio::io::AsyncRead;

use crate::{Engine, interrupted};

impl Engine {
    /// Passes on a push by the user's own git, and returns git's report on it.
    pub async fn relay_push(
        &self,
        user: &str,
        url: &str,
        push: impl AsyncRead + Unpin + Send + 'static,
    ) -> Result<Vec<u8>, Failure> {
        let profile = self.parts.store.profile(user).await?;
        let rights =
            PushRights { rewrite: profile.may_force_push, default_branch: profile.may_push_default_branch };
        let (engine, user, mirror) = (self.clone(), user.to_owned(), self.remote(user, url).await?);
        // A task of its own, so that a client cannot keep a push out of the audit log by hanging up.
        let relay = self.tasks.spawn(async move {
            let receive = mirror.receive_pack(push, rights, &engine.parts.settings.scratch);
            let Relayed { report, updates } =
                engine.halted.run_until_cancelled(receive).await.unwrap_or_else(|| Err(interrupted()))?;
            for update in &updates {
                engine.record_push(&user, &mirror.address().to_string(), update).await;
            }
            Ok(report)
        });
        relay.await.map_err(Failure::internal)?
    }

    /// The push has happened either way, so git is told the truth even if this fails.
    async fn record_push(&self, user: &str, repository: &str, update: &Update) {
        tracing::info!(user, remote = repository, "Push of {update}");
        let [old, new] = [update.old, update.new].map(|id| id.map(|id| id.to_string()));
        let pushed = Event::Pushed {
            repository,
            reference: &update.reference,
            old: old.as_deref(),
            new: new.as_deref(),
            refusal: update.result.as_ref().err().map(String::as_str),
        };
        if let Err(error) = self.parts.store.audit(Some(user), &pushed).await {
            tracing::error!(user, %error, "cannot audit the push");
        }
    }
}
