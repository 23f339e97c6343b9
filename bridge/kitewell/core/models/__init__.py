"""Asking the language models that device.yaml names."""
