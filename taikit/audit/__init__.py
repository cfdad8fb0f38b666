"""The trail of who changed what, and who was refused."""
