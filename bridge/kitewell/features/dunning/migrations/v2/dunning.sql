CREATE TABLE reminders (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    state TEXT NOT NULL,  -- draft, approved, or stopped if a payment came while its mail was still in the outbox
    customer_id TEXT NOT NULL,
    letter TEXT NOT NULL,  -- JSON. It never changes, so the id stands for exactly what a person saw
    task_id TEXT,
    created_at REAL NOT NULL,
    approved_on TEXT,
    approved_by TEXT,
    mailbox TEXT,
    mail_id TEXT  -- NULL for one that goes by post
);
CREATE INDEX reminders_by_state ON reminders (state);
CREATE INDEX reminders_by_customer ON reminders (customer_id);

CREATE TABLE reminder_invoices (
    invoice_id TEXT NOT NULL REFERENCES invoices (id) ON DELETE CASCADE,
    reminder TEXT NOT NULL REFERENCES reminders (id) ON DELETE CASCADE,
    level INTEGER NOT NULL,  -- 0 for a credit note
    PRIMARY KEY (invoice_id, reminder)
) WITHOUT ROWID;
CREATE INDEX reminder_invoices_by_reminder ON reminder_invoices (reminder);

-- What a person has said about a customer. The id is derived from the customer's name.
CREATE TABLE dunning_customers (
    id TEXT NOT NULL UNIQUE,
    name TEXT NOT NULL,
    email TEXT,
    language TEXT,
    on_hold INTEGER NOT NULL DEFAULT 0
);

CREATE TABLE dunning_holds (invoice_id TEXT PRIMARY KEY REFERENCES invoices (id) ON DELETE CASCADE) WITHOUT ROWID;
