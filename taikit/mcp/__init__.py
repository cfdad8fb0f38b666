"""Serve tools to AI agents over the Model Context Protocol."""
