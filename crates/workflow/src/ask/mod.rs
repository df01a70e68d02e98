//! A question: words, files or a diff go in, and an answer comes out. Nothing is changed.

mod conversation;
mod diff;
mod findings;
mod material;
mod message;
mod reply;
mod room;
mod screen;

use pantheon_index::tokens;
use pantheon_leak::Watch;
use pantheon_model::{Choice, Message, Question, Reply, Role};
use pantheon_prompt::{AnswerForm, AskInput, Catalog, Command};
use pantheon_protocol::{
    Answer, AskRequest, Attachment, CommandKind, Context, ErrorCode, Failure, Finding, JobOutcome, RuleFile,
    Turn,
};
use pantheon_secret::mask;
use pantheon_store::{Ending, History, Lease, LiveJob};
use serde_json::json;

pub(crate) use self::diff::{name_of, text_of};
use self::material::Material;
pub(crate) use self::reply::{json_objects, severity, unfenced, without_thoughts};
use self::room::{Room, start_of};
use crate::live::{Listener, Live, Update};
use crate::run::{Deadline, Run};
use crate::{Engine, Parts, cut_off, interrupted, invalid, leaked};

/// The first reply, and one more after the model is told what was wrong with it.
const MOST_REPLIES: usize = 2;
const KEPT: &str = "This answer was kept from the same question before.";

/// A question that may be put to a model.
pub(crate) struct Asking {
    /// With its secrets masked.
    request: AskRequest,
    choice: Choice,
    room: Room,
    history: History,
    material: Material,
}

/// What was read from a reply.
pub(crate) trait Understood {
    /// All of it that the model wrote.
    fn texts(&self) -> impl Iterator<Item = &str>;
}

/// A reply that can be used.
struct Said {
    text: String,
    findings: Option<Vec<Finding>>,
    notes: Vec<String>,
}

impl Engine {
    /// Whatever can be refused without the model is refused here, before a job exists.
    pub async fn ask(&self, user: &str, request: AskRequest) -> Result<Live<Answer>, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, &request.command, CommandKind::Ask).await?;
        if command.is_internal() {
            return Err(invalid(format!("`{}` cannot be asked alone.", request.command))
                .hint("`gods commands` lists the questions that can."));
        }
        command.check_ask(&request)?;
        let asking = Asking::prepare(self, user, &catalog, command, request).await?;
        let lease = asking.start_job(self, user, &catalog, command).await?;
        Ok(self.go_live(user, lease, catalog, async move |run, listener| {
            let answer = listener.waiting_for(&run, asking.perform(&run, &listener)).await?;
            let outcome = JobOutcome { context: answer.context.clone(), ..JobOutcome::default() };
            Ok((answer, Ending::Succeeded { message: "Answered.".to_owned(), outcome }))
        }))
    }
}

impl Asking {
    pub async fn prepare(
        engine: &Engine,
        user: &str,
        catalog: &Catalog,
        command: &Command,
        request: AskRequest,
    ) -> Result<Self, Failure> {
        let gateway = &engine.parts.gateway;
        let mut request = screen::screen(request)?;
        let mut history = engine.history(user, request.conversation_id.as_deref()).await?;
        // What was told to a local model must not reach a hosted one unasked.
        request.model = request.model.or_else(|| history.turns.last()?.model.clone());
        let choice = gateway.choose(user, request.model.as_deref(), command.tier()).await?;
        let bare =
            AskInput { message: &request.message, attachments: &request.attachments, ..AskInput::default() };
        let mut room = Room::of(&choice, &catalog.ask_prompt(command, &bare)?)?;
        let material = Material::read(engine, user, &request, &mut room).await?;
        history
            .turns
            .iter_mut()
            .for_each(|turn| turn.attachments.retain(|attached| material.admits(attached)));
        Ok(Self { request, choice, room, history, material })
    }

    pub async fn start_job(
        &self,
        engine: &Engine,
        user: &str,
        catalog: &Catalog,
        command: &Command,
    ) -> Result<Lease, Failure> {
        let Parts { store, settings, .. } = &*engine.parts;
        if engine.draining.is_cancelled() {
            return Err(interrupted());
        }
        let args: Vec<_> = self.request.files.iter().map(|file| mask(&file.path).into_owned()).collect();
        let version = catalog.prompt_version(command);
        let (kind, command) = (CommandKind::Ask, &*self.request.command);
        let job = LiveJob { owner: user, kind, command, args: &args, prompt_version: Some(&version) };
        Ok(store.start(&settings.worker, job, settings.job_limits).await?)
    }

    /// With its secrets masked.
    pub fn request(&self) -> &AskRequest {
        &self.request
    }

    pub fn context(&self) -> Option<&Context> {
        self.material.context.as_ref()
    }

    pub fn is_withheld(&self, path: &str) -> bool {
        self.material.is_withheld(path)
    }

    pub async fn begin(&self, run: &Run) -> Result<(), Failure> {
        run.tab.use_model(&self.choice);
        let AskRequest { message, attachments, .. } = &self.request;
        run.audit_text(|| json!({"message": message, "attachments": attachments})).await
    }

    /// Adds what the engine knows, cut to half of the room, and fills the rest with excerpts.
    pub async fn fill(
        &mut self,
        run: &Run,
        mut rules: Vec<RuleFile>,
        mut background: Vec<Attachment>,
    ) -> Result<(), Failure> {
        let texts = rules.iter_mut().map(|rule| &mut rule.text);
        let mut texts: Vec<_> = texts.chain(background.iter_mut().map(|it| &mut it.text)).collect();
        // What a short text leaves goes to the longer ones.
        texts.sort_by_key(|text| text.len());
        let mut left = self.room.left / 2;
        for (sharers, text) in (1..=texts.len() as u32).rev().zip(texts) {
            text.truncate(start_of(text, left / sharers).len());
            left = left.saturating_sub(tokens(text));
            self.room.take(tokens(text));
        }
        self.material.rules.extend(rules);
        self.material.add_context(run, &self.request, &self.history, &self.room).await?;
        // Only now, so that it does not steer the search.
        self.request.attachments.extend(background);
        Ok(())
    }

    /// What the user should know of the model and of what it was shown.
    pub fn notes(&self, reply: &Reply) -> Vec<String> {
        let cached = reply.is_cached.then(|| KEPT.to_owned());
        self.choice.note.iter().chain(&self.material.notes).cloned().chain(cached).collect()
    }

    async fn perform(mut self, run: &Run, listener: &Listener<Answer>) -> Result<Answer, Failure> {
        let catalog = &run.catalog;
        let command = catalog.find(&self.request.command, CommandKind::Ask)?;
        self.begin(run).await?;

        let mut notes: Vec<_> = self.choice.note.iter().cloned().collect();
        notes.extend(conversation::fit(run, &self.request, &mut self.history, &mut self.room).await?);
        if command.answer() != AnswerForm::Message {
            self.material.add_context(run, &self.request, &self.history, &self.room).await?;
        }
        self.material.context.iter().for_each(|context| listener.send(Update::Context(context.clone())));

        let understand = |reply: &Reply| self.understand(command.answer(), reply);
        let answering = self.answer(run, command, Some(listener), understand);
        let (said, reply) = Deadline::of_reply(run).limit(answering).await?;
        run.audit_text(|| json!({"answer": said.text, "findings": said.findings})).await?;
        let partial = self.material.diff.is_partial();
        notes.extend(self.material.notes.into_iter().chain(said.notes));
        notes.extend(reply.is_cached.then(|| KEPT.to_owned()));

        let AskRequest { message, files, attachments, model, .. } = self.request.clone();
        let job_id = run.job_id().to_owned();
        let turn = Turn { job_id: job_id.clone(), message, files, attachments, answer: said.text, model };
        let conversation_id = conversation::keep(run, &self.request, &turn).await?;
        let (findings, context) = (said.findings, self.material.context);
        Ok(Answer {
            job_id,
            text: turn.answer,
            findings,
            model: reply.model,
            notes,
            partial,
            context,
            conversation_id,
        })
    }

    /// All that the model wrote has passed the leak guard, or is dropped.
    ///
    /// The inner error of `understand` is a clause that says why the model should try again.
    pub async fn answer<T: Understood>(
        &self,
        run: &Run,
        command: &Command,
        listener: Option<&Listener<Answer>>,
        understand: impl Fn(&Reply) -> Result<Result<T, String>, Failure>,
    ) -> Result<(T, Reply), Failure> {
        let (catalog, gateway) = (&run.catalog, &run.engine.parts.gateway);
        let (form, mut watch) = (command.answer(), self.watch(Watch::new(catalog.private_text(command))));
        let mut rejected = None;
        for _ in 0..MOST_REPLIES {
            let prompt = catalog.ask_prompt(command, &self.input(rejected.as_deref()))?;
            let mut messages = conversation::messages(catalog, command, &self.history)?;
            // Once there are earlier turns, the rules come after them, and it is the turns that are cached.
            let (stable, rest) = if messages.is_empty() { prompt.user_parts() } else { ("", &*prompt.user) };
            messages.extend([stable, rest].map(|text| Message { role: Role::User, text: text.to_owned() }));
            let question =
                Question { system: &prompt.system, messages: &messages, max_tokens: self.room.reply };
            let show = |text: String| {
                if let Some(listener) = listener.filter(|_| form == AnswerForm::Text) {
                    listener.delta(text);
                }
            };
            let read = |text: &str| watch.push(text).map(show).map_err(leaked);
            let reply = gateway.answer(&run.tab, question, read).await;
            // A provider's error can quote the prompt.
            let reply = reply.or_else(|failure| {
                watch.observe(failure.detail.as_bytes());
                watch.check().map_err(leaked).and(Err(failure))
            })?;

            watch.observe(reply.text.as_bytes());
            let said = understand(&reply)?;
            // JSON's escapes could disguise a copy.
            match &said {
                Ok(said) => said.texts().for_each(|text| watch.observe(text.as_bytes())),
                Err(why) => watch.observe(why.as_bytes()),
            }
            let held_back = watch.flush().map_err(leaked)?;
            match said {
                Ok(said) => {
                    show(held_back);
                    return Ok((said, reply));
                }
                Err(why) => rejected = Some(why),
            }
            listener.inspect(|listener| listener.send(Update::Reset));
        }
        let detail =
            format!("The model was asked {MOST_REPLIES} times, and {}.", rejected.unwrap_or_default());
        Err(Failure::new(ErrorCode::UnusableReply, detail)
            .hint("Try again, or with another model (--model)."))
    }

    fn understand(&self, form: AnswerForm, reply: &Reply) -> Result<Result<Said, String>, Failure> {
        let plain = |text| Said { text, findings: None, notes: Vec::new() };
        let said = match form {
            _ if reply.text.trim().is_empty() => Err("its reply was empty"),
            AnswerForm::Text => {
                let cut = reply.is_cut.then(|| "The answer stopped at the model's token limit.".to_owned());
                Ok(Said { notes: cut.into_iter().collect(), ..plain(reply.text.clone()) })
            }
            _ if reply.is_cut => return Err(cut_off().hint("Ask about a smaller change.")),
            AnswerForm::Message => message::read(without_thoughts(&reply.text)).map(plain),
            AnswerForm::Findings => {
                findings::read(without_thoughts(&reply.text), &self.material.shown_files())
            }
        };
        Ok(said.map_err(String::from))
    }

    fn input<'a>(&'a self, rejected: Option<&'a str>) -> AskInput<'a> {
        let Material { rules, excerpts, diff, notes, .. } = &self.material;
        let AskRequest { message, attachments, .. } = &self.request;
        AskInput {
            message,
            rules,
            excerpts,
            attachments,
            diff: &diff.text,
            notes,
            summary: &self.history.summary,
            rejected,
        }
    }

    /// Nothing that the user supplied is taken for a leak.
    fn watch(&self, mut watch: Watch) -> Watch {
        let (input, earlier) = (self.input(None), self.history.turns.iter());
        let attachments = earlier.clone().flat_map(|turn| &turn.attachments).chain(input.attachments);
        [input.message, input.diff]
            .into_iter()
            .chain(earlier.map(|turn| &*turn.message))
            .chain(attachments.map(|attachment| &*attachment.text))
            .chain(input.rules.iter().map(|rule| &*rule.text))
            .chain(input.excerpts.iter().map(|(_, text)| &**text))
            .for_each(|text| watch.excuse(text.as_bytes()));
        watch
    }
}

impl Understood for Said {
    fn texts(&self) -> impl Iterator<Item = &str> {
        let findings = self.findings.iter().flatten().map(|finding| &finding.message);
        [&self.text].into_iter().chain(findings).chain(&self.notes).map(String::as_str)
    }
}
