ALTER TABLE hooks ADD COLUMN locked_respond BLOB;  -- its `protocol.Respond`, encrypted under the gateway's key

-- A row for each sender that waits for a run's answer.
CREATE TABLE answers (
    tenant_id TEXT NOT NULL,
    device_id INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    stored_at REAL NOT NULL,
    sealed BLOB,  -- NULL until the device answers; its key is only in the memory of the process that waits
    PRIMARY KEY (device_id, message_id)
);
