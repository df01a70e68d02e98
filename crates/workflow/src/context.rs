//! What of a working tree a model is shown, and the user's say in it.

use pantheon_index::{Index, Selected, Wish};
use pantheon_protocol::{
    Context, ContextChoices, ContextRequest, ErrorCode, Excerpt, Failure, Place, SearchMode, WorkingTree,
    limits,
};
use pantheon_secret::mask;

use crate::flow::plain_path;
use crate::{Engine, blocking, check_size, invalid};

pub(crate) struct Need {
    pub question: String,
    pub named: Vec<Place>,
    /// A file that the model sees anyway.
    pub shown: Option<String>,
    pub budget_tokens: u32,
    pub mode: SearchMode,
}

impl Engine {
    /// What a question would be sent with, if the model's window had room for the whole budget.
    pub async fn preview_context(&self, user: &str, request: ContextRequest) -> Result<Context, Failure> {
        check_size("question", &request.question, limits::QUESTION_BYTES, "Say it in fewer words.")?;
        let need = Need {
            question: request.question,
            named: plain_places(request.files)?,
            shown: None,
            budget_tokens: self.parts.settings.context_tokens,
            mode: SearchMode::Hybrid,
        };
        // Named files are read from the uploads, which an index that is ready does not look after.
        self.project(user, &request.working_tree.snapshot.project_id).await?;
        let index = self.index(user, &request.working_tree.snapshot).await?;
        Ok(select(self, user, index, &request.working_tree, need).await?.0)
    }

    pub async fn context_choices(&self, user: &str, project_id: &str) -> Result<ContextChoices, Failure> {
        self.parts.store.context_choices(user, project_id).await?.ok_or_else(no_project)
    }

    /// Returns the choices as they are kept.
    pub async fn choose_context(
        &self,
        user: &str,
        project_id: &str,
        choices: ContextChoices,
    ) -> Result<ContextChoices, Failure> {
        let choices =
            ContextChoices { pinned: plain_paths(&choices.pinned)?, dropped: plain_paths(&choices.dropped)? };
        if let Some(both) = choices.pinned.iter().find(|path| choices.dropped.contains(path)) {
            return Err(invalid(format!("{both} is both pinned and dropped.")).hint("Keep it in one list."));
        }
        let is_kept = self.parts.store.choose_context(user, project_id, &choices).await?;
        if is_kept { Ok(choices) } else { Err(no_project()) }
    }
}

/// The account for the user, and the texts for the model.
pub(crate) async fn select(
    engine: &Engine,
    user: &str,
    index: Index,
    tree: &WorkingTree,
    need: Need,
) -> Result<(Context, Vec<(Excerpt, String)>), Failure> {
    let choices = engine.context_choices(user, &tree.snapshot.project_id).await?;
    let recent: Vec<_> = tree.recent.iter().take(limits::NAMED_FILES).cloned().collect();
    let Need { question, named, shown, budget_tokens, mode } = need;
    let Selected { excerpts, notes } = blocking(move || {
        // It may be embedded by an outside service.
        let question = &mask(&question);
        let (named, choices, recent, shown) = (&named, &choices, &recent, shown.as_deref());
        index.context(&Wish { question, named, choices, recent, shown, budget_tokens, mode })
    })
    .await?;
    let context = Context {
        project_id: tree.snapshot.project_id.clone(),
        tree: tree.snapshot.tree.clone(),
        budget_tokens,
        excerpts: excerpts.iter().map(|(excerpt, _)| excerpt.clone()).collect(),
        notes,
        extras: Vec::new(),
    };
    Ok((context, excerpts))
}

pub(crate) fn plain_places(places: Vec<Place>) -> Result<Vec<Place>, Failure> {
    check_count(places.len())?;
    let plain = |Place { path, lines }| {
        if lines.is_some_and(|lines| lines.first == 0 || lines.last < lines.first) {
            return Err(invalid(format!("The lines of {path:?} are no range."))
                .hint("Count from 1, and give the first line before the last."));
        }
        Ok(Place { path: file_or_folder(&path)?, lines })
    };
    places.into_iter().map(plain).collect()
}

fn plain_paths(paths: &[String]) -> Result<Vec<String>, Failure> {
    check_count(paths.len())?;
    let mut distinct = Vec::new();
    for path in paths {
        let path = file_or_folder(path)?;
        if !distinct.contains(&path) {
            distinct.push(path);
        }
    }
    Ok(distinct)
}

fn file_or_folder(path: &str) -> Result<String, Failure> {
    plain_path(path)?
        .ok_or_else(|| invalid("That path is the whole repository.").hint("Name a file or a folder in it."))
}

fn check_count(count: usize) -> Result<(), Failure> {
    if count <= limits::NAMED_FILES {
        return Ok(());
    }
    let detail = format!("The request names {count} files, and the limit is {}.", limits::NAMED_FILES);
    Err(Failure::new(ErrorCode::TooLarge, detail).hint("Name their folder instead."))
}

fn no_project() -> Failure {
    Failure::new(ErrorCode::NotFound, "You have no project with that id.")
        .hint("Create one with POST /projects.")
}
