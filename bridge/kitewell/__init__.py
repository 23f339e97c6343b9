"""The bridge: it runs on the device, takes in what arrives, and executes workflows and robots."""

__version__ = "0.1.0"
