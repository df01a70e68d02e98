//! Whether the database answers. However many ask, and whatever it does, one question at a time goes to it.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pantheon_metrics::Queue;
use pantheon_store::Store;
use tokio::sync::SetOnce;
use tokio::time::{Instant, timeout_at};

const FRESH: Duration = Duration::from_secs(1);
const PATIENCE: Duration = Duration::from_secs(2);

pub struct Probe {
    store: Store,
    latest: Mutex<Option<Arc<Look>>>,
}

struct Look {
    began: Instant,
    answer: SetOnce<Option<Queue>>,
}

impl Probe {
    pub fn new(store: Store) -> Self {
        Self { store, latest: Mutex::default() }
    }

    /// `None` if the database fails, or is slow to answer.
    pub async fn queue(&self) -> Option<Queue> {
        let look = self.look();
        *timeout_at(look.began + PATIENCE, look.answer.wait()).await.ok()?
    }

    fn look(&self) -> Arc<Look> {
        let mut latest = self.latest.lock().unwrap_or_else(PoisonError::into_inner);
        let was_up = match &*latest {
            Some(look) if look.answer.get().is_none() || look.began.elapsed() < FRESH => return look.clone(),
            Some(look) => matches!(look.answer.get(), Some(Some(_))),
            None => true,
        };
        let look = Arc::new(Look { began: Instant::now(), answer: SetOnce::new() });
        // In a task, so that a question which nobody waits for any longer still counts as the one.
        tokio::spawn(ask(self.store.clone(), look.clone(), was_up));
        latest.insert(look).clone()
    }
}

async fn ask(store: Store, look: Arc<Look>, was_up: bool) {
    let answer = store.queue().await;
    match &answer {
        Err(error) if was_up => tracing::error!("Not ready. {error}"),
        Ok(_) if !was_up => tracing::info!("The database answers again"),
        _ => {}
    }
    let _only_this_task_sets_it = look.answer.set(answer.ok());
}
