//! A snippet edit: a selection goes in, and a proposal comes out.

use std::sync::Arc;

use pantheon_agent::{Streamed, Task};
use pantheon_change::{Fitted, Preview, PreviewUpdate, Selection, Unusable};
use pantheon_prompt::Command;
use pantheon_protocol::{CommandKind, EditRequest, EditResult, ErrorCode, Failure, JobOutcome, limits};
use pantheon_store::Ending;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};

use crate::run::{Deadline, Run, cancelled};
use crate::{Engine, PATH_BYTES, blocking, check_size, interrupted, invalid};

/// The first reply, and one more after the model is told what was wrong with it.
const MOST_REPLIES: usize = 2;

/// An edit in progress. Dropping it stops the model.
pub struct Edit {
    pub job_id: String,
    /// Ends with [`EditUpdate::Done`].
    pub updates: UnboundedReceiver<EditUpdate>,
}

pub enum EditUpdate {
    /// More of the provisional new code.
    Delta(String),
    /// The provisional code so far is void.
    Reset,
    Done(Result<EditResult, Failure>),
}

impl Engine {
    /// Whatever can be refused without the model is refused here, before a job exists.
    pub async fn start_edit(&self, user: &str, request: EditRequest) -> Result<Edit, Failure> {
        self.parts.catalog.find(&request.command, CommandKind::Edit)?.check_edit(&request)?;
        check(&request)?;
        self.parts.gateway.provider().key()?;
        if self.draining.is_cancelled() {
            return Err(interrupted());
        }

        let store = &self.parts.store;
        let lease =
            store.start_edit(&self.parts.settings.worker, user, &request.command, &request.file_path).await?;
        let (sender, updates) = mpsc::unbounded_channel();
        let edit = Edit { job_id: lease.job_id.clone(), updates };
        let run = Run::new(self.clone(), lease, user.to_owned());
        self.tasks.spawn(async move {
            let result = run.complete(perform(&run, Arc::new(request), &sender)).await;
            let _nobody_listens = sender.send(EditUpdate::Done(result));
        });
        Ok(edit)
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
    request.revision.iter().try_for_each(|revision| {
        check_size("proposal to revise", &revision.previous_code, 2 * limits::SELECTION_BYTES, less_code)?;
        check_size("feedback", &revision.feedback, limits::INSTRUCTION_BYTES, fewer_words)
    })
}

async fn perform(
    run: &Run,
    request: Arc<EditRequest>,
    updates: &UnboundedSender<EditUpdate>,
) -> Result<(EditResult, Ending), Failure> {
    let deadline = Deadline::after(run.engine.parts.settings.edit_timeout, "PANTHEON_EDIT_TIMEOUT_SECS");
    let Fitted { new_code, hunks } = tokio::select! {
        fitted = run.cancellable(deadline.limit(propose(run, &request, updates))) => fitted?,
        () = updates.closed() => return Err(cancelled()),
    };
    let outcome = JobOutcome::default();
    let ending = match hunks.len() {
        0 => Ending::Unchanged { message: "The model proposed no change.".to_owned(), outcome },
        1 => Ending::Succeeded { message: "Proposed 1 change.".to_owned(), outcome },
        count => Ending::Succeeded { message: format!("Proposed {count} changes."), outcome },
    };
    let (job_id, file_path, old_code) =
        (run.job_id().to_owned(), request.file_path.clone(), request.code.clone());
    Ok((EditResult { job_id, file_path, old_code, new_code, hunks }, ending))
}

async fn propose(
    run: &Run,
    request: &Arc<EditRequest>,
    updates: &UnboundedSender<EditUpdate>,
) -> Result<Fitted, Failure> {
    let command = run.engine.parts.catalog.find(&request.command, CommandKind::Edit)?;
    let mut rejected = None;
    for _ in 0..MOST_REPLIES {
        if rejected.is_some() {
            let _nobody_listens = updates.send(EditUpdate::Reset);
        }
        match ask(run, command, request, rejected.as_deref(), updates).await? {
            Ok(fitted) => return Ok(fitted),
            Err(unusable) => rejected = Some(unusable.to_string()),
        }
    }
    let detail = format!("The model was asked {MOST_REPLIES} times, and {}.", rejected.unwrap_or_default());
    Err(Failure::new(ErrorCode::UnusableReply, detail)
        .hint("Select less code, or say more exactly what you want."))
}

async fn ask(
    run: &Run,
    command: &Command,
    request: &Arc<EditRequest>,
    rejected: Option<&str>,
    updates: &UnboundedSender<EditUpdate>,
) -> Result<Result<Fitted, Unusable>, Failure> {
    let (parts, adds_only) = (&run.engine.parts, command.info().adds_only);
    let prompt = parts.catalog.edit_prompt(command, request, rejected)?;
    let task = Task { tab: &run.tab, system: &prompt.system, user: &prompt.user };

    // It reads the whole selection, which may be large.
    let new_preview = || tokio::task::block_in_place(|| Preview::new(selection(request, adds_only)));
    let mut preview = new_preview();
    let show = |streamed: Streamed<'_>| {
        let changes = match streamed {
            Streamed::Text(text) => preview.push(text),
            Streamed::Restart => {
                preview = new_preview();
                vec![PreviewUpdate::Reset]
            }
        };
        for change in changes {
            let _nobody_listens = updates.send(match change {
                PreviewUpdate::Append(text) => EditUpdate::Delta(text),
                PreviewUpdate::Reset => EditUpdate::Reset,
            });
        }
    };
    let reply = parts.claude.answer(task, show).await?;

    let request = request.clone();
    blocking(move || Ok(pantheon_change::fit(selection(&request, adds_only), &reply))).await
}

fn selection(request: &EditRequest, adds_only: bool) -> Selection<'_> {
    Selection {
        code: &request.code,
        path: &request.file_path,
        language: request.language_id.as_deref(),
        adds_only,
    }
}
