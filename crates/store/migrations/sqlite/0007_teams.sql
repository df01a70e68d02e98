-- What all engines of an installation must agree on.
CREATE TABLE installation (
    name TEXT PRIMARY KEY,
    value TEXT NOT NULL
);

-- How many attempts ended through no fault of the job's: their engine was stopped, or lost the database.
ALTER TABLE jobs ADD COLUMN handed_back BIGINT NOT NULL DEFAULT 0;
-- The job's place in the line of those that push to one branch.
ALTER TABLE jobs ADD COLUMN pushing_to TEXT;
ALTER TABLE jobs ADD COLUMN pushing_since BIGINT;

-- To the hour. Uploads are collected by it, and those from before this format count as just used.
ALTER TABLE projects ADD COLUMN used_at BIGINT NOT NULL DEFAULT 0;
UPDATE projects SET used_at = unixepoch() * 1000000;
