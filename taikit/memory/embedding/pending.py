"""What has no vector of the current model yet."""

from taikit.core.clock import now
from taikit.core.power import PRIVATE
from taikit.core.settings import Settings
from taikit.memory.embedding.provider import is_remote, model_of
from taikit.store.database import Database, Row

_RECORDS = """FROM mentions m WHERE source_type IN ('fact', 'session', 'vision')
AND (expires_at IS NULL OR expires_at > ?)
AND NOT EXISTS (SELECT 1 FROM vectors WHERE mention_id = m.id AND model = ?)"""
_DOCS = """FROM laned_docs d WHERE state = 'text' AND lane <> ?
AND NOT EXISTS (SELECT 1 FROM vectors WHERE doc_id = d.id AND model = ?)"""


def records(db: Database, settings: Settings, test: str, *parameters: object) -> list[Row]:
    return db.rows(f"SELECT id, text {_RECORDS} AND {test}", now(), model_of(settings), *parameters)


def docs(db: Database, settings: Settings, test: str, *parameters: object) -> list[Row]:
    sql = f"SELECT id, path, updated_at {_DOCS} AND {test}"
    return db.rows(sql, _held_back(settings), model_of(settings), *parameters)


def count(db: Database, settings: Settings) -> int:
    waiting: int = db.value(f"SELECT count(*) {_RECORDS}", now(), model_of(settings))
    return waiting + int(db.value(f"SELECT count(*) {_DOCS}", _held_back(settings), model_of(settings)))


def _held_back(settings: Settings) -> str:
    """The lane whose text never leaves this machine."""
    return PRIVATE if is_remote(settings) else ""
