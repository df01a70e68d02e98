-- Model calls and budgets. Amounts are millionths of a dollar, and months are UTC, such as 2026-12.

-- A user without a row has the engine's default.
CREATE TABLE budgets (
    owner TEXT PRIMARY KEY,
    -- NULL: no cap.
    monthly BIGINT
);

-- No foreign key: what was spent outlives the job.
CREATE TABLE model_calls (
    id TEXT PRIMARY KEY,
    job_id TEXT NOT NULL,
    -- The job's attempt that made the call.
    attempt BIGINT NOT NULL,
    owner TEXT NOT NULL,
    month TEXT NOT NULL,
    command TEXT NOT NULL,
    model TEXT NOT NULL,
    started_at BIGINT NOT NULL,
    -- Until a call is settled, its cost is its worst case.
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

-- The sum of the settled calls, so that a reservation need not add them up. A user's reservations take turns
-- by locking this row.
CREATE TABLE monthly_spending (
    owner TEXT NOT NULL,
    month TEXT NOT NULL,
    settled BIGINT NOT NULL,
    PRIMARY KEY (owner, month)
);
