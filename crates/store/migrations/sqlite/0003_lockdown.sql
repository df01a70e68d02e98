-- Patterns for the commands that the user may run. Absent: all.
ALTER TABLE users ADD COLUMN commands TEXT;
ALTER TABLE users ADD COLUMN may_push_default_branch BIGINT NOT NULL DEFAULT 1;

ALTER TABLE tokens ADD COLUMN expires_at BIGINT;
-- Tells the signing keys apart, and gives none away.
ALTER TABLE tokens ADD COLUMN key_id TEXT;

ALTER TABLE jobs ADD COLUMN prompt_version TEXT;
ALTER TABLE jobs ADD COLUMN cost_usd DOUBLE PRECISION;
ALTER TABLE jobs ADD COLUMN verdict TEXT;
-- The job repeated a prompt, and its owner has not been pardoned.
ALTER TABLE jobs ADD COLUMN leaked BIGINT NOT NULL DEFAULT 0;
-- The job whose commit this one pushes, and why its owner holds the secrets in it to be none.
ALTER TABLE jobs ADD COLUMN continues TEXT;
ALTER TABLE jobs ADD COLUMN allowance TEXT;
CREATE UNIQUE INDEX jobs_by_predecessor ON jobs (continues) WHERE continues IS NOT NULL;
CREATE INDEX leaks ON jobs (owner, finished_at) WHERE leaked = 1;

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
CREATE TRIGGER audit_is_not_changed BEFORE UPDATE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;
CREATE TRIGGER audit_is_not_deleted BEFORE DELETE ON audit
BEGIN SELECT RAISE(ABORT, 'the audit log is append-only'); END;

-- One row. Whoever appends locks it first, so the chain never forks.
CREATE TABLE audit_head (
    number BIGINT NOT NULL,
    hash TEXT NOT NULL
);
INSERT INTO audit_head VALUES (0, '');
