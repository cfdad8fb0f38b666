"""What a server says about itself, to anyone."""
