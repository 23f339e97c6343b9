"""The robot invoice-issue."""
