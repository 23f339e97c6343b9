-- The events that a workflow's `if` has filtered out, or that a later event of the same burst has replaced.
CREATE TABLE filtered_events (
    seq INTEGER PRIMARY KEY,
    event_id TEXT NOT NULL REFERENCES events (id) ON DELETE CASCADE,
    workflow TEXT NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    run_id TEXT,
    UNIQUE (event_id, workflow)
);
CREATE INDEX filtered_by_workflow ON filtered_events (workflow);

ALTER TABLE agent_runs ADD COLUMN burst TEXT;  -- a hash of its workflow and its `debounce` key
CREATE INDEX runs_debounced ON agent_runs (burst) WHERE held = 'debounced';
