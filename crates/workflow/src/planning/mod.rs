//! A model writes a plan, or reviews one. Both are questions, so they change nothing.

mod critique;
mod draft;
mod grounding;

use pantheon_model::Reply;
use pantheon_plan::one_line;
use pantheon_protocol::{
    CommandKind, ErrorCode, Failure, JobOutcome, PLAN_COMMAND, PLAN_REVIEW_COMMAND, PlanAnswer, PlanDraft,
    PlanRequest, PlanReview, PlanReviewRequest,
};
use pantheon_secret::{mask, mask_placeholders};
use pantheon_store::Ending;
use serde_json::{Value, json};

use self::critique::Reviewed;
use self::draft::{Draft, Interview};
use self::grounding::{Ground, attached_requirements, attachment, question};
use crate::ask::{Asking, Understood, without_thoughts};
use crate::knowledge::Learnt;
use crate::live::Live;
use crate::plugins::{Chosen, Hook};
use crate::run::{Deadline, Run};
use crate::{Engine, cut_off, invalid};

const MOST_ANSWERS: usize = 50;

impl Engine {
    /// Whatever can be refused without the model is refused here, before a job exists.
    pub async fn plan(&self, user: &str, request: PlanRequest) -> Result<Live<PlanDraft>, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, PLAN_COMMAND, CommandKind::Ask).await?;
        let PlanRequest { requirements, answers, may_ask, grounding } = request;
        let interview = Interview { answers: screened(answers)?, may_ask };
        let mut attachments = vec![attached_requirements(requirements)?];
        if !interview.answers.is_empty() {
            let pairs =
                interview.answers.iter().map(|it| format!("Q: {}\nA: {}\n\n", it.question, it.answer));
            attachments.push(attachment("the answers so far", pairs.collect()));
        }
        let message =
            if may_ask { "Plan this. You may ask me one question." } else { "Plan this. Ask me nothing." };
        let ground = Ground::of(self, user, &grounding).await?;
        let question = question(PLAN_COMMAND, message.to_owned(), attachments, grounding);
        let asking = Asking::prepare(self, user, &catalog, command, question).await?;
        let plugins = match &ground.tree {
            Some((objects, tree)) => Some(Chosen::of(self, objects, Some(*tree)).await?),
            None => None,
        };

        let lease = asking.start_job(self, user, &catalog, command).await?;
        let mut work = Work { asking, ground };
        Ok(self.go_live(user, lease, catalog, async move |run, listener| {
            let draft = listener.waiting_for(&run, work.draft(&run, &interview, plugins.as_ref())).await?;
            let message = if draft.plan.is_some() { "Planned." } else { "Asked a question." };
            Ok((draft, work.ending(message)))
        }))
    }

    pub async fn review_plan(
        &self,
        user: &str,
        request: PlanReviewRequest,
    ) -> Result<Live<PlanReview>, Failure> {
        let catalog = self.catalog();
        let command = self.command(&catalog, user, PLAN_REVIEW_COMMAND, CommandKind::Ask).await?;
        let PlanReviewRequest { plan, requirements, instruction, grounding } = request;
        pantheon_plan::check(&plan)?;
        let mut attachments: Vec<_> =
            requirements.map(attached_requirements).transpose()?.into_iter().collect();
        let has_requirements = !attachments.is_empty();
        attachments.push(attachment("the plan", pantheon_plan::to_yaml(&plan)?));
        let ground = Ground::of(self, user, &grounding).await?;
        let question = question(PLAN_REVIEW_COMMAND, instruction.unwrap_or_default(), attachments, grounding);
        let asking = Asking::prepare(self, user, &catalog, command, question).await?;

        let lease = asking.start_job(self, user, &catalog, command).await?;
        let (mut work, reviewed) = (Work { asking, ground }, Reviewed { plan, has_requirements });
        Ok(self.go_live(user, lease, catalog, async move |run, listener| {
            let review = listener.waiting_for(&run, work.review(&run, &reviewed)).await?;
            Ok((review, work.ending("Reviewed.")))
        }))
    }
}

struct Work {
    asking: Asking,
    ground: Ground,
}

/// What a model said, with what the user should know about it.
struct Heard<T> {
    said: T,
    model: String,
    notes: Vec<String>,
}

impl Work {
    async fn draft(
        &mut self,
        run: &Run,
        interview: &Interview,
        plugins: Option<&Chosen>,
    ) -> Result<PlanDraft, Failure> {
        self.asking.begin(run).await?;
        let requirements = self.asking.request().attachments.first().map(|attached| &attached.text);
        let subject = json!({"requirements": requirements, "answers": interview.answers});
        call(plugins, run, Hook::BeforePlan, subject).await?;
        // At once, so that an interview that breaks off has not been in vain.
        for PlanAnswer { question, answer, .. } in interview.answers.iter().filter(|given| !given.assumed) {
            run.engine.learn(&run.owner, self.ground.subject(), Learnt::Answer { question, answer }).await?;
        }

        let Heard { said, model, notes } = self.consult(run, |reply| interview.read(reply)).await?;
        let (plan, question) = match said {
            Draft::Plan(plan) => (Some(plan), None),
            Draft::Question(question) => (None, Some(question)),
        };
        run.audit_text(|| json!({"plan": plan, "question": question})).await?;
        if let Some(plan) = &plan {
            call(plugins, run, Hook::AfterPlan, json!({"plan": plan})).await?;
        }
        Ok(PlanDraft { job_id: run.job_id().to_owned(), plan, question, model, notes })
    }

    async fn review(&mut self, run: &Run, reviewed: &Reviewed) -> Result<PlanReview, Failure> {
        self.asking.begin(run).await?;
        let Heard { said, model, notes } = self.consult(run, |reply| reviewed.read(reply)).await?;
        let review = PlanReview { job_id: run.job_id().to_owned(), model, notes, ..said };
        run.audit_text(|| json!({"review": review})).await?;
        Ok(review)
    }

    async fn consult<T: Understood>(
        &mut self,
        run: &Run,
        read: impl Fn(&str) -> Result<T, String>,
    ) -> Result<Heard<T>, Failure> {
        let command = run.catalog.find(&self.asking.request().command, CommandKind::Ask)?;
        let mut notes = self.ground.brief(run, &mut self.asking).await?;
        let understand = |reply: &Reply| {
            if reply.is_cut {
                return Err(cut_off().hint("Split the requirements, and make a plan for each part."));
            }
            Ok(read(&mask_placeholders(without_thoughts(&reply.text))))
        };
        // A plan takes longer to write than an answer does.
        let answering = self.asking.answer(run, command, None, understand);
        let (said, reply) = Deadline::of_flow(run).limit(answering).await?;
        notes.extend(self.asking.notes(&reply));
        Ok(Heard { said, model: reply.model, notes })
    }

    fn ending(&self, message: &str) -> Ending {
        let outcome = JobOutcome { context: self.asking.context().cloned(), ..JobOutcome::default() };
        Ending::Succeeded { message: message.to_owned(), outcome }
    }
}

/// Without a tree, there are no settings that could choose a plugin.
async fn call(plugins: Option<&Chosen>, run: &Run, hook: Hook, subject: Value) -> Result<(), Failure> {
    match plugins {
        Some(plugins) => plugins.call(run, hook, subject).await,
        None => Ok(()),
    }
}

/// They go into the plan's file, so their secrets are masked for good.
fn screened(answers: Vec<PlanAnswer>) -> Result<Vec<PlanAnswer>, Failure> {
    if answers.len() > MOST_ANSWERS {
        let detail = format!("A plan takes at most {MOST_ANSWERS} answers.");
        return Err(Failure::new(ErrorCode::TooLarge, detail).hint("Put them in the requirements."));
    }
    let screen = |PlanAnswer { question, answer, assumed }| {
        let (question, answer) = (one_line(&mask(&question)), mask(answer.trim()).into_owned());
        if question.is_empty() || answer.is_empty() {
            return Err(
                invalid("An answer needs both its `question` and its `answer`.").hint("Leave it out.")
            );
        }
        Ok(PlanAnswer { question, answer, assumed })
    };
    answers.into_iter().map(screen).collect()
}
