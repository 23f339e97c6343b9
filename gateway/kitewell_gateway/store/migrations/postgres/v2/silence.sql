-- What the bridge last reported.
ALTER TABLE devices ADD COLUMN version text;
ALTER TABLE devices ADD COLUMN attention bigint;

-- What the operator has set, and when.
ALTER TABLE devices ADD COLUMN silent_after float8;
ALTER TABLE devices ADD COLUMN locked_alert bytea;  -- an apprise URL, encrypted under the gateway's key
ALTER TABLE devices ADD COLUMN watched_since float8;

-- What the operator has been told. See `store/watches.py`.
ALTER TABLE devices ADD COLUMN told_silent_since float8;
ALTER TABLE devices ADD COLUMN told_expiring bigint NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN alert_turn_until float8;
ALTER TABLE devices ADD COLUMN alert_failures bigint NOT NULL DEFAULT 0;
