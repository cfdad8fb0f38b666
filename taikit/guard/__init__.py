"""The one path by which a tool runs."""
