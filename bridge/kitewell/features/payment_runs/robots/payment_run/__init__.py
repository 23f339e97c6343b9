"""Proposes the transfers that are due, and reports those that the bank has not paid."""
