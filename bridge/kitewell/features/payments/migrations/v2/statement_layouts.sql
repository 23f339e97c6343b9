-- The columns that a person has assigned, once for all files of a layout. `key` is a hash.
CREATE TABLE statement_layouts (
    key TEXT PRIMARY KEY,
    assignment TEXT NOT NULL,
    document_id TEXT NOT NULL,  -- the file that it was given for
    created_at REAL NOT NULL
) WITHOUT ROWID;
