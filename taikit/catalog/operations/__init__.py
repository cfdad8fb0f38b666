"""Tools and their sources."""
