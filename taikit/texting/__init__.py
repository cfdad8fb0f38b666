"""Talking to the agent by text message."""
