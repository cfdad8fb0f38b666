"""The index of users' files."""
