"""The HTTP door: bottle on waitress."""
