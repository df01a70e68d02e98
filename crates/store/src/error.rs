use pantheon_protocol::{ErrorCode, Failure};

/// About as long as a database server takes to restart.
const RETRY_AFTER_SECS: u32 = 5;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("The engine's database failed: {0}.")]
    Database(String),
    /// It may answer again by itself. A commit that ends so may have been made.
    #[error("The engine's database does not answer: {0}.")]
    Unreachable(String),
    #[error("The disk that holds the engine's database is full.")]
    Full,
    #[error(
        "The database has format {found}, and this engine reads up to {known}: a newer engine has used it. \
         Run that version, or restore a backup from before the upgrade."
    )]
    TooNew { found: i64, known: i64 },
    #[error("The engine's database holds a value that cannot be read: {0}.")]
    Value(#[from] serde_json::Error),
    #[error("The system gives no random numbers: {0}.")]
    Random(#[from] getrandom::Error),
    #[error("Another attempt has taken over this job.")]
    LeaseLost,
    #[error(transparent)]
    OverLimit(Failure),
}

pub type Result<T> = std::result::Result<T, Error>;

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        let unavailable = |hint| Failure::new(ErrorCode::StorageUnavailable, error.to_string()).hint(hint);
        match error {
            Error::Unreachable(_) => {
                unavailable("Try again in a moment. If it lasts, an admin should check the database.")
                    .retry_after(RETRY_AFTER_SECS)
            }
            Error::Full => unavailable("An admin must free some space. The engine then needs no restart."),
            Error::LeaseLost => Failure::new(ErrorCode::Interrupted, error.to_string()),
            Error::OverLimit(failure) => failure,
            other => Failure::internal(other),
        }
    }
}
