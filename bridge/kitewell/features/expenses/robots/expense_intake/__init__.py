"""Makes expenses of the receipts that arrive in a folder or by mail."""
