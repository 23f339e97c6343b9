-- The people who have a role in this project. Their passwords belong to the device, and are not here.
CREATE TABLE users (
    name TEXT PRIMARY KEY,
    role TEXT NOT NULL,
    only TEXT,  -- JSON: the workflows and robots that they may run and see
    email TEXT,
    deputy TEXT,
    away_until TEXT,
    language TEXT,
    created_at REAL NOT NULL
) WITHOUT ROWID;

ALTER TABLE tokens ADD COLUMN user TEXT;
ALTER TABLE tokens ADD COLUMN only TEXT;

-- The read permissions for all that the runs of a workflow or a robot have ever looked at.
CREATE TABLE runnable_reads (
    target TEXT NOT NULL,
    permission TEXT NOT NULL,
    PRIMARY KEY (target, permission)
) WITHOUT ROWID;
