//! Runs a recipe on a tree in disposable containers.

mod order;

pub use order::{Order, Progress, Report, Sandbox, StepReport};
