"""The robot month-close."""
