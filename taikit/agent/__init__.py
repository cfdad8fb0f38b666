"""The loop in which a model answers and calls tools."""
