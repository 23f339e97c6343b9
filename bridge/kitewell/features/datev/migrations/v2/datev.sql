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

-- The released table has no foreign key, so this takes the place of a cascade.
CREATE TRIGGER exported_invoice_erased AFTER DELETE ON invoices
BEGIN
    DELETE FROM datev_invoices WHERE invoice_id = old.id;
END;
