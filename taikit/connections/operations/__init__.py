"""Connecting, and proving what goes to the host."""
