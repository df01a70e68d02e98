use super::*;
use crate::tests::on_both;

const DAY: Duration = Duration::from_hours(24);

/// A job that ended so many days ago, or else is unfinished.
async fn add_job(store: &Store, id: &str, days: Option<u32>, assignments: &str) {
    let insert =
        sql("INSERT INTO jobs (id, owner, kind, command, args, status, message, created_at, finished_at)
                      VALUES ($1, 'ann', 'flow', 'x', '[]', 'failed', '', 0, $2)");
    insert.bind(id).bind(days.map(|days| ago(days * DAY))).execute(&store.db).await.unwrap();
    sql("INSERT INTO job_events VALUES ($1, 1, '{}')").bind(id).execute(&store.db).await.unwrap();
    if !assignments.is_empty() {
        sql(format!("UPDATE jobs SET {assignments} WHERE id = $1"))
            .bind(id)
            .execute(&store.db)
            .await
            .unwrap();
    }
}

async fn list(store: &Store, select: &'static str) -> String {
    let mut words: Vec<String> = sql(select).all(&store.db).await.unwrap();
    words.sort();
    words.join(" ")
}

fn kept() -> String {
    format!("kept_until = {}", now() + DAY.as_micros() as i64)
}

#[tokio::test]
async fn old_jobs_go_unless_something_still_needs_them() {
    on_both(async |store| {
        let build = &format!("command = '{BUILD_COMMAND}'");
        for (id, days, assignments) in [
            ("old", Some(11), "kept_until = 1"),
            ("old-build", Some(11), build),
            ("old-build/task", Some(12), "build = 'old-build'"),
            ("recent", Some(9), build),
            ("recent/task", Some(12), "build = 'recent'"),
            ("kept", Some(11), &kept()),
            ("parent", Some(11), build),
            ("parent/kept", Some(11), &format!("build = 'parent', {}", kept())),
            ("resumed", Some(11), &format!("{build}, owner = 'bob'")),
            ("unfinished", None, &format!("{build}, owner = 'bob'")),
        ] {
            add_job(&store, id, days, assignments).await;
        }
        assert_eq!(store.delete_old_jobs(Retention::default()).await.unwrap(), 0);

        assert_eq!(store.delete_old_jobs(Retention { age: Some(10 * DAY), size: None }).await.unwrap(), 2);

        let left = "kept parent parent/kept recent recent/task resumed unfinished";
        assert_eq!(list(&store, "SELECT id FROM jobs").await, left);
        assert_eq!(list(&store, "SELECT job_id FROM job_events").await, left);
    })
    .await;
}

#[tokio::test]
async fn engines_that_collect_together_leave_the_newest_jobs_and_all_of_the_last_day() {
    on_both(async |store| {
        for days in 0..60 {
            add_job(&store, &days.to_string(), Some(days), "").await;
        }
        add_job(&store, "today", Some(0), "").await;
        let keep =
            async |most| store.delete_old_jobs(Retention { age: None, size: Some(most) }).await.unwrap();
        assert_eq!(keep(61).await, 0);

        let (one, other, third) = tokio::join!(keep(4), keep(4), keep(4));

        assert_eq!(one + other + third, 57);
        assert_eq!(list(&store, "SELECT id FROM jobs").await, "0 1 2 today");
        keep(1).await;
        assert_eq!(list(&store, "SELECT id FROM jobs").await, "0 today");
    })
    .await;
}

#[tokio::test]
async fn uploads_go_by_project_and_the_one_used_longest_ago_is_first() {
    on_both(async |store| {
        for (id, days) in [("kept", 50), ("running", 50), ("woken", 50), ("old", 40), ("a", 3), ("b", 2)] {
            let insert =
                sql("INSERT INTO projects (id, owner, created_at, used_at) VALUES ($1, 'ann', 0, $2)");
            insert.bind(id).bind(ago(days * DAY)).execute(&store.db).await.unwrap();
            store.add_upload(id, vec![0; 4]).await.unwrap();
            store.add_upload(id, vec![0; 6]).await.unwrap();
        }
        add_job(&store, "1", Some(50), &format!("project_id = 'kept', {}", kept())).await;
        add_job(&store, "2", None, "project_id = 'running'").await;
        add_job(&store, "3", Some(50), "project_id = 'old', kept_until = 1").await;
        assert!(store.use_project("ann", "woken").await.unwrap());
        assert!(!store.use_project("bob", "old").await.unwrap());
        let left = async |age, size| {
            store.delete_idle_uploads(Retention { age, size }).await.unwrap();
            list(&store, "SELECT DISTINCT project_id FROM uploads").await
        };

        assert_eq!(left(None, None).await, "a b kept old running woken");
        assert_eq!(left(Some(30 * DAY), Some(50)).await, "a b kept running woken");
        assert_eq!(left(None, Some(40)).await, "b kept running woken");
        assert_eq!(left(None, Some(1)).await, "kept running woken");
        assert!(store.use_project("ann", "old").await.unwrap());
    })
    .await;
}
