"""The robot invoice-send."""
