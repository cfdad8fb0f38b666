"""Talk to the agent, and keep what was said."""
