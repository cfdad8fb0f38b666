"""The committed contract. `make generate` writes these files."""
