-- Version 1 kept only the last 20 requests of each hook. The older ones are made again from their events.
ALTER TABLE hook_requests RENAME TO last_hook_requests;

CREATE TABLE hook_requests (
    seq INTEGER PRIMARY KEY,
    hook_id TEXT NOT NULL,
    id TEXT NOT NULL UNIQUE,
    at REAL NOT NULL,  -- by the gateway's clock
    event TEXT NOT NULL,
    size INTEGER NOT NULL,
    outcome TEXT NOT NULL,
    reason TEXT NOT NULL,
    event_id TEXT,
    run_id TEXT,
    replay_id TEXT  -- the run of its last replay
);
CREATE INDEX hook_requests_by_hook ON hook_requests (hook_id);
CREATE INDEX refused_requests ON hook_requests (hook_id) WHERE outcome = 'refused';

INSERT OR IGNORE INTO hook_requests (hook_id, id, at, event, size, outcome, reason, event_id, run_id)
SELECT hook_id, id, at, event, size, outcome, reason, event_id, run_id FROM last_hook_requests
UNION ALL
SELECT substr(e.source, 6), e.id, e.at, coalesce(json_extract(e.payload, '$.event'), ''), coalesce(length(e.body), 0),
    iif(r.id IS NULL, 'filtered', 'started'), '', e.id, r.id
FROM events e LEFT JOIN agent_runs r ON r.event_id = e.id
WHERE e.name = 'webhook.received' AND e.source LIKE 'hook %'
    AND e.id NOT IN (SELECT event_id FROM last_hook_requests WHERE event_id IS NOT NULL AND outcome != 'duplicate')
ORDER BY 2;

DROP TABLE last_hook_requests;
