"""Automations, their runs, and the ways in."""
