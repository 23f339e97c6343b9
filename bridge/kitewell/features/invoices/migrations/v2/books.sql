-- These follow from an invoice's values, its matches and `company` in project.yaml. `directions.py` fills them
-- in when the project is opened, since `directions_basis` starts empty.
ALTER TABLE invoices ADD COLUMN direction TEXT;  -- incoming, outgoing, unclear, or NULL while there is no company
ALTER TABLE invoices ADD COLUMN direction_presumed INTEGER NOT NULL DEFAULT 0;  -- from a statement's account alone
ALTER TABLE invoices ADD COLUMN customer_key TEXT NOT NULL DEFAULT '';  -- the buyer's name, unless we are the buyer
ALTER TABLE invoices ADD COLUMN open_cents INTEGER;
ALTER TABLE invoices ADD COLUMN offset_by TEXT;  -- the credit note that cancels this invoice, and the reverse
ALTER TABLE invoices ADD COLUMN read_number_key TEXT;  -- of a corrected invoice, the number as it was read
-- The feature `payments` reports these, from an invoice's matches and the bank statements.
ALTER TABLE invoices ADD COLUMN settled_cents INTEGER;  -- by confirmed matches, with their discounts; NULL with none
ALTER TABLE invoices ADD COLUMN paid_cents INTEGER NOT NULL DEFAULT 0;  -- the same without discounts
ALTER TABLE invoices ADD COLUMN last_payment_on TEXT;  -- of those that are no refund
ALTER TABLE invoices ADD COLUMN payment_proposed INTEGER NOT NULL DEFAULT 0;
ALTER TABLE invoices ADD COLUMN paid_to_us INTEGER NOT NULL DEFAULT 0;  -- it names the account of a statement
ALTER TABLE invoices ADD COLUMN expense INTEGER NOT NULL DEFAULT 0;  -- a colleague has paid it, or a card
CREATE INDEX invoices_by_read_number ON invoices (read_number_key) WHERE read_number_key IS NOT NULL;
CREATE INDEX invoices_open ON invoices (seq) WHERE open_cents IS NOT 0;
CREATE INDEX invoices_by_direction ON invoices (direction);
CREATE INDEX invoices_overdue ON invoices (coalesce(due_date, date(issue_date, '+30 days')), direction, open_cents, due_date, issue_date)
WHERE direction = 'outgoing' AND open_cents > 0;
CREATE INDEX invoices_by_customer ON invoices (customer_key) WHERE direction = 'outgoing';
CREATE INDEX invoices_to_offset ON invoices (seller_key, customer_key, payable_cents, issue_date) WHERE paid_on IS NULL;

-- One row: a hash of the company that the directions are derived from, and how far that work has come.
CREATE TABLE directions_basis (
    id INTEGER PRIMARY KEY CHECK (id = 1),
    fingerprint TEXT NOT NULL,
    done_up_to INTEGER  -- an invoice's seq, or NULL when all are done
);

-- An invoice in review has an open task. Version 1 let a person complete that task and leave the invoice undecided.
UPDATE tasks SET state = 'open', completed_at = NULL, completed_by = NULL, version = version + 1 WHERE seq IN (
    SELECT max(t.seq) FROM invoices i JOIN task_links l ON l.ref = i.id JOIN tasks t ON t.seq = l.task
    WHERE i.state = 'review' AND t.kind = 'review' AND json_extract(t.links, '$[0].ref') = i.id
    GROUP BY i.id HAVING NOT max(t.state = 'open')
);

-- Tells which invoices of a month wait for an export, without reading their rows.
CREATE INDEX invoices_of_period ON invoices (issue_date, state, id);
