-- What the tax adviser got for a month: its close has position 1, and each supplement the next.
CREATE TABLE month_packages (
    seq INTEGER PRIMARY KEY,
    id TEXT NOT NULL UNIQUE,
    month TEXT NOT NULL,
    position INTEGER NOT NULL,
    withdrawn INTEGER NOT NULL DEFAULT 0,
    created_at REAL NOT NULL,
    contents TEXT NOT NULL  -- JSON
);
CREATE INDEX month_packages_by_month ON month_packages (month);

-- How a package has booked a payment. The row of the latest package counts, and outlasts the payment, so that a
-- supplement can reverse the bookings of one that was taken back.
CREATE TABLE month_payments (
    package INTEGER NOT NULL REFERENCES month_packages ON DELETE CASCADE,
    payment_id TEXT NOT NULL,
    basis TEXT NOT NULL,
    bookings TEXT NOT NULL,  -- JSON, without their texts
    PRIMARY KEY (package, payment_id)
) WITHOUT ROWID;

-- The account that a person has chosen for one payment.
CREATE TABLE payment_accounts (
    payment_id TEXT PRIMARY KEY REFERENCES payments (id) ON DELETE CASCADE,
    day TEXT NOT NULL,
    account INTEGER NOT NULL,
    vat INTEGER NOT NULL
) WITHOUT ROWID;
CREATE INDEX payment_accounts_by_day ON payment_accounts (day);
