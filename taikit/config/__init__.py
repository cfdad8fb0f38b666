"""Showing, changing and reloading settings."""
