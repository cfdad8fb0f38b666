"""Checks of a home, and their safe repairs."""
