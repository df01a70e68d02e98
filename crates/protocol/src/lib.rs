//! The types that travel between the engine and its clients.
//!
//! They are the source of `docs/openapi.json`, and through it of the extension's types. Readers
//! ignore unknown fields and variants, so that adding one breaks no released client.

mod cli;
mod command;
mod edit;
mod failure;
mod flow;
mod job;
mod snapshot;
mod status;

pub mod limits;
pub mod revision;

pub use cli::{CliEvent, FlowReport, LocalUpdate};
pub use command::{Argument, ArgumentKind, CommandInfo, CommandKind, CommandList};
pub use edit::{Diagnostic, EditDelta, EditRequest, EditResult, Hunk, Revision, RuleFile};
pub use failure::{ErrorCode, Failure, Problem};
pub use flow::{Author, FlowRequest, RemoteQuery, RemoteState, Strategy};
pub use job::{
    FileChange, FileStatus, Job, JobAccepted, JobEvent, JobList, JobOutcome, JobStatus, PackRequest,
    PullRequest, Verification,
};
pub use snapshot::{ObjectIds, Project, SnapshotRef};
pub use status::{Check, CheckState, EngineStatus, Health};
