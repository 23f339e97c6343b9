"""Cuts a stack at its separator sheets."""
