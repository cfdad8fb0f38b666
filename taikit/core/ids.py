"""Ids that say what they name."""

import os


def new_id(prefix: str) -> str:
    return f"{prefix}_{os.urandom(10).hex()}"
