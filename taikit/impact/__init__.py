"""What depends on a subject."""
