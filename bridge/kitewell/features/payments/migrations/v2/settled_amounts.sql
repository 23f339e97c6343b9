-- Each invoice stores what its matches come to.
WITH shares AS (
    SELECT m.state, m.payment_id, json_extract(value, '$.invoiceId') AS invoice_id,
        CAST(round(json_extract(value, '$.amount') * 100) AS INTEGER) AS paid,
        CAST(round(coalesce(json_extract(value, '$.discount'), 0) * 100) AS INTEGER) AS discount
    FROM matches m, json_each(m.shares) WHERE m.state = 'confirmed'
), confirmed AS (
    SELECT *, sum(paid + discount) OVER (PARTITION BY invoice_id) AS settled FROM shares
)
UPDATE invoices SET settled_cents = sums.settled, paid_cents = sums.paid, last_payment_on = sums.day FROM (
    SELECT invoice_id, settled, sum(paid) AS paid, max(p.date) FILTER (WHERE paid * settled >= 0) AS day
    FROM confirmed JOIN payments p ON p.id = payment_id GROUP BY invoice_id
) AS sums WHERE id = sums.invoice_id;

UPDATE invoices SET payment_proposed = 1
WHERE id IN (SELECT invoice_id FROM match_invoices JOIN matches ON seq = match WHERE state = 'proposed');
