//! The stages of a flow on this side of the engine: situation, plan, upload, download, landing, report.

pub mod download;
pub mod findings;
pub mod landing;
pub mod plan;
pub mod report;
pub mod situation;
pub mod upload;
mod watch;

pub use self::watch::watch;
