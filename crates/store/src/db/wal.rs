//! SQLite's write-ahead log. No commit waits for the disk while it holds the writer: the log is flushed from here.

use std::fs::File;
use std::io;
use std::path::PathBuf;
use std::sync::Weak;
use std::time::Duration;

use tokio::sync::mpsc;

use super::sqlite::{Sqlite, off_thread};
use crate::{Error, Result};

/// The commits of this long share one flush.
const GATHER: Duration = Duration::from_millis(10);

pub(super) struct Log {
    file: PathBuf,
    unflushed: mpsc::Sender<()>,
}

impl Log {
    pub fn start(database_file: &str, database: Weak<Sqlite>) -> Self {
        let (unflushed, commits) = mpsc::channel(1);
        tokio::spawn(follow(database, commits));
        Self { file: format!("{database_file}-wal").into(), unflushed }
    }

    pub fn note_commit(&self) {
        let _a_flush_is_due_already = self.unflushed.try_send(());
    }

    /// Closing a file drops the process's locks on it, but SQLite holds none on this one.
    pub async fn flush(&self) -> Result<()> {
        let file = self.file.clone();
        off_thread(|| match File::open(file).and_then(|file| file.sync_data()) {
            Ok(()) => Ok(()),
            // SQLite removes the log only when all of it is in the database.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            Err(error) if error.kind() == io::ErrorKind::StorageFull => Err(Error::Full),
            Err(error) => Err(Error::Database(format!("its log cannot be flushed: {error}"))),
        })
        .await
    }
}

async fn follow(database: Weak<Sqlite>, mut commits: mpsc::Receiver<()>) {
    while commits.recv().await.is_some() {
        tokio::time::sleep(GATHER).await;
        let _gathered = commits.try_recv();
        let Some(database) = database.upgrade() else { return };
        let keep_up = async {
            database.log.flush().await?;
            database.checkpoint_if_due().await
        };
        if let Err(error) = keep_up.await {
            tracing::error!("{error}");
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::db::Backend;
    use crate::tests::{open_sqlite, start_edit};

    #[tokio::test]
    async fn the_log_that_is_flushed_grows_with_commits_and_is_used_again() {
        let (store, _folder) = open_sqlite().await;
        let Backend::Sqlite(sqlite) = &store.db.backend else { panic!() };
        let size = || sqlite.log.file.metadata().unwrap().len();
        let before = size();
        start_edit(&store, "ann", "x").await;
        assert!(size() > before);

        let project = store.create_project("ann").await.unwrap();
        for _ in 0..4 {
            store.add_upload(&project, vec![7; 17 << 20]).await.unwrap();
            sqlite.checkpoint_if_due().await.unwrap();
        }
        assert!(size() < 60 << 20, "{}", size());
    }
}
