-- The tables that SQLite's migrations lead to, where their columns are explained. A test compares the two.

CREATE TABLE installation (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

CREATE TABLE users (
    name TEXT PRIMARY KEY,
    full_name TEXT,
    email TEXT,
    repos TEXT,
    may_force_push BIGINT NOT NULL,
    commands TEXT,
    may_push_default_branch BIGINT NOT NULL DEFAULT 1
);

CREATE TABLE tokens (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    admin BIGINT NOT NULL,
    created_at BIGINT NOT NULL,
    revoked_at BIGINT,
    expires_at BIGINT,
    key_id TEXT
);

CREATE TABLE projects (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    context_choices TEXT NOT NULL DEFAULT '{}',
    repo_url TEXT,
    knowledge_name TEXT,
    used_at BIGINT NOT NULL DEFAULT 0
);

CREATE TABLE jobs (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    kind TEXT NOT NULL,
    command TEXT NOT NULL,
    args TEXT NOT NULL,
    repo_url TEXT,
    project_id TEXT REFERENCES projects (id),
    request TEXT,
    idempotency_key TEXT,
    status TEXT NOT NULL,
    message TEXT NOT NULL,
    outcome TEXT NOT NULL DEFAULT '{}',
    error TEXT,
    pushed BIGINT NOT NULL DEFAULT 0,
    kept_until BIGINT,
    cancel_requested BIGINT NOT NULL DEFAULT 0,
    attempt BIGINT NOT NULL DEFAULT 0,
    worker TEXT,
    lease_until BIGINT NOT NULL DEFAULT 0,
    event_count BIGINT NOT NULL DEFAULT 0,
    created_at BIGINT NOT NULL,
    finished_at BIGINT,
    prompt_version TEXT,
    cost_usd DOUBLE PRECISION,
    verdict TEXT,
    leaked BIGINT NOT NULL DEFAULT 0,
    continues TEXT,
    allowance TEXT,
    build TEXT,
    task TEXT,
    handed_back BIGINT NOT NULL DEFAULT 0,
    pushing_to TEXT,
    pushing_since BIGINT,
    UNIQUE (owner, idempotency_key)
);
CREATE INDEX jobs_by_owner ON jobs (owner, created_at, id);
CREATE INDEX unfinished_jobs ON jobs (created_at) WHERE finished_at IS NULL;
CREATE UNIQUE INDEX jobs_by_predecessor ON jobs (continues) WHERE continues IS NOT NULL;
CREATE INDEX leaks ON jobs (owner, finished_at) WHERE leaked = 1;
-- A task's id can be longer than an index entry.
CREATE UNIQUE INDEX jobs_by_build ON jobs (build, md5(task)) WHERE build IS NOT NULL;

CREATE TABLE job_events (
    job_id TEXT NOT NULL REFERENCES jobs (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    event TEXT NOT NULL,
    PRIMARY KEY (job_id, number)
);

CREATE TABLE job_packs (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    pack BYTEA NOT NULL
);

CREATE TABLE builds (
    job_id TEXT PRIMARY KEY REFERENCES jobs (id) ON DELETE CASCADE,
    request TEXT NOT NULL
);

CREATE TABLE uploads (
    id TEXT PRIMARY KEY,
    project_id TEXT NOT NULL REFERENCES projects (id) ON DELETE CASCADE,
    created_at BIGINT NOT NULL,
    pack BYTEA NOT NULL
);
CREATE INDEX uploads_by_project ON uploads (project_id);

-- Packs are compressed already.
ALTER TABLE job_packs ALTER pack SET STORAGE EXTERNAL;
ALTER TABLE uploads ALTER pack SET STORAGE EXTERNAL;

CREATE TABLE budgets (
    owner TEXT PRIMARY KEY,
    monthly BIGINT
);

CREATE TABLE model_calls (
    id TEXT PRIMARY KEY,
    job_id TEXT NOT NULL,
    attempt BIGINT NOT NULL,
    owner TEXT NOT NULL,
    month TEXT NOT NULL,
    command TEXT NOT NULL,
    model TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    settled BIGINT NOT NULL DEFAULT 0,
    cost BIGINT NOT NULL,
    input_tokens BIGINT NOT NULL DEFAULT 0,
    cache_write_tokens BIGINT NOT NULL DEFAULT 0,
    cache_read_tokens BIGINT NOT NULL DEFAULT 0,
    output_tokens BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX model_calls_by_job ON model_calls (job_id);
CREATE INDEX model_calls_by_month ON model_calls (month, owner);
CREATE INDEX unsettled_model_calls ON model_calls (owner, month) WHERE settled = 0;

CREATE TABLE monthly_spending (
    owner TEXT NOT NULL,
    month TEXT NOT NULL,
    settled BIGINT NOT NULL,
    PRIMARY KEY (owner, month)
);

CREATE TABLE allowed_secrets (
    owner TEXT NOT NULL,
    repo_url TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    PRIMARY KEY (owner, repo_url, fingerprint)
);

CREATE TABLE audit (
    number BIGINT PRIMARY KEY,
    entry TEXT NOT NULL,
    signature TEXT NOT NULL
);
CREATE FUNCTION refuse_to_change_audit() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN RAISE EXCEPTION 'the audit log is append-only'; END $$;
CREATE TRIGGER audit_is_append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON audit
FOR EACH STATEMENT EXECUTE FUNCTION refuse_to_change_audit();

CREATE TABLE audit_head (
    number BIGINT NOT NULL,
    hash TEXT NOT NULL
);
-- Without a key, logical replication would refuse to update it.
ALTER TABLE audit_head REPLICA IDENTITY FULL;
INSERT INTO audit_head VALUES (0, '');

CREATE TABLE conversations (
    id TEXT PRIMARY KEY,
    owner TEXT NOT NULL,
    project_id TEXT,
    title TEXT NOT NULL,
    turn_count BIGINT NOT NULL DEFAULT 0,
    summary TEXT NOT NULL DEFAULT '',
    summarised BIGINT NOT NULL DEFAULT 0,
    updated_at BIGINT NOT NULL
);
CREATE INDEX conversations_by_owner ON conversations (owner, updated_at, id);

CREATE TABLE turns (
    conversation_id TEXT NOT NULL REFERENCES conversations (id) ON DELETE CASCADE,
    number BIGINT NOT NULL,
    turn TEXT NOT NULL,
    PRIMARY KEY (conversation_id, number)
);

CREATE TABLE knowledge_bases (
    name TEXT PRIMARY KEY,
    revision TEXT NOT NULL
);

CREATE TABLE knowledge (
    base TEXT NOT NULL REFERENCES knowledge_bases (name) ON DELETE CASCADE,
    id TEXT NOT NULL,
    place BIGINT NOT NULL,
    entry TEXT NOT NULL,
    PRIMARY KEY (base, id)
);
