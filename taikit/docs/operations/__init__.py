"""Index folders, and read what is indexed."""
