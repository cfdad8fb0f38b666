"""The credentials with which tools reach their sources."""
