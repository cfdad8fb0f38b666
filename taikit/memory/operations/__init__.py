"""Records, recall, briefs and embedding."""
