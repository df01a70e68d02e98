//! A snippet edit: a selection goes in, and a proposal comes out.

mod related;
mod screen;
mod shown;

use std::sync::Arc;

use pantheon_agent::{Streamed, Task};
use pantheon_change::{Fitted, Selection, may_be_a_fragment};
use pantheon_leak::Watch;
use pantheon_model::{Choice, Message, Question, Role};
use pantheon_prompt::{Catalog, Command, Prompt, asks_for_parts};
use pantheon_protocol::{
    CommandKind, Context, EditRequest, EditResult, ErrorCode, Failure, JobOutcome, JobStatus, Verdict, limits,
};
use pantheon_store::{Ending, NewEdit};
use serde_json::json;
use tokio::sync::mpsc;
use tracing::Instrument;

use self::screen::Screened;
use self::shown::Outlet;
use crate::knowledge::EditKnowledge;
use crate::live::{Listener, Live};
use crate::run::{Deadline, Run};
use crate::{Engine, PATH_BYTES, Parts, blocking, check_size, cut_off, interrupted, invalid};

/// The first reply, and one more after the model is told what was wrong with it.
const MOST_REPLIES: usize = 2;

/// The most that a model is asked to write.
const REPLY_TOKENS: u32 = 32_000;

/// Work on a text up to this long takes less time than handing it to another thread.
const QUICK_BYTES: usize = 8 * 1024;

/// An edit that is ready for the model.
struct Edit {
    catalog: Arc<Catalog>,
    choice: Choice,
    screened: Arc<Screened>,
    context: Option<Context>,
    /// For the first reply.
    prompt: Prompt,
}

impl Engine {
    /// Whatever can be refused without the model is refused here, before a job exists.
    pub async fn start_edit(&self, user: &str, request: EditRequest) -> Result<Live<EditResult>, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, &request.command, CommandKind::Edit).await?;
        command.check_edit(&request)?;
        check(&request)?;
        screen::check_file(&request)?;
        let choice = self.parts.gateway.choose(user, request.model.as_deref(), command.tier()).await?;
        let (edit, watch) = self.prepare_edit(user, &catalog, command, request, choice).await?;
        if self.draining.is_cancelled() {
            return Err(interrupted());
        }
        // Were this dropped when the user hangs up, a call could stay reserved with nobody to settle it.
        let starting =
            self.tasks.spawn(self.clone().start_job(user.to_owned(), edit, watch).in_current_span());
        starting.await.map_err(Failure::internal)?
    }

    pub async fn decide(&self, user: &str, id: &str, verdict: Verdict) -> Result<(), Failure> {
        let job = self.job(user, id).await?;
        if (job.kind, job.status) != (CommandKind::Edit, JobStatus::Succeeded) {
            return Err(invalid("That job made no proposal.").hint("Give the `jobId` of an edit's result."));
        }
        Ok(self.parts.store.decide(user, id, verdict).await?)
    }

    async fn prepare_edit(
        &self,
        user: &str,
        catalog: &Arc<Catalog>,
        command: &Command,
        request: EditRequest,
        choice: Choice,
    ) -> Result<(Edit, Watch), Failure> {
        let EditKnowledge { rules, anchor } = related::knowledge(self, user, &request).await;
        let (context, related) = related::find(self, user, &request, anchor, &choice).await.unzip();
        let (private, key) = (catalog.private_text(command), self.parts.settings.placeholder_key);
        let bytes = screen::bytes_to_read(&request);
        let screening = move || screen::screen(request, rules, related.unwrap_or_default(), private, &key);
        let (screened, watch) = compute(bytes, screening).await?;
        let prompt = catalog.edit_prompt(command, &screened.for_model, &screened.related, None)?;
        Ok((Edit { catalog: catalog.clone(), choice, screened: Arc::new(screened), context, prompt }, watch))
    }

    async fn start_job(self, user: String, edit: Edit, watch: Watch) -> Result<Live<EditResult>, Failure> {
        let Parts { store, gateway, settings, .. } = &*self.parts;
        let (Edit { catalog, choice, prompt, .. }, request) = (&edit, &edit.screened.for_model);
        let max_tokens = if gateway.answers_edits() { reply_tokens(choice) } else { choice.output_tokens };
        let job = NewEdit {
            owner: &user,
            command: &request.command,
            prompt_version: &catalog.prompt_version(catalog.find(&request.command, CommandKind::Edit)?),
            path: &request.file_path,
            first_call: gateway.first_call(choice, [&prompt.system, &prompt.user], max_tokens),
        };
        let (lease, advance) = store.start_edit(&settings.worker, job, settings.job_limits).await?;
        Ok(self.go_live(&user, lease, catalog.clone(), move |run, listener| {
            // At once: the work may be dropped before it has begun.
            advance.into_iter().for_each(|advance| run.tab.hold_advance(advance));
            async move { perform(&run, edit, watch, &listener).await }
        }))
    }
}

fn check(request: &EditRequest) -> Result<(), Failure> {
    if request.file_path.is_empty() {
        return Err(
            invalid("`filePath` is empty.").hint("Send the path of the file that the selection is from.")
        );
    }
    if request.code.trim().is_empty()
        && request.instruction.as_ref().is_none_or(|words| words.trim().is_empty())
    {
        return Err(invalid("The selection is empty.").hint("Select some code, or give an instruction."));
    }
    let (less_code, fewer_words) = ("Select less code.", "Say it in fewer words.");
    check_size("selection", &request.code, limits::SELECTION_BYTES, less_code)?;
    check_size("file's path", &request.file_path, PATH_BYTES, "Send the path within the project.")?;
    check_size(
        "instruction",
        request.instruction.as_deref().unwrap_or_default(),
        limits::INSTRUCTION_BYTES,
        fewer_words,
    )?;
    let patterns = request.ignore.as_deref().unwrap_or_default();
    check_size(".pantheon/ignore", patterns, limits::PATTERNS_BYTES, "Use fewer patterns.")?;
    request.revision.iter().try_for_each(|revision| {
        check_size("proposal to revise", &revision.previous_code, 2 * limits::SELECTION_BYTES, less_code)?;
        check_size("feedback", &revision.feedback, limits::INSTRUCTION_BYTES, fewer_words)
    })
}

async fn perform(
    run: &Run,
    edit: Edit,
    watch: Watch,
    listener: &Listener<EditResult>,
) -> Result<(EditResult, Ending), Failure> {
    let Edit { choice, screened, context, prompt, .. } = edit;
    let (deadline, mut outlet) = (Deadline::of_reply(run), Outlet::new(watch, listener));
    run.tab.use_model(&choice);
    let command = run.catalog.find(&screened.original.command, CommandKind::Edit)?;
    let for_model = &screened.for_model;
    let feedback = for_model.revision.as_ref().map(|revision| &revision.feedback);
    run.audit_text(
        || json!({"code": for_model.code, "instruction": for_model.instruction, "feedback": feedback}),
    )
    .await?;

    // Boxed, since each wrapper around a future holds room for it twice.
    let proposing = deadline.limit(Box::pin(propose(run, command, &choice, &screened, prompt, &mut outlet)));
    let proposal = listener.waiting_for(run, proposing).await;
    let Fitted { new_code, hunks } = outlet.release(proposal)?;
    run.audit_text(|| json!({"proposal": screened.vault.clone().hide(&new_code)})).await?;

    let outcome = JobOutcome { context, ..JobOutcome::default() };
    let ending = match hunks.len() {
        0 => Ending::Unchanged { message: "The model proposed no change.".to_owned(), outcome },
        1 => Ending::Succeeded { message: "Proposed 1 change.".to_owned(), outcome },
        count => Ending::Succeeded { message: format!("Proposed {count} changes."), outcome },
    };
    let EditRequest { file_path, code, .. } = &screened.original;
    let (job_id, file_path, old_code) = (run.job_id().to_owned(), file_path.clone(), code.clone());
    Ok((EditResult { job_id, file_path, old_code, new_code, hunks }, ending))
}

async fn propose(
    run: &Run,
    command: &Command,
    choice: &Choice,
    screened: &Arc<Screened>,
    mut prompt: Prompt,
    outlet: &mut Outlet<'_>,
) -> Result<Fitted, Failure> {
    let mut rejected: Option<String> = None;
    for _ in 0..MOST_REPLIES {
        if let Some(why) = &rejected {
            outlet.reset();
            prompt = run.catalog.edit_prompt(command, &screened.for_model, &screened.related, Some(why))?;
        }
        let reply = ask(run, command, choice, screened, &prompt, outlet).await?;
        let (screened, adds_only) = (screened.clone(), command.info().adds_only);
        let bytes = reply.len().max(screened.original.code.len());
        let is_in_doubt = asks_for_parts(&screened.for_model, rejected.as_deref())
            && may_be_a_fragment(&screened.original.code, &reply);
        match compute(bytes, move || fit(&screened, adds_only, &reply)).await? {
            Ok(_) if is_in_doubt => {
                rejected = Some("the reply was far shorter than the selection".to_owned())
            }
            Ok(fitted) => return Ok(fitted),
            Err(why) => rejected = Some(why),
        }
    }
    let detail = format!("The model was asked {MOST_REPLIES} times, and {}.", rejected.unwrap_or_default());
    Err(Failure::new(ErrorCode::UnusableReply, detail)
        .hint("Select less code, or say more exactly what you want."))
}

/// Returns the reply as the model wrote it. A leak stops the model at once.
async fn ask(
    run: &Run,
    command: &Command,
    choice: &Choice,
    screened: &Screened,
    prompt: &Prompt,
    outlet: &mut Outlet<'_>,
) -> Result<String, Failure> {
    let parts = &run.engine.parts;
    let (stable, rest) = prompt.user_parts();
    let mut show = outlet.show(screened, command.info().adds_only);
    if parts.gateway.answers_edits() {
        let messages = &[stable, rest].map(|text| Message { role: Role::User, text: text.to_owned() });
        let question = Question { system: &prompt.system, messages, max_tokens: reply_tokens(choice) };
        let reply = parts.gateway.answer(&run.tab, question, |text| show(Streamed::Text(text))).await?;
        if reply.is_cut {
            return Err(cut_off().hint("Select less code and try again."));
        }
        return Ok(reply.text);
    }

    let task = Task { tab: &run.tab, system: &prompt.system, user: rest };
    let (alarm, mut alarms) = mpsc::channel(1);
    let answer = parts.agents.answer(task, stable, |streamed| {
        if let Err(failure) = show(streamed) {
            let _already_raised = alarm.try_send(failure);
        }
    });
    let reply = tokio::select! {
        Some(failure) = alarms.recv() => Err(failure),
        reply = answer => reply,
    };
    alarms.try_recv().map_or(reply, Err)
}

fn reply_tokens(choice: &Choice) -> u32 {
    REPLY_TOKENS.min(choice.context_tokens / 2)
}

/// Runs work on so many bytes of text.
async fn compute<T: Send + 'static>(
    bytes: usize,
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Failure> {
    if bytes <= QUICK_BYTES { Ok(work()) } else { blocking(|| Ok(work())).await }
}

/// The error is a clause that says why the reply cannot be used. The model may be told it.
fn fit(screened: &Screened, adds_only: bool, reply: &str) -> Result<Fitted, String> {
    if screened.vault.stray(reply.as_bytes()).is_some() {
        return Err("the reply changes or invents a secret's placeholder".to_owned());
    }
    pantheon_change::fit(selection(&screened.original, adds_only), &screened.vault.restore(reply))
        .map_err(|unusable| screened.vault.clone().hide(&unusable.to_string()))
}

fn selection(request: &EditRequest, adds_only: bool) -> Selection<'_> {
    Selection {
        code: &request.code,
        path: &request.file_path,
        language: request.language_id.as_deref(),
        adds_only,
    }
}
