-- What the bridge last reported.
ALTER TABLE devices ADD COLUMN version TEXT;
ALTER TABLE devices ADD COLUMN attention INTEGER;

-- What the operator has set, and when.
ALTER TABLE devices ADD COLUMN silent_after REAL;
ALTER TABLE devices ADD COLUMN locked_alert BLOB;  -- an apprise URL, encrypted under the gateway's key
ALTER TABLE devices ADD COLUMN watched_since REAL;

-- What the operator has been told. See `store/watches.py`.
ALTER TABLE devices ADD COLUMN told_silent_since REAL;
ALTER TABLE devices ADD COLUMN told_expiring INTEGER NOT NULL DEFAULT 0;
ALTER TABLE devices ADD COLUMN alert_turn_until REAL;
ALTER TABLE devices ADD COLUMN alert_failures INTEGER NOT NULL DEFAULT 0;
