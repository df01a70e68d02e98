//! Users' conversations, turn by turn.

use pantheon_protocol::{Conversation, ConversationInfo, ConversationList, Turn};

use crate::db::{Row, Transaction, sql};
use crate::{Result, Store, new_id, now, rfc3339};

pub struct NewConversation<'a> {
    pub owner: &'a str,
    pub project_id: Option<&'a str>,
    pub title: &'a str,
}

pub struct ConversationQuery<'a> {
    pub project_id: Option<&'a str>,
    /// A conversation's id: list only older ones.
    pub before: Option<&'a str>,
    pub limit: u32,
}

/// What a model is to see of a conversation.
#[derive(Default)]
pub struct History {
    pub summary: String,
    /// How many turns the summary stands for.
    pub summarised: usize,
    /// The turns after those.
    pub turns: Vec<Turn>,
}

impl Store {
    /// Returns the conversation's id.
    pub async fn begin_conversation(&self, new: NewConversation<'_>, first: &Turn) -> Result<String> {
        let (id, mut transaction) = (new_id()?, self.db.begin().await?);
        sql(
            "INSERT INTO conversations (id, owner, project_id, title, updated_at) VALUES ($1, $2, $3, $4, $5)",
        )
        .bind(&id)
        .bind(new.owner)
        .bind(new.project_id)
        .bind(new.title)
        .bind(now())
        .execute(&mut transaction)
        .await?;
        add_turn(&mut transaction, new.owner, &id, first).await?;
        transaction.commit().await?;
        Ok(id)
    }

    /// Returns whether the conversation is still there.
    pub async fn add_turn(&self, owner: &str, id: &str, turn: &Turn) -> Result<bool> {
        let mut transaction = self.db.begin().await?;
        let is_added = add_turn(&mut transaction, owner, id, turn).await?;
        transaction.commit().await?;
        Ok(is_added)
    }

    pub async fn history(&self, owner: &str, id: &str) -> Result<Option<History>> {
        let Some(row) = self.conversation_row(owner, id).await? else { return Ok(None) };
        let summarised: i64 = row.get("summarised")?;
        let turns = self.turns_after(id, summarised).await?;
        Ok(Some(History { summary: row.get("summary")?, summarised: summarised as usize, turns }))
    }

    /// Of two summaries that are made at once, the one that covers more stays.
    pub async fn summarise(&self, id: &str, summary: &str, turns: usize) -> Result<()> {
        sql("UPDATE conversations SET summary = $2, summarised = $3 WHERE id = $1 AND summarised < $3")
            .bind(id)
            .bind(summary)
            .bind(turns as i64)
            .execute(&self.db)
            .await?;
        Ok(())
    }

    pub async fn conversation(&self, owner: &str, id: &str) -> Result<Option<Conversation>> {
        let Some(row) = self.conversation_row(owner, id).await? else { return Ok(None) };
        Ok(Some(Conversation { info: read_info(&row)?, turns: self.turns_after(id, 0).await? }))
    }

    pub async fn conversations(&self, owner: &str, query: ConversationQuery<'_>) -> Result<ConversationList> {
        let rows: Vec<Row> = sql(
            "SELECT id, project_id, title, turn_count, updated_at FROM conversations
             WHERE owner = $1 AND ($2 = '' OR project_id = $2)
               AND ($3 = '' OR (updated_at, id) < (SELECT updated_at, id FROM conversations WHERE id = $3 AND owner = $1))
             ORDER BY updated_at DESC, id DESC LIMIT $4",
        )
        .bind(owner)
        .bind(query.project_id.unwrap_or_default())
        .bind(query.before.unwrap_or_default())
        .bind(i64::from(query.limit) + 1)
        .all(&self.db)
        .await?;
        let conversations =
            rows.iter().take(query.limit as usize).map(read_info).collect::<Result<Vec<_>>>()?;
        let last = conversations.last().filter(|_| rows.len() > conversations.len());
        Ok(ConversationList { next: last.map(|info| info.conversation_id.clone()), conversations })
    }

    /// Returns whether there was one.
    pub async fn delete_conversation(&self, owner: &str, id: &str) -> Result<bool> {
        let delete = sql("DELETE FROM conversations WHERE id = $1 AND owner = $2");
        Ok(delete.bind(id).bind(owner).execute(&self.db).await? > 0)
    }

    async fn conversation_row(&self, owner: &str, id: &str) -> Result<Option<Row>> {
        let select = sql("SELECT * FROM conversations WHERE id = $1 AND owner = $2");
        select.bind(id).bind(owner).optional(&self.db).await
    }

    async fn turns_after(&self, id: &str, number: i64) -> Result<Vec<Turn>> {
        let select = sql("SELECT turn FROM turns WHERE conversation_id = $1 AND number > $2 ORDER BY number");
        let turns: Vec<String> = select.bind(id).bind(number).all(&self.db).await?;
        turns.iter().map(|turn| Ok(serde_json::from_str(turn)?)).collect()
    }
}

async fn add_turn(transaction: &mut Transaction, owner: &str, id: &str, turn: &Turn) -> Result<bool> {
    let update = sql(
        "UPDATE conversations SET turn_count = turn_count + 1, updated_at = $3 WHERE id = $1 AND owner = $2
         RETURNING turn_count",
    );
    let number: Option<i64> = update.bind(id).bind(owner).bind(now()).optional(&mut *transaction).await?;
    let Some(number) = number else { return Ok(false) };
    let insert = sql("INSERT INTO turns (conversation_id, number, turn) VALUES ($1, $2, $3)");
    insert.bind(id).bind(number).bind(serde_json::to_string(turn)?).execute(transaction).await?;
    Ok(true)
}

fn read_info(row: &Row) -> Result<ConversationInfo> {
    Ok(ConversationInfo {
        conversation_id: row.get("id")?,
        title: row.get("title")?,
        project_id: row.get("project_id")?,
        updated_at: rfc3339(row.get("updated_at")?),
        turn_count: row.get::<i64>("turn_count")? as u32,
    })
}
