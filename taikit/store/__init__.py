"""The database: connections, migrations and the text index."""
