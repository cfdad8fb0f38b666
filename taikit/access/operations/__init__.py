"""Keys, their owners, roles, and the ways in."""
