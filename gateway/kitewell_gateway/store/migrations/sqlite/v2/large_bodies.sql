ALTER TABLE tenants ADD COLUMN max_body INTEGER;
ALTER TABLE hooks ADD COLUMN requested_body INTEGER NOT NULL DEFAULT 524288;
ALTER TABLE devices ADD COLUMN large_serial INTEGER NOT NULL DEFAULT 0;  -- see `protocol.Batch`

-- Messages whose body is in `body_parts`. They wait apart, so that they hold up no small one.
CREATE TABLE large_messages (
    tenant_id TEXT NOT NULL,
    device_id INTEGER NOT NULL,
    id TEXT NOT NULL,
    hook_group TEXT NOT NULL,
    hook_id TEXT NOT NULL,
    received_at REAL NOT NULL,
    size INTEGER NOT NULL,  -- of the body
    wrapped_key BLOB NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (device_id, id)
);

-- Each part has a commit of its own, before that of its message.
CREATE TABLE body_parts (
    tenant_id TEXT NOT NULL,
    device_id INTEGER NOT NULL,
    message_id TEXT NOT NULL,
    number INTEGER NOT NULL,
    stored_at REAL NOT NULL,
    sealed BLOB NOT NULL,
    PRIMARY KEY (device_id, message_id, number)
);
