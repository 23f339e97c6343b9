-- The last number of each series, such as RE-2027-{n}. It outlasts the invoices, so no number comes twice.
CREATE TABLE invoice_series (
    series TEXT PRIMARY KEY,
    last INTEGER NOT NULL
) WITHOUT ROWID;

CREATE TABLE issued_invoices (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE REFERENCES invoices (id) ON DELETE CASCADE,
    number TEXT NOT NULL UNIQUE,
    key TEXT UNIQUE,  -- a hash of the caller's key
    draft_hash TEXT,  -- of what came with that key
    corrects TEXT,  -- of a credit note, the invoice's id
    cancels INTEGER NOT NULL DEFAULT 0,
    gross_cents INTEGER NOT NULL,
    created_at REAL NOT NULL,
    sale TEXT NOT NULL  -- JSON
);
CREATE INDEX issued_invoices_by_corrected ON issued_invoices (corrects) WHERE corrects IS NOT NULL;

CREATE TABLE recurring_invoices (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    first_on TEXT NOT NULL,
    issued INTEGER NOT NULL,
    next_on TEXT,  -- NULL once it has ended
    created_at REAL NOT NULL,
    draft TEXT NOT NULL  -- JSON
);
CREATE INDEX recurring_invoices_by_day ON recurring_invoices (next_on) WHERE next_on IS NOT NULL;
