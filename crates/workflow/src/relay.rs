//! A user's own git traffic through the engine.

use pantheon_audit::{Event, RefUpdate};
use pantheon_protocol::Failure;
use pantheon_remote::{PushRequest, PushRights, Relayed, Service, Update};
use tokio::io::AsyncRead;
use tracing::Instrument;

use crate::{Engine, interrupted};

impl Engine {
    /// The refs with which every fetch and push begins.
    pub async fn advertise(
        &self,
        user: &str,
        url: &str,
        service: Service,
        protocol: &str,
    ) -> Result<Vec<u8>, Failure> {
        let mirror = self.remote(user, url).await?;
        let refs = mirror.advertise(service, protocol).await?;
        if service == Service::Fetch {
            let repository = &mirror.address().to_string();
            self.parts.store.audit(Some(user), &Event::Fetched { repository }).await?;
        }
        Ok(refs)
    }

    /// Passes on a push by the user's own git, and returns git's report on it.
    pub async fn relay_push(
        &self,
        user: &str,
        url: &str,
        mut push: impl AsyncRead + Unpin + Send + 'static,
    ) -> Result<Vec<u8>, Failure> {
        let (mirror, profile) = (self.remote(user, url).await?, self.parts.store.profile(user).await?);
        let rights =
            PushRights { rewrite: profile.may_force_push, default_branch: profile.may_push_default_branch };
        let request = PushRequest::read(&mut push).await?;
        // Before a large push, git sends an empty one to try its credentials.
        if request.updates().is_empty() {
            return Ok(Vec::new());
        }
        // Recorded first, so that not even a crash lets a push go unrecorded.
        let repository = mirror.address().to_string();
        let refs = request.updates().iter().map(asked).collect();
        self.parts.store.audit(Some(user), &Event::PushStarted { repository: &repository, refs }).await?;

        // A task of its own, so that its end is recorded even if the client hangs up.
        let (engine, user) = (self.clone(), user.to_owned());
        let relay = async move {
            let receive = mirror.receive_pack(request, push, rights, &engine.parts.settings.scratch);
            let Relayed { report, updates } =
                engine.halted.run_until_cancelled(receive).await.ok_or_else(interrupted)?;
            engine.record_end(&user, &repository, &updates).await;
            Ok(report)
        };
        self.tasks.spawn(relay.in_current_span()).await.map_err(Failure::internal)?
    }

    /// The push has happened either way, so git is told the truth even if this fails.
    async fn record_end(&self, user: &str, repository: &str, updates: &[Update]) {
        updates.iter().for_each(|update| tracing::info!(user, remote = repository, "Push of {update}"));
        let refs = updates
            .iter()
            .map(|update| RefUpdate {
                refusal: update.result.as_ref().err().map(String::as_str),
                ..asked(update)
            })
            .collect();
        if let Err(error) = self.parts.store.audit(Some(user), &Event::PushEnded { repository, refs }).await {
            tracing::error!(user, %error, "cannot audit the push's end");
        }
    }
}

fn asked(update: &Update) -> RefUpdate<'_> {
    let [old, new] = [update.old, update.new].map(|id| id.map(|id| id.to_string()));
    RefUpdate { name: &update.reference, old, new, refusal: None }
}
