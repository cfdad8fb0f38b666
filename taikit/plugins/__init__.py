"""Python packages that add to taikit."""
