"""Writes our own invoices and credit notes."""
