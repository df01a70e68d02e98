//! One file for each command.

mod apply;
mod cancel;
mod complete;
mod completions;
mod doctor;
pub mod flow;
mod flow_definition;
mod job_name;
mod jobs;
mod list;
mod logs;

use clap::Subcommand;

use crate::context::Context;
use crate::{Exit, Result};

#[derive(Subcommand)]
pub enum BuiltIn {
    Commands(list::List),
    Jobs(jobs::Jobs),
    Logs(logs::Logs),
    Apply(apply::Apply),
    Cancel(cancel::Cancel),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    #[command(name = "__complete", hide = true)]
    Complete(complete::Complete),
}

impl BuiltIn {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let ui = &context.ui;
        let command = async {
            match self {
                Self::Commands(command) => command.run(ui).await,
                Self::Jobs(command) => command.run(ui).await,
                Self::Logs(command) => command.run(ui).await,
                Self::Apply(command) => command.run(ui).await,
                Self::Cancel(command) => command.run(ui).await,
                Self::Doctor(command) => command.run(ui).await,
                Self::Completions(command) => command.run(ui),
                Self::Complete(command) => command.run(ui).await,
            }
        };
        context.interruptible(command).await
    }
}
