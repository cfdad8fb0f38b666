"""The MCP door's routes, and the commands that manage it."""
