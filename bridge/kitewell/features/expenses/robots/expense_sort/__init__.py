"""Reads a receipt, and gives it a category and an account."""
