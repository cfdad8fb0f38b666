"""The operations on apps."""
