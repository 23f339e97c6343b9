ALTER TABLE hooks ADD COLUMN locked_respond bytea;  -- its `protocol.Respond`, encrypted under the gateway's key

-- A row for each sender that waits for a run's answer.
CREATE TABLE answers (
    tenant_id text COLLATE "C" NOT NULL,
    device_id bigint NOT NULL,
    message_id text COLLATE "C" NOT NULL,
    stored_at float8 NOT NULL,
    sealed bytea,  -- NULL until the device answers; its key is only in the memory of the process that waits
    PRIMARY KEY (device_id, message_id)
);

ALTER TABLE answers ALTER sealed SET STORAGE EXTERNAL, ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY;
CREATE POLICY own ON answers USING (tenant_id = nullif(current_setting('kitewell.tenant', true), ''));
