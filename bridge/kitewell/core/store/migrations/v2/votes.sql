-- An approval is asked by a run, or else it is about an object, its `subject`, and `run_id` is empty.
ALTER TABLE approvals ADD COLUMN subject TEXT;
ALTER TABLE approvals ADD COLUMN target TEXT NOT NULL DEFAULT '';  -- the workflow or the robot that asks
ALTER TABLE approvals ADD COLUMN quorum TEXT NOT NULL DEFAULT '{}';
ALTER TABLE approvals ADD COLUMN votes TEXT NOT NULL DEFAULT '[]';
UPDATE approvals SET target = coalesce((SELECT target FROM agent_runs WHERE agent_runs.id = run_id), '');
CREATE INDEX approvals_by_subject ON approvals (subject) WHERE subject IS NOT NULL;
