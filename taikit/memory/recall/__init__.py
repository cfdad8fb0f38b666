"""Ranked search over records and docs."""
