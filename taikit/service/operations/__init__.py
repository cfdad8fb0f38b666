"""The operations by which taikit speaks of itself."""
