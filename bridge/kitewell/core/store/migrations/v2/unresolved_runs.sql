-- 1 while a run that failed, or that declined input from outside, has been neither retried nor dismissed. It is kept
-- for that long.
ALTER TABLE agent_runs ADD COLUMN unresolved INTEGER;
ALTER TABLE agent_runs ADD COLUMN dismissed_by TEXT;
UPDATE agent_runs SET unresolved = 1 WHERE state = 'failed';
CREATE INDEX runs_unresolved ON agent_runs (unresolved) WHERE unresolved = 1;
CREATE INDEX runs_unresolved_with_input ON agent_runs (target, kind, state) WHERE unresolved = 1
    AND (origin IN ('webhook', 'event') OR batch IS NOT NULL OR inputs != '{}');
