//! Runs a recipe on a tree in disposable containers.

mod allowlist;
mod build;
mod cache;
mod container;
mod daemon;
mod docker;
mod environment;
mod install;
mod limit;
mod mask;
mod order;
mod outline;
mod output;
mod probe;
mod pulls;
mod registries;
mod reports;
mod resources;
mod run;
mod services;
mod settings;
mod spare;
mod transfer;
mod tree;
mod validate;

pub use docker::Docker;
pub use order::{BuildOrder, Order, Progress, Report, Sandbox, StepReport};
pub use settings::Settings;
pub use tree::{HOME, TREE};
