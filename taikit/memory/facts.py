"""Facts as they are stored. One that is *live* is in the search indexes and in its scope's count."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct
from msgspec.structs import asdict

from taikit.core.clock import now, trusted_now
from taikit.core.errors import NotFound
from taikit.core.late import hashlib
from taikit.core.page import PageMeta, PageRequest
from taikit.memory.fields import AUTHOR, named_by, project_of
from taikit.store import mentions
from taikit.store.database import Database, Row, among
from taikit.store.mentions import Mention
from taikit.store.versions import History

Status = Literal["active", "archived", "expired", "superseded"]


class Content(Struct):
    """What a version of a fact holds."""

    fact: str
    scope: str
    detail: str | None = None
    category: str | None = None
    topic_key: str | None = None
    pinned: bool = False
    importance: float = 0.5
    archived: bool = False
    expires_at: float | None = None

    @property
    def status(self) -> Status:
        if self.archived:
            return "archived"
        return "expired" if self.expires_at is not None and self.expires_at <= now() else "active"

    @property
    def text(self) -> str:
        return f"{self.fact}\n{self.detail}" if self.detail else self.fact

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.fact.encode()).hexdigest()[:32]


class StoredFact(Struct):
    content: Content
    id: int
    version: int
    author: str
    author_name: str
    created_at: float
    updated_at: float

    @property
    def typed_id(self) -> str:
        return f"fact:{self.id}"


HISTORY = History("fact", Content)

_COLUMNS = f"id, version, author, {AUTHOR}, created_at, updated_at, {', '.join(Content.__struct_fields__)}"
ACTIVE = "archived = 0 AND (expires_at IS NULL OR expires_at > ?)"
_UNEXPIRED = "live = 1 AND (expires_at IS NULL OR expires_at > ?)"
_HAS_STATUS = {"active": _UNEXPIRED, "expired": "archived = 0 AND expires_at <= ?", "archived": "archived = 1"}


def get(db: Database, fact_id: int) -> StoredFact | None:
    return next(iter(_select(db, "id = ?", fact_id)), None)


def find(db: Database, fact_id: int) -> StoredFact:
    if found := get(db, fact_id):
        return found
    raise NotFound("no fact has that id: see `taikit facts list`")


def by_ids(db: Database, ids: Sequence[int]) -> list[StoredFact]:
    found = {fact.id: fact for fact in _select(db, "id IN ?", among(ids))}
    return [found[each] for each in ids if each in found]


def on_topic(db: Database, content: Content) -> StoredFact | None:
    return next(iter(_select(db, "scope = ? AND topic_key = ?", content.scope, content.topic_key)), None)


def twin(db: Database, content: Content) -> StoredFact | None:
    """The fact of that scope that says the same, unless the two have different topics."""
    same = _select(db, "scope = ? AND digest = ? ORDER BY live DESC, id", content.scope, content.digest)
    return next((each for each in same if None in (content.topic_key, each.content.topic_key)), None)


def foremost(db: Database, scope: str, limit: int) -> list[StoredFact]:
    order = "pinned DESC, importance DESC, updated_at DESC, id DESC"
    return _select(db, f"scope = ? AND {_UNEXPIRED} ORDER BY {order} LIMIT ?", scope, now(), limit)


def count(db: Database, scopes: Sequence[str]) -> int:
    """The active facts of some scopes, in a time that does not grow with their number."""
    live = sum(row[0] for row in db.each("SELECT facts FROM fact_counts WHERE scope IN ?", among(scopes)))
    return live - sum(row[0] in scopes for row in db.each(_just_expired("scope"), now()))


def page(db: Database, request: PageRequest, status: str, **having: Any) -> tuple[list[StoredFact], PageMeta]:
    tests = {f"{column} = ?": value for column, value in having.items() if value is not None}
    of_status = _HAS_STATUS.get(status, "true")
    parameters = [*tests.values(), *[now()] * of_status.count("?")]
    rows, meta = db.page(
        request, _COLUMNS, f"facts WHERE {' AND '.join([*tests, of_status])}", parameters, newest_first=True
    )
    return list(map(_from_row, rows)), meta


def save(db: Database, before: StoredFact | None, content: Content, note: str, author: str) -> StoredFact:
    values = asdict(content) | {"digest": content.digest, "author": author, "updated_at": now()}
    if before:
        _count_out(db, before.id)
        fact_id = before.id
        db.update("facts", values | {"version": before.version + 1}, id=fact_id)
    else:
        fact_id = db.insert("facts", values | {"version": 1, "live": 0, "created_at": now()}, returning="id")
    HISTORY.add(db, str(fact_id), content, note, author)
    saved = find(db, fact_id)
    index(db, saved)
    return saved


def index(db: Database, fact: StoredFact) -> None:
    """Make a fact live or not, as its status says."""
    content = fact.content
    _count_out(db, fact.id)
    if content.status != "active":
        mentions.erase(db, fact.typed_id)
        return
    db.update("facts", {"live": 1}, id=fact.id)
    _tally(db, content.scope, 1)
    project, weight = project_of(content.scope), 1 if content.pinned else content.importance
    mention = Mention(
        fact.typed_id, "fact", content.text, "memory:read", project, fact.updated_at, content.expires_at, weight
    )
    mention.scope, mention.about = content.scope, " ".join(filter(None, [named_by(content.scope), content.topic_key]))
    mentions.write(db, mention, " ".join(filter(None, [project, content.category])))


def delete(db: Database, fact_id: int) -> bool:
    _count_out(db, fact_id)
    mentions.erase(db, f"fact:{fact_id}")
    HISTORY.erase(db, str(fact_id))
    return bool(db.run("DELETE FROM facts WHERE id = ?", fact_id))


def retire_expired(db: Database) -> None:
    """Every reader leaves these out already. This spares them the work."""
    while ids := [row[0] for row in db.rows(f"{_just_expired('id')} LIMIT 200", trusted_now())]:
        with db.transaction(durable=False):
            for fact in by_ids(db, ids):
                index(db, fact)


def recount(db: Database) -> None:
    """Inside a transaction: say again which facts are live, and count them."""
    db.run(f"UPDATE facts SET live = 1 - live WHERE live <> CASE WHEN {ACTIVE} THEN 1 ELSE 0 END", now())
    db.run("DELETE FROM fact_counts")
    db.run("INSERT INTO fact_counts SELECT scope, count(*) FROM facts WHERE live = 1 GROUP BY scope")


def _just_expired(column: str) -> str:
    return f"SELECT {column} FROM facts WHERE live = 1 AND expires_at <= ?"


def _count_out(db: Database, fact_id: int) -> None:
    for (scope,) in db.rows("UPDATE facts SET live = 0 WHERE id = ? AND live = 1 RETURNING scope", fact_id):
        _tally(db, scope, -1)


def _tally(db: Database, scope: str, change: int) -> None:
    sql = "INSERT INTO fact_counts VALUES (?, ?) ON CONFLICT (scope) DO UPDATE SET facts = fact_counts.facts + ?"
    db.run(sql, scope, change, change)


def _select(db: Database, where: str, *parameters: Any) -> list[StoredFact]:
    return list(map(_from_row, db.rows(f"SELECT {_COLUMNS} FROM facts WHERE {where}", *parameters)))


def _from_row(row: Row) -> StoredFact:
    content = Content(*row[6:])
    content.pinned, content.archived = bool(content.pinned), bool(content.archived)
    return StoredFact(content, *row[:6])
