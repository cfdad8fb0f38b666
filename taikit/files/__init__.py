"""Files that a principal has uploaded, for the agent to read."""
