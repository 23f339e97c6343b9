-- A receipt that a colleague has paid. Its values, its check and its payments are those of its row in `invoices`.
CREATE TABLE expenses (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    document_id TEXT NOT NULL UNIQUE REFERENCES documents (id) ON DELETE CASCADE,
    invoice_id TEXT NOT NULL UNIQUE,  -- that row may not exist yet
    state TEXT NOT NULL DEFAULT 'waiting',  -- waiting, approved, closed (rejected or a duplicate), or split
    paid_by TEXT NOT NULL,
    paid_by_key TEXT NOT NULL,
    card INTEGER NOT NULL,  -- whether it was the company's card
    iban TEXT,
    note TEXT NOT NULL,
    category TEXT,
    account INTEGER,  -- only where a person has chosen another than the category's
    sorted_by TEXT,  -- person, learned, words or default
    sorted_at REAL,
    prepared_by TEXT NOT NULL,  -- JSON: who handed it in, or changed whom it repays
    approved_by TEXT,
    created_at REAL NOT NULL,
    -- Copies of the invoice's values. If one changes, the approval ends.
    seller_key TEXT,
    day TEXT,
    cents INTEGER,
    currency TEXT
);
CREATE INDEX expenses_by_state ON expenses (state);
CREATE INDEX expenses_by_person ON expenses (paid_by_key);
CREATE INDEX expenses_approved_ibans ON expenses (paid_by_key) WHERE state = 'approved' AND iban NOT NULL;
CREATE INDEX expenses_by_day ON expenses (day, cents);
CREATE INDEX expenses_taught ON expenses (seller_key, sorted_at) WHERE sorted_by = 'person';
