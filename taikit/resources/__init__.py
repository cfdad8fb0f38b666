"""Stored text, for messages, prompts and expressions."""
