-- A run had one current step. It now has a row for each step instance: a node of its graph, for one item of its loops.
ALTER TABLE run_steps RENAME TO old_run_steps;
CREATE TABLE run_steps (
    run INTEGER NOT NULL REFERENCES agent_runs ON DELETE CASCADE,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,  -- six digits for its index in each loop around it
    id TEXT NOT NULL,
    state TEXT NOT NULL,  -- see engine/step_rows.py
    round INTEGER NOT NULL DEFAULT 0,  -- the run's, when this row was made
    attempts INTEGER NOT NULL DEFAULT 0,
    failures INTEGER NOT NULL DEFAULT 0,
    interrupts INTEGER NOT NULL DEFAULT 0,
    cancelled TEXT,  -- why it is to end, while it still runs or waits for its child run
    waits_for TEXT,
    waits_since REAL,
    wake_at REAL,
    approval_id TEXT,
    link TEXT,  -- the id of its child run, or of the event that has ended its wait
    total INTEGER,  -- for a loop or a group that has begun, how many items or steps it has
    masked INTEGER NOT NULL DEFAULT 0,  -- whether a secret was masked in its output, summary or produced objects
    exit_code INTEGER,
    started_at REAL,
    finished_at REAL,
    summary TEXT NOT NULL DEFAULT '',
    produced TEXT NOT NULL DEFAULT '[]',
    output TEXT DEFAULT '',
    PRIMARY KEY (run, position, item)
) WITHOUT ROWID;
INSERT INTO run_steps (run, position, item, id, state, attempts, exit_code, started_at, finished_at, summary, produced, output)
SELECT run, position, '', id, state, attempts, exit_code, started_at, finished_at, summary, produced, output FROM old_run_steps;
DROP TABLE old_run_steps;

-- The current step of each unfinished run. Its id is written when it has a result.
INSERT INTO run_steps (run, position, item, id, state)
SELECT seq, step, '', '', state FROM agent_runs WHERE definition IS NOT NULL AND finished_at IS NULL ON CONFLICT DO NOTHING;
UPDATE run_steps SET state = r.state, attempts = r.attempt, failures = r.failures, interrupts = r.interrupts,
    cancelled = 'Cancelled by ' || r.cancelled_by, wake_at = r.wake_at, finished_at = NULL,
    waits_for = CASE WHEN r.wake_at IS NOT NULL THEN 'retry' WHEN r.state = 'waiting' THEN 'approval' END,
    waits_since = coalesce(run_steps.finished_at, r.started_at)
FROM agent_runs r WHERE r.seq = run AND r.step = position AND r.definition IS NOT NULL AND r.finished_at IS NULL;
UPDATE run_steps SET approval_id = r.approval_id
FROM agent_runs r WHERE r.seq = run AND r.step = position AND r.approval_id IS NOT NULL;

CREATE INDEX steps_unfinished ON run_steps (run, state, item) WHERE finished_at IS NULL;
CREATE INDEX steps_to_wake ON run_steps (wake_at) WHERE wake_at IS NOT NULL;
CREATE INDEX steps_by_link ON run_steps (link) WHERE link IS NOT NULL;

-- `approval_id` and `wake_at` now concern the run as a whole: a hold after a restore, or a start that is delayed.
UPDATE agent_runs SET approval_id = NULL, wake_at = NULL
WHERE (approval_id IS NOT NULL OR wake_at IS NOT NULL) AND (definition IS NOT NULL OR finished_at IS NOT NULL);
UPDATE agent_runs SET cancelled_by = 'Cancelled by ' || cancelled_by WHERE cancelled_by IS NOT NULL;
ALTER TABLE agent_runs RENAME COLUMN cancelled_by TO cancelled;
ALTER TABLE agent_runs DROP COLUMN step;
ALTER TABLE agent_runs DROP COLUMN attempt;
ALTER TABLE agent_runs DROP COLUMN failures;
ALTER TABLE agent_runs DROP COLUMN interrupts;
ALTER TABLE agent_runs ADD COLUMN round INTEGER NOT NULL DEFAULT 0;  -- how often a person has retried it
ALTER TABLE agent_runs ADD COLUMN parent TEXT;  -- the id of the run whose `workflow` step has started it
ALTER TABLE agent_runs ADD COLUMN concurrency TEXT;  -- a hash of its workflow and its `concurrency` key
ALTER TABLE agent_runs ADD COLUMN has_turn INTEGER NOT NULL DEFAULT 0;  -- whether it counts against that key's limit
CREATE INDEX runs_by_key ON agent_runs (concurrency, has_turn) WHERE concurrency IS NOT NULL AND finished_at IS NULL;
CREATE INDEX runs_throttled ON agent_runs (target) WHERE held = 'throttled';
CREATE INDEX runs_called ON agent_runs (queue) WHERE started_by GLOB 'run:*' AND state = 'queued' AND held IS NULL;

-- The recent starts of each workflow that has a `throttle`.
CREATE TABLE recent_starts (
    workflow TEXT NOT NULL,
    number INTEGER NOT NULL,
    at REAL NOT NULL,
    PRIMARY KEY (workflow, number)
) WITHOUT ROWID;

-- A loop's items as JSON lists, with their secrets masked.
CREATE TABLE loop_parts (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    part INTEGER NOT NULL,
    masked INTEGER NOT NULL,
    items TEXT NOT NULL,
    PRIMARY KEY (run, position, item, part),
    FOREIGN KEY (run, position, item) REFERENCES run_steps ON DELETE CASCADE ON UPDATE CASCADE
);

-- The true values where a secret was masked, encrypted, for later steps. An export leaves them out.
CREATE TABLE locked_results (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    part INTEGER NOT NULL,  -- as in loop_parts, or -1 for the step's result
    locked BLOB NOT NULL,
    PRIMARY KEY (run, position, item, part),
    FOREIGN KEY (run, position, item) REFERENCES run_steps ON DELETE CASCADE ON UPDATE CASCADE
);

-- The steps that wait for an event. `field` and `value` are one of the filter's exact conditions, or empty.
CREATE TABLE event_waits (
    run INTEGER NOT NULL,
    position INTEGER NOT NULL,
    item TEXT NOT NULL,
    name TEXT NOT NULL,
    field TEXT NOT NULL,
    value TEXT NOT NULL,
    filter TEXT NOT NULL,
    PRIMARY KEY (run, position, item),
    FOREIGN KEY (run, position, item) REFERENCES run_steps ON DELETE CASCADE ON UPDATE CASCADE
);
CREATE INDEX event_waits_by_value ON event_waits (name, field, value);
