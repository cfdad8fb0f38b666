"""Packages that add to taikit: finding them, holding them to their names, and loading them when they are used."""
