"""The operations on resources and expressions."""
