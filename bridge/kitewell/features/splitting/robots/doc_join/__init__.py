"""The robot doc-join."""
