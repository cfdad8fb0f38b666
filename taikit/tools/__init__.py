"""The catalog: tools, the sources that they come from, and how each is called."""
