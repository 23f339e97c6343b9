-- What invoice-learn has drawn from an invoice that a person confirmed or corrected.
CREATE TABLE learned_layouts (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    invoice_id TEXT NOT NULL UNIQUE REFERENCES invoices (id) ON DELETE CASCADE,
    supplier_key TEXT NOT NULL,
    learned_at REAL NOT NULL,
    lesson TEXT NOT NULL  -- JSON
);
CREATE INDEX learned_layouts_by_supplier ON learned_layouts (supplier_key);

-- The names, addresses and ids by which a new page finds a layout.
CREATE TABLE learned_layout_keys (
    key TEXT NOT NULL,
    layout INTEGER NOT NULL REFERENCES learned_layouts ON DELETE CASCADE,
    PRIMARY KEY (key, layout)
) WITHOUT ROWID;
CREATE INDEX learned_layout_keys_by_layout ON learned_layout_keys (layout);

CREATE INDEX invoices_by_vat_id ON invoices (vat_id) WHERE vat_id IS NOT NULL;
