ALTER TABLE tenants ADD COLUMN max_body bigint;
ALTER TABLE hooks ADD COLUMN requested_body bigint NOT NULL DEFAULT 524288;
ALTER TABLE devices ADD COLUMN large_serial bigint NOT NULL DEFAULT 0;  -- see `protocol.Batch`

-- Messages whose body is in `body_parts`. They wait apart, so that they hold up no small one.
CREATE TABLE large_messages (
    tenant_id text COLLATE "C" NOT NULL,
    device_id bigint NOT NULL,
    id text COLLATE "C" NOT NULL,
    hook_group text COLLATE "C" NOT NULL,
    hook_id text COLLATE "C" NOT NULL,
    received_at float8 NOT NULL,
    size bigint NOT NULL,  -- of the body
    wrapped_key bytea NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (device_id, id)
);

-- Each part has a commit of its own, before that of its message.
CREATE TABLE body_parts (
    tenant_id text COLLATE "C" NOT NULL,
    device_id bigint NOT NULL,
    message_id text COLLATE "C" NOT NULL,
    number bigint NOT NULL,
    stored_at float8 NOT NULL,
    sealed bytea NOT NULL,
    PRIMARY KEY (device_id, message_id, number)
);

ALTER TABLE large_messages ALTER sealed SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON large_messages USING (tenant_id = nullif(current_setting('kitewell.tenant', true), ''));

ALTER TABLE body_parts ALTER sealed SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON body_parts USING (tenant_id = nullif(current_setting('kitewell.tenant', true), ''));
