"""Questions, notifications and their channels."""
