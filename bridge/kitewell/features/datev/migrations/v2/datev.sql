-- JSON: the invoice's reading, corrections and direction at its export. NULL while it has not changed since.
ALTER TABLE datev_invoices ADD COLUMN as_exported TEXT;

-- Version 1 kept no copy. Where every correction came after the export, the reading alone is what was exported.
UPDATE datev_invoices SET as_exported = (
    SELECT json_object('reading', json(reading), 'corrections', json('{}'), 'direction', NULL)
    FROM invoices WHERE id = invoice_id
) WHERE (SELECT min(seq) FROM history WHERE ref = invoice_id AND action = 'corrected')
      > (SELECT max(seq) FROM history WHERE ref = invoice_id AND action = 'exported');

CREATE TRIGGER exported_invoice_changed AFTER UPDATE OF reading, corrections, direction ON invoices
WHEN new.reading != old.reading OR new.corrections != old.corrections OR new.direction != old.direction
BEGIN
    UPDATE datev_invoices SET as_exported = json_object(
        'reading', json(old.reading), 'corrections', json(old.corrections), 'direction', old.direction
    ) WHERE invoice_id = old.id AND as_exported IS NULL;
END;

-- Whether the invoice's amount, date or number has ever differed from the exported one, so that only those are compared.
ALTER TABLE datev_invoices ADD COLUMN keys_changed INTEGER NOT NULL DEFAULT 0;
UPDATE datev_invoices SET keys_changed = 1 WHERE (payable_cents, issue_date, number_key)
    IS NOT (SELECT i.payable_cents, i.issue_date, i.number_key FROM invoices i WHERE i.id = invoice_id);
CREATE INDEX datev_invoices_changed ON datev_invoices (invoice_id) WHERE as_exported IS NOT NULL OR keys_changed;

CREATE TRIGGER exported_keys_changed AFTER UPDATE OF payable_cents, issue_date, number_key ON invoices
WHEN (new.payable_cents, new.issue_date, new.number_key) IS NOT (old.payable_cents, old.issue_date, old.number_key)
BEGIN
    UPDATE datev_invoices SET keys_changed = 1 WHERE invoice_id = old.id;
END;

-- The released table has no foreign key, so this takes the place of a cascade.
CREATE TRIGGER exported_invoice_erased AFTER DELETE ON invoices
BEGIN
    DELETE FROM datev_invoices WHERE invoice_id = old.id;
END;
