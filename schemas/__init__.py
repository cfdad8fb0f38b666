"""The committed contract. `make generate` writes its two files."""

import functools
import os

OPENAPI = "openapi.json"
BUNDLE = "contract-schema.json"


@functools.cache
def read(name: str) -> bytes:
    with open(os.path.join(os.path.dirname(__file__), name), "rb") as file:
        return file.read()
