//! Repositories' knowledge. A base is all the entries of one remote, or of one project.

use pantheon_audit::Event;
use pantheon_protocol::{Failure, KnowledgeEntry};

use crate::db::{Row, Target, sql};
use crate::{Error, Result, Store, new_id, now, rfc3339};

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub entry: KnowledgeEntry,
    /// A section's place in its document.
    pub place: u32,
}

/// A project's remote.
#[derive(Clone, Debug, PartialEq)]
pub struct Tie {
    pub repo_url: String,
    pub base: String,
}

/// What there is for a request. A base that has no entry has no revision.
#[derive(Debug, Default, PartialEq)]
pub struct Located {
    pub has_project: bool,
    pub tie: Option<Tie>,
    pub own_revision: Option<String>,
    pub remote_revision: Option<String>,
}

#[derive(Debug, Default)]
pub struct Revised {
    pub added: Vec<Stored>,
    /// Entries that stay, at another place.
    pub moved: Vec<Stored>,
    pub removed: Vec<Stored>,
    /// How many of the offered entries were there already.
    pub unchanged: usize,
}

/// The present, as an entry records it.
pub fn timestamp() -> String {
    rfc3339(now())
}

impl Store {
    /// Returns whether the user has such a project.
    pub async fn tie_project(&self, owner: &str, project_id: &str, tie: Option<&Tie>) -> Result<bool> {
        let update =
            sql("UPDATE projects SET repo_url = $3, knowledge_name = $4 WHERE id = $1 AND owner = $2")
                .bind(project_id)
                .bind(owner)
                .bind(tie.map(|tie| tie.repo_url.as_str()))
                .bind(tie.map(|tie| tie.base.as_str()));
        Ok(update.execute(&self.db).await? > 0)
    }

    /// One query. `remote_base` counts in place of the one that the project is tied to.
    pub async fn locate_knowledge(
        &self,
        owner: &str,
        project_id: Option<&str>,
        remote_base: Option<&str>,
    ) -> Result<Located> {
        let row: Row = sql(
            "SELECT projects.id, projects.repo_url, projects.knowledge_name,
                    own.revision AS own_revision, shared.revision AS remote_revision
             FROM (SELECT 1 AS one) AS asked
             LEFT JOIN projects ON projects.owner = $1 AND projects.id = $2
             LEFT JOIN knowledge_bases AS own ON own.name = projects.id
             LEFT JOIN knowledge_bases AS shared ON shared.name = COALESCE(NULLIF($3, ''), projects.knowledge_name)",
        )
        .bind(owner)
        .bind(project_id.unwrap_or_default())
        .bind(remote_base.unwrap_or_default())
        .one(self.db.quick())
        .await?;
        let text = |column: &str| row.get::<Option<String>>(column);
        Ok(Located {
            has_project: text("id")?.is_some(),
            tie: text("repo_url")?
                .zip(text("knowledge_name")?)
                .map(|(repo_url, base)| Tie { repo_url, base }),
            own_revision: text("own_revision")?,
            remote_revision: text("remote_revision")?,
        })
    }

    /// In the order of their ids.
    pub async fn knowledge(&self, base: &str) -> Result<Vec<Stored>> {
        entries(&self.db, base).await
    }

    /// Makes and audits the change that `revise` derives from the present entries. Nobody else changes them meanwhile.
    pub async fn revise_knowledge(
        &self,
        user: &str,
        base: &str,
        revise: impl FnOnce(Vec<Stored>) -> std::result::Result<Revised, Failure> + Send,
    ) -> Result<Revised> {
        let mut transaction = self.db.begin().await?;
        let lock = sql("INSERT INTO knowledge_bases (name, revision) VALUES ($1, $2)
             ON CONFLICT (name) DO UPDATE SET revision = $2");
        lock.bind(base).bind(new_id()?).execute(&mut transaction).await?;
        let revised = revise(entries(&mut transaction, base).await?).map_err(Error::OverLimit)?;
        let Revised { added, moved, removed, .. } = &revised;
        if added.is_empty() && moved.is_empty() && removed.is_empty() {
            return Ok(revised);
        }

        for Stored { entry, .. } in removed {
            let delete = sql("DELETE FROM knowledge WHERE base = $1 AND id = $2");
            delete.bind(base).bind(&entry.id).execute(&mut transaction).await?;
        }
        for Stored { entry, place } in added.iter().chain(moved) {
            let insert = sql("INSERT INTO knowledge (base, id, place, entry) VALUES ($1, $2, $3, $4)
                 ON CONFLICT (base, id) DO UPDATE SET place = $3");
            let insert = insert.bind(base).bind(&entry.id).bind(i64::from(*place));
            insert.bind(serde_json::to_string(entry)?).execute(&mut transaction).await?;
        }
        let delete_if_empty = sql(
            "DELETE FROM knowledge_bases WHERE name = $1 AND NOT EXISTS (SELECT 1 FROM knowledge WHERE base = $1)",
        );
        delete_if_empty.bind(base).execute(&mut transaction).await?;

        let event = Event::KnowledgeChanged { repository: base, added: &ids(added), removed: &ids(removed) };
        self.audit_in(&mut transaction, Some(user), &event).await?;
        transaction.commit().await?;
        Ok(revised)
    }
}

async fn entries<'a>(on: impl Into<Target<'a>>, base: &str) -> Result<Vec<Stored>> {
    let select = sql("SELECT entry, place FROM knowledge WHERE base = $1 ORDER BY id");
    let rows: Vec<(String, i64)> = select.bind(base).all(on).await?;
    rows.iter()
        .map(|(entry, place)| Ok(Stored { entry: serde_json::from_str(entry)?, place: *place as u32 }))
        .collect()
}

fn ids(entries: &[Stored]) -> Vec<String> {
    entries.iter().map(|stored| stored.entry.id.clone()).collect()
}

#[cfg(test)]
mod tests {
    use pantheon_protocol::{KnowledgeContent, KnowledgeKind, KnowledgeVia};

    use super::*;
    use crate::tests::on_both;

    const REMOTE: &str = "git.test/acme/app";

    fn adding(id: &str) -> Revised {
        let (source, title, text) = (String::new(), String::new(), "Use tabs.".to_owned());
        let entry = KnowledgeEntry {
            id: id.to_owned(),
            content: KnowledgeContent { kind: KnowledgeKind::Standard, source, title, text },
            added_by: "a".to_owned(),
            via: KnowledgeVia::Add,
            job_id: None,
            added_at: timestamp(),
        };
        Revised { added: vec![Stored { entry, place: 0 }], ..Revised::default() }
    }

    #[tokio::test]
    async fn a_project_leads_its_owner_alone_to_its_remote() {
        on_both(async |store| {
            let project = store.create_project("a").await.unwrap();
            let tie = Tie { repo_url: "git@git.test:acme/app.git".into(), base: REMOTE.into() };
            assert!(!store.tie_project("b", &project, Some(&tie)).await.unwrap());
            assert!(store.tie_project("a", &project, Some(&tie)).await.unwrap());
            let locate = async |user, base| store.locate_knowledge(user, Some(&project), base).await.unwrap();
            assert_eq!(
                locate("a", None).await,
                Located { has_project: true, tie: Some(tie), ..Located::default() }
            );

            store.revise_knowledge("a", REMOTE, |_| Ok(adding("1"))).await.unwrap();
            let revision = locate("a", None).await.remote_revision;
            assert!(revision.is_some());
            assert_eq!(locate("b", None).await, Located::default());
            assert_eq!(locate("a", Some("git.test/other")).await.remote_revision, None);

            store.revise_knowledge("a", REMOTE, |_| Ok(Revised::default())).await.unwrap();
            assert_eq!(locate("a", None).await.remote_revision, revision);
            let clear = |removed| Ok(Revised { removed, ..Revised::default() });
            store.revise_knowledge("a", REMOTE, clear).await.unwrap();
            assert_eq!(locate("a", None).await.remote_revision, None);
            assert_eq!(store.audit_head().await.unwrap().number, 2);
        })
        .await;
    }

    #[tokio::test]
    async fn each_change_sees_the_one_before_it() {
        on_both(async |store| {
            let mut writers = tokio::task::JoinSet::new();
            for _ in 0..6 {
                let store = store.clone();
                let next = |entries: Vec<Stored>| Ok(adding(&entries.len().to_string()));
                writers.spawn(async move { store.revise_knowledge("a", REMOTE, next).await.unwrap() });
            }
            writers.join_all().await;
            assert_eq!(ids(&store.knowledge(REMOTE).await.unwrap()), ["0", "1", "2", "3", "4", "5"]);
        })
        .await;
    }
}
