"""The authorization server of the MCP door, and the checking of its tokens."""
