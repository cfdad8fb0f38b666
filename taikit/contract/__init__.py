"""The files generated from the operation table."""
