"""Holding the search indexes to the records."""

from taikit.memory import facts, sessions, vision
from taikit.memory.fields import number_of
from taikit.store import mentions
from taikit.store.database import Database

_SEARCHABLE = {"fact": "facts WHERE live = 1", "session": "sessions", "vision": "visions"}


def inconsistent(db: Database) -> set[str]:
    """The typed id of each record that cannot be found, and of each mention of nothing."""
    wanted = {f"{kind}:{row[0]}" for kind, source in _SEARCHABLE.items() for row in db.each(f"SELECT id FROM {source}")}
    present = {typed_id: whole for typed_id, whole in mentions.indexed(db).items() if _kind(typed_id) in _SEARCHABLE}
    return (wanted ^ present.keys()) | {typed_id for typed_id, whole in present.items() if not whole}


def mend(db: Database) -> None:
    with db.transaction():
        facts.recount(db)
        for typed_id in sorted(inconsistent(db), key=number_of):
            kind, number = _kind(typed_id), number_of(typed_id)
            mentions.erase(db, typed_id)
            if db.row(f"SELECT 1 FROM {_SEARCHABLE[kind].split()[0]} WHERE id = ?", number) is None:
                continue
            if kind == "fact":
                facts.index(db, facts.find(db, number))
            elif kind == "session":
                sessions.index(db, sessions.find(db, number))
            else:
                vision.index(db, vision.find(db, number))


def _kind(typed_id: str) -> str:
    return typed_id.partition(":")[0]
