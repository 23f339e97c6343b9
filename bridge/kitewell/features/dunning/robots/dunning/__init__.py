"""Drafts payment reminders for a person to approve."""
