"""The reload gate. While it is shut, nothing mutates, in any process on this database."""

import contextlib
from collections.abc import Iterator

from taikit.core.clock import now
from taikit.store.database import Database


def is_shut(db: Database) -> bool:
    return db.row("SELECT 1 FROM gates WHERE name = 'reload' AND shut_until > ?", now()) is not None


@contextlib.contextmanager
def shut(db: Database, lease: float) -> Iterator[None]:
    """Shut the gate for a while. If the process dies meanwhile, it opens after `lease` seconds."""
    with db.transaction():
        db.run(
            "INSERT INTO gates VALUES ('reload', ?) ON CONFLICT (name) DO UPDATE SET shut_until = excluded.shut_until",
            now() + lease,
        )
    try:
        yield
    finally:
        with db.transaction():
            db.run("DELETE FROM gates WHERE name = 'reload'")
