"""Small live pages over tools."""
