"""Changing the catalog, with an eye on all that relies on it."""
