CREATE TABLE payment_runs (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL,  -- proposed, written, settled or withdrawn
    terms TEXT NOT NULL,  -- JSON
    transfers INTEGER NOT NULL,
    cents INTEGER NOT NULL,
    discount_cents INTEGER NOT NULL,
    left_out INTEGER NOT NULL,
    created_at REAL NOT NULL,
    approved_at REAL,
    approved_by TEXT
);
CREATE INDEX payment_runs_by_state ON payment_runs (state);
CREATE UNIQUE INDEX payment_runs_proposed ON payment_runs (state) WHERE state = 'proposed';

CREATE TABLE transfers (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    run TEXT NOT NULL REFERENCES payment_runs (id) ON DELETE CASCADE,
    state TEXT NOT NULL,  -- proposed, pending, paid, returned or withdrawn
    payee TEXT NOT NULL,
    iban TEXT NOT NULL,
    cents INTEGER NOT NULL,
    reference TEXT NOT NULL,
    first_payment INTEGER NOT NULL,  -- whether nothing was paid to this IBAN before
    payment_id TEXT,  -- the booking that paid it
    return_id TEXT  -- the booking that brought it back
);
CREATE INDEX transfers_by_run ON transfers (run);
CREATE INDEX transfers_by_state ON transfers (state, run, cents);
CREATE INDEX transfers_by_payment ON transfers (payment_id) WHERE payment_id IS NOT NULL;
CREATE INDEX transfers_by_return ON transfers (return_id) WHERE return_id IS NOT NULL;
CREATE INDEX transfers_paid_by_iban ON transfers (iban) WHERE state = 'paid';

-- The invoices and credit notes of each transfer.
CREATE TABLE transfer_items (
    seq INTEGER PRIMARY KEY,
    transfer TEXT NOT NULL REFERENCES transfers (id) ON DELETE CASCADE,
    invoice_id TEXT NOT NULL REFERENCES invoices (id) ON DELETE CASCADE,
    cents INTEGER NOT NULL,
    discount_cents INTEGER NOT NULL,
    binding INTEGER NOT NULL DEFAULT 0  -- whether its transfer is pending or paid
);
CREATE INDEX transfer_items_by_transfer ON transfer_items (transfer);
CREATE INDEX transfer_items_by_invoice ON transfer_items (invoice_id);
-- This is what keeps an invoice out of a second run.
CREATE UNIQUE INDEX transfer_items_binding ON transfer_items (invoice_id) WHERE binding;

-- What was due and is not in the run. `reason` is a code.
CREATE TABLE left_out_invoices (
    seq INTEGER PRIMARY KEY,
    run TEXT NOT NULL REFERENCES payment_runs (id) ON DELETE CASCADE,
    invoice_id TEXT NOT NULL REFERENCES invoices (id) ON DELETE CASCADE,
    reason TEXT NOT NULL,
    cents INTEGER NOT NULL,
    currency TEXT
);
CREATE INDEX left_out_by_run ON left_out_invoices (run);
CREATE INDEX left_out_by_invoice ON left_out_invoices (invoice_id);

-- How one invoice is to be paid, where that is not what it states.
CREATE TABLE payment_instructions (
    invoice_id TEXT PRIMARY KEY REFERENCES invoices (id) ON DELETE CASCADE,
    choice TEXT,  -- hold, transfer, or maybe_collected (see below)
    payee TEXT,  -- these three are for an expense: the colleague who is repaid
    iban TEXT,
    reference TEXT
) WITHOUT ROWID;

-- Version 1 did not read how an invoice is paid, so an unpaid one that mentions a direct debit or a card waits for a person.
INSERT INTO payment_instructions (invoice_id, choice)
SELECT i.id, 'maybe_collected' FROM documents d JOIN invoices i ON i.document_id = d.id WHERE i.paid_on IS NULL AND d.seq IN (
    SELECT rowid FROM text_index WHERE text_index MATCH
        'lastschrift* OR basislastschrift* OR bankeinzug OR abgebucht OR eingezogen OR mandatsreferenz OR "direct debit" OR debited'
        || ' OR prelevement OR incasso OR addebito OR domiciliacion OR kreditkarte OR "credit card" OR visa OR mastercard OR paypal'
);
