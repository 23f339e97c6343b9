"""The robot invoice-learn."""
