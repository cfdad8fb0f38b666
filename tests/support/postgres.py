"""Schemas and databases on the PostgreSQL that TEST_POSTGRES_URL names."""

import contextlib
import functools
import os
import secrets
from urllib.parse import urlsplit

URL = os.environ.get("TEST_POSTGRES_URL")
MISSING = "no PostgreSQL: export TEST_POSTGRES_URL=$(scripts/postgres start /tmp/taikit-postgres)"

_RELATIONS = "pg_class WHERE relnamespace = (SELECT to_regnamespace(%s))"
# Any change to a table's definition rewrites one of these rows, and VACUUM and ANALYZE leave their counts of rows.
_DEFINITION = f"""
WITH own AS (SELECT oid, xmin, reltuples FROM {_RELATIONS})
SELECT count(*), sum(xmin::text::bigint), (SELECT sum(reltuples::float8) FROM own) FROM (
    SELECT xmin FROM own
    UNION ALL SELECT xmin FROM pg_attribute WHERE attrelid = ANY(ARRAY(SELECT oid FROM own)) AND attnum > 0
    UNION ALL SELECT xmin FROM pg_index WHERE indrelid = ANY(ARRAY(SELECT oid FROM own))
    UNION ALL SELECT xmin FROM pg_constraint WHERE conrelid = ANY(ARRAY(SELECT oid FROM own))
    UNION ALL SELECT xmin FROM pg_trigger WHERE tgrelid = ANY(ARRAY(SELECT oid FROM own))
    UNION ALL SELECT xmin FROM pg_rewrite WHERE ev_class = ANY(ARRAY(SELECT oid FROM own))
) definitions"""


@functools.cache
def administrator():
    import psycopg

    connection = psycopg.connect(URL, autocommit=True)
    with connection.transaction():
        connection.execute("SELECT pg_advisory_xact_lock(1); CREATE EXTENSION IF NOT EXISTS pg_trgm")
    return connection


def _new_name():
    return f"test_{secrets.token_hex(6)}"


def _address(schema_name):
    return f"{URL}{'&' if '?' in URL else '?'}options=-csearch_path%3D{schema_name}"


def _rows(sql, *parameters):
    return administrator().execute(sql, parameters or None, prepare=False).fetchall()


@contextlib.contextmanager
def schema():
    """The address of an empty schema, which is quicker to make than a database."""
    name = _new_name()
    administrator().execute(f"CREATE SCHEMA {name}")
    try:
        yield _address(name)
    finally:
        administrator().execute(f"DROP SCHEMA {name} CASCADE")


class Recycled:
    """One schema that serves test after test, since emptying taikit's tables costs a fraction of making them."""

    def __init__(self):
        self._name = self._definition = None
        self._first_rows = {}

    def fresh(self):
        """The address of a schema as the migrations leave it. No address that was given earlier leads to it."""
        if self._name and self._describe() == self._definition:
            self._empty()
        else:
            self.close()
            self._create()
        self._definition = self._describe()
        return _address(self._name)

    def close(self):
        name, self._name, self._definition = self._name, None, None
        if name:
            administrator().execute(f"DROP SCHEMA IF EXISTS {name} CASCADE")

    def _create(self):
        from taikit.store.postgres import Postgres

        self._name = _new_name()
        administrator().execute(f"CREATE SCHEMA {self._name}")
        with contextlib.closing(Postgres(_address(self._name), 1, "")) as backend:
            backend.connect().value("SELECT 1")
        self._first_rows = {
            table: _rows(f"SELECT json_agg(each)::text FROM {self._name}.{table} each")[0][0]
            for table in self._written()
        }

    def _empty(self):
        earlier, self._name = self._name, _new_name()
        administrator().execute(f"ALTER SCHEMA {earlier} RENAME TO {self._name}")
        with administrator().transaction():
            # Most tables refer to one that begins with rows, so truncating that would rebuild them all.
            if tables := [f"{self._name}.{table}" for table in self._written() if table not in self._first_rows]:
                administrator().execute(f"TRUNCATE {', '.join(tables)} CASCADE")
            for table, rows in self._first_rows.items():
                administrator().execute(f"DELETE FROM {self._name}.{table}")
                refill = "INSERT INTO {0} SELECT * FROM json_populate_recordset(NULL::{0}, %s)"
                administrator().execute(refill.format(f"{self._name}.{table}"), [rows])
            _rows(f"SELECT setval(oid, 1, false) FROM {_RELATIONS} AND relkind = 'S'", self._name)

    def _written(self):
        sql = f"SELECT relname FROM {_RELATIONS} AND relkind = 'r' AND pg_relation_size(oid) > 0"
        return [name for (name,) in _rows(sql, self._name)]

    def _describe(self):
        return _rows(_DEFINITION, self._name)


@contextlib.contextmanager
def database(options=""):
    """The name and address of an empty database."""
    name = _new_name()
    administrator().execute(f"CREATE DATABASE {name} {options}")
    try:
        yield name, urlsplit(URL)._replace(path=f"/{name}").geturl()
    finally:
        administrator().execute(f"DROP DATABASE IF EXISTS {name} WITH (FORCE)")
