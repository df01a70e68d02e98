-- Times are microseconds since 1970 and flags are 0 or 1, both as BIGINT, and JSON is TEXT: these are the
-- types that sqlx's `Any` driver carries for SQLite and PostgreSQL alike.

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    full_name TEXT,
    email TEXT,
    repos TEXT,
    may_force_push BIGINT NOT NULL
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    admin BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT
);

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    created_at BIGINT NOT NULL
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    command TEXT NOT NULL,
    args TEXT NOT NULL,
    repo_url TEXT,
    -- The project whose uploads the job needs.
    project_id TEXT REFERENCES projects (id),
    -- A flow's whole request. An edit's code is never stored.
    request TEXT,
    idempotency_key TEXT,
    status TEXT NOT NULL,
    message TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT '{}',
    error TEXT,
    pushed BIGINT NOT NULL DEFAULT 0,
    -- Until when the job's pack stays.
    kept_until BIGINT,
    cancel_requested BIGINT NOT NULL DEFAULT 0,
    -- Every write by a worker names its attempt, so one that has lost its lease changes nothing.
    attempt BIGINT NOT NULL DEFAULT 0,
    worker TEXT,
    lease_until BIGINT NOT NULL DEFAULT 0,
    event_count BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    finished_at BIGINT,
    UNIQUE (owner, idempotency_key)
);
CREATE INDEX jobs_by_owner ON jobs (owner, created_at, id);
CREATE INDEX unfinished_jobs ON jobs (created_at) WHERE finished_at IS NULL;

CREATE TABLE job_events (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (job_id, number)
);

CREATE TABLE job_packs (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    pack BLOB NOT NULL
);

CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    pack BLOB NOT NULL
);
CREATE INDEX uploads_by_project ON uploads (project_id);
