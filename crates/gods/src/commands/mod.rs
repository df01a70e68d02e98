//! One file for each command.

mod allow;
mod apply;
mod ask;
mod build;
mod cancel;
mod chat;
mod clone;
mod commit;
mod complete;
mod completions;
mod connect;
mod context;
mod credential;
mod diff;
mod disconnect;
mod dockerize;
mod doctor;
mod edit;
mod editor;
mod explain;
mod fix;
pub mod flow;
mod flow_definition;
mod index;
mod init;
mod job_name;
mod jobs;
mod knowledge;
mod list;
mod login;
mod logout;
mod logs;
mod plan;
mod pr;
mod review;
mod run;
mod search;
mod setup;
mod show;
mod token;
mod undo;
mod usage;
mod validate;
mod watch;

use clap::Subcommand;

use crate::context::Context;
use crate::{Exit, Result};

#[derive(Subcommand)]
pub enum BuiltIn {
    Commands(list::List),
    Chat(chat::Chat),
    Explain(explain::Explain),
    Ask(ask::Ask),
    Context(context::ShowContext),
    Review(review::Review),
    Commit(commit::Commit),
    Pr(pr::Pr),
    Edit(edit::Edit),
    Fix(fix::Fix),
    Plan(plan::MakePlan),
    Validate(validate::Validate),
    Build(build::Build),
    Knowledge(knowledge::Knowledge),
    Search(search::Search),
    Index(index::Index),
    Dockerize(dockerize::Dockerize),
    Run(run::Run),
    Watch(watch::Watch),
    Jobs(jobs::Jobs),
    Logs(logs::Logs),
    Show(show::Show),
    Diff(diff::Diff),
    Apply(apply::Apply),
    Undo(undo::Undo),
    Allow(allow::Allow),
    Cancel(cancel::Cancel),
    Usage(usage::ShowUsage),
    Init(init::Init),
    Clone(clone::CloneRemote),
    Connect(connect::Connect),
    Disconnect(disconnect::Disconnect),
    Login(login::SignIn),
    Logout(logout::SignOut),
    Setup(setup::Setup),
    Doctor(doctor::Doctor),
    Completions(completions::Completions),
    #[command(name = "__complete", hide = true)]
    Complete(complete::Complete),
    #[command(name = "__editor", hide = true)]
    Editor(editor::Editor),
    #[command(name = "__token", hide = true)]
    Token(token::Token),
    #[command(hide = true)]
    Credential(credential::Credential),
}

impl BuiltIn {
    pub async fn run(self, context: &Context) -> Result<Exit> {
        let ui = &context.ui;
        // Ctrl-C must cancel a job that a command starts, as it does a flow's. For `chat` and `watch` it is no failure.
        let handles_interrupt = matches!(
            self,
            Self::Allow(_)
                | Self::Build(_)
                | Self::Chat(_)
                | Self::Edit(_)
                | Self::Fix(_)
                | Self::Dockerize(_)
                | Self::Watch(_)
        );
        let command = async {
            match self {
                Self::Commands(command) => command.run(ui).await,
                Self::Chat(command) => command.run(context).await,
                Self::Explain(command) => command.run(ui).await,
                Self::Ask(command) => command.run(ui).await,
                Self::Context(command) => command.run(ui).await,
                Self::Review(command) => command.run(ui).await,
                Self::Commit(command) => command.run(ui).await,
                Self::Pr(command) => command.run(ui).await,
                Self::Edit(command) => command.run(context).await,
                Self::Fix(command) => command.run(context).await,
                Self::Plan(command) => command.run(ui).await,
                Self::Validate(command) => command.run(ui),
                Self::Build(command) => command.run(context).await,
                Self::Knowledge(command) => command.run(ui).await,
                Self::Search(command) => command.run(ui).await,
                Self::Index(command) => command.run(ui).await,
                Self::Dockerize(command) => command.run(context).await,
                Self::Run(command) => command.run(ui).await,
                Self::Watch(command) => command.run(context).await,
                Self::Jobs(command) => command.run(ui).await,
                Self::Logs(command) => command.run(ui).await,
                Self::Show(command) => command.run(ui).await,
                Self::Diff(command) => command.run(ui).await,
                Self::Apply(command) => command.run(ui).await,
                Self::Undo(command) => command.run(ui),
                Self::Allow(command) => command.run(context).await,
                Self::Cancel(command) => command.run(ui).await,
                Self::Usage(command) => command.run(ui).await,
                Self::Init(command) => command.run(ui).await,
                Self::Clone(command) => command.run(ui).await,
                Self::Connect(command) => command.run(ui).await,
                Self::Disconnect(command) => command.run(ui),
                Self::Login(command) => command.run(context).await,
                Self::Logout(command) => command.run(ui),
                Self::Setup(command) => command.run(ui).await,
                Self::Doctor(command) => command.run(ui).await,
                Self::Completions(command) => command.run(ui),
                Self::Complete(command) => command.run(ui).await,
                Self::Editor(command) => command.run(ui).await,
                Self::Token(command) => command.run(ui),
                Self::Credential(command) => command.run(ui),
            }
        };
        if handles_interrupt { command.await } else { context.interruptible(command).await }
    }
}
