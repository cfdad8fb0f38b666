"""Schemas and databases on the PostgreSQL that TEST_POSTGRES_URL names."""

import contextlib
import functools
import os
import secrets
from urllib.parse import urlsplit

URL = os.environ.get("TEST_POSTGRES_URL")
MISSING = "no PostgreSQL: export TEST_POSTGRES_URL=$(scripts/postgres start /tmp/taikit-postgres)"


@functools.cache
def administrator():
    import psycopg

    connection = psycopg.connect(URL, autocommit=True)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(1); CREATE EXTENSION IF NOT EXISTS pg_trgm")
    return connection


@contextlib.contextmanager
def schema():
    """The address of an empty schema, which is quicker to make than a database."""
    name = f"test_{secrets.token_hex(6)}"
    administrator().execute(f"CREATE SCHEMA {name}")
    try:
        yield f"{URL}{'&' if '?' in URL else '?'}options=-csearch_path%3D{name}"
    finally:
        administrator().execute(f"DROP SCHEMA {name} CASCADE")


@contextlib.contextmanager
def database(options=""):
    """The name and address of an empty database."""
    name = f"test_{secrets.token_hex(6)}"
    administrator().execute(f"CREATE DATABASE {name} {options}")
    try:
        yield name, urlsplit(URL)._replace(path=f"/{name}").geturl()
    finally:
        administrator().execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
