//! The checkout in which agents work, and what is taken from it.

use std::sync::Arc;

use git2::{Oid, Repository};
use pantheon_agent::{Agent, Finish, TemplateAgent};
use pantheon_checkout::{Capture, Checkout};
use pantheon_prompt::{Command, FlowInput};
use pantheon_proposal::trees;
use pantheon_protocol::{Failure, FlowRequest, JobEvent, Strategy};
use serde_json::json;
use tokio::sync::mpsc;

use super::leaks::LeakGuard;
use super::some_of;
use super::terms::Terms;
use crate::agents;
use crate::objects::Objects;
use crate::plugins::Chosen;
use crate::run::{Deadline, Run};

const SUMMARY_CHARS: usize = 4000;

pub(super) struct Site<'a> {
    pub run: &'a Run,
    pub request: &'a FlowRequest,
    pub command: &'a Command,
    pub guard: &'a LeakGuard,
    pub plugins: &'a Chosen,
    pub terms: Terms<'a>,
    pub objects: &'a Objects,
    pub base: Oid,
    pub checkout: Arc<Checkout>,
}

/// The checkout after an agent's turn in it. All of it has passed the leak guard.
pub(super) struct Draft {
    pub tree: Oid,
    pub summary: Option<String>,
    /// Why the work is not whole: the agent was stopped, or a file was refused. The tree then holds the rest.
    pub stopped_by: Option<Failure>,
    /// The new files that `.gitignore` keeps out, as a list.
    pub ignored: String,
}

impl Site<'_> {
    /// A failure means that there is nothing worth keeping.
    pub async fn draft(&self, strategy: Strategy, input: FlowInput<'_>) -> Result<Draft, Failure> {
        let (summary, stopped_by) = match self.work(strategy, input).await? {
            Ok(Some(summary)) => (
                Some(
                    self.guard.words(&summary.replace('\0', "")).await?.chars().take(SUMMARY_CHARS).collect(),
                ),
                None,
            ),
            Ok(None) => (None, None),
            Err(failure) => (Some("The agent was stopped before it had finished.".to_owned()), Some(failure)),
        };
        let (checkout, base) = (self.checkout.clone(), self.base);
        let capture = move |repository: &Repository| {
            let capture = checkout.capture(repository)?;
            // Before verification, so that what passes is what lands. What is no list of edits stays as written.
            let tree = trees::restyled(repository, base, capture.tree).unwrap_or(capture.tree);
            Ok(Capture { tree, ..capture })
        };
        let Capture { tree, ignored, refusal } = self.objects.with(capture).await?;
        self.guard.tree(tree).await?;
        let stopped_by = match stopped_by.or(refusal) {
            Some(failure) => Some(Failure { detail: self.guard.words(&failure.detail).await?, ..failure }),
            None => None,
        };
        let ignored: Vec<_> = ignored.iter().map(|path| path.to_string_lossy().into_owned()).collect();
        let ignored = self.guard.words(&some_of(&ignored)).await?;
        self.run.audit_text(|| json!({"summary": summary})).await?;
        Ok(Draft { tree, summary, stopped_by, ignored })
    }

    /// Takes back what was done to these files.
    pub async fn restore(&self, paths: Vec<String>) -> Result<(), Failure> {
        let checkout = self.checkout.clone();
        self.objects.with(move |repository| checkout.restore(repository, &paths)).await
    }

    /// Leaves the checkout to a later job, unless a plugin has had the right to write to its very folder.
    pub fn keep_checkout(self) {
        let Some(checkout) = Arc::into_inner(self.checkout).filter(|_| self.request.generator.is_none())
        else {
            return;
        };
        let (tidy, objects) = (self.objects.cache().keep(checkout), self.objects.clone());
        let tidy = move |repository: &Repository| {
            tidy(repository);
            Ok(())
        };
        self.run.engine.tasks.spawn(async move { objects.with(tidy).await });
    }

    async fn work(&self, strategy: Strategy, input: FlowInput<'_>) -> Result<Finish, Failure> {
        if let Some(id) = &self.request.generator {
            return self.use_generator(id).await;
        }
        match strategy {
            Strategy::Ai => self.use_model(&input).await,
            Strategy::Hybrid => {
                self.use_model(&FlowInput { scaffolded: &self.use_template(&input).await?, ..input }).await
            }
            Strategy::Template => {
                if self.request.strategy.is_none() {
                    self.run.note("The engine has no model key, so the files come from a template.").await?;
                }
                if input.instruction.is_some() {
                    self.run.note("A template cannot follow an instruction, so yours was not used.").await?;
                }
                self.use_template(&input).await?;
                Ok(Ok(Some(self.run.catalog.template_rationale(self.command, &input)?)))
            }
        }
    }

    async fn use_model(&self, input: &FlowInput<'_>) -> Result<Finish, Failure> {
        let catalog = &self.run.catalog;
        self.run.store().record_prompt(&self.run.lease, &catalog.prompt_version(self.command)).await?;
        let prompt = catalog.flow_prompt(self.command, input)?;
        // Connecting to MCP servers is a part of the agent's time.
        let deadline = Deadline::of_flow(self.run);
        let agent = tokio::select! {
            agent = agents::choose(self.run, self.request.agent.as_deref(), &prompt, self.guard) => agent?,
            failure = deadline.reached() => return Ok(Err(failure)),
        };
        self.watch(&*agent, &deadline).await
    }

    async fn use_generator(&self, id: &str) -> Result<Finish, Failure> {
        let FlowRequest { command, args, instruction, path, .. } = self.request;
        let subject = json!({"command": command, "args": args, "instruction": instruction, "path": path, "task": self.terms.task});
        let generator = self.plugins.generator(id, subject)?;
        self.run.step(format!("Working with the plugin {id}")).await?;
        self.watch(&*generator, &Deadline::of_flow(self.run)).await
    }

    /// Returns the paths that it wrote.
    async fn use_template(&self, input: &FlowInput<'_>) -> Result<Vec<String>, Failure> {
        self.run.step("Writing the template").await?;
        let files = self.run.catalog.scaffold(self.command, input)?;
        let agent =
            TemplateAgent { files: files.into_iter().map(|file| (file.path, file.contents)).collect() };
        self.watch(&agent, &Deadline::of_flow(self.run)).await??;
        Ok(agent.files.into_iter().map(|(path, _)| path).collect())
    }

    /// Runs an agent, and logs what it does while it works.
    async fn watch(&self, agent: &dyn Agent, deadline: &Deadline) -> Result<Finish, Failure> {
        let (sender, mut activity) = mpsc::unbounded_channel::<String>();
        let log = async {
            while let Some(message) = activity.recv().await {
                self.run.log(JobEvent::Activity { message: self.guard.words(&message).await? }).await?;
            }
            Ok(())
        };
        let work = agent.work(self.checkout.folder(), sender, Box::pin(deadline.reached()));
        tokio::try_join!(work, log).map(|(finish, ())| finish)
    }
}
