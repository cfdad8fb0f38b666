"""Keys as they are stored."""

from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.access import principals, tokens
from taikit.access.principals import StoredPrincipal, read_lanes
from taikit.core.caller import Condition
from taikit.core.clock import now
from taikit.core.errors import Conflict, NotFound
from taikit.core.page import PageMeta, PageRequest
from taikit.core.power import particular
from taikit.store import mentions
from taikit.store.database import Database, Row, among, as_text
from taikit.store.mentions import Mention

Status = Literal["active", "disabled", "expired", "revoked"]

_PLAIN = "id name role minted_by condition hint created_at expires_at rate_limit last_used_at revoked_at".split()
_COLUMNS = f"k.position, k.lanes, k.inherited, k.tools, k.{', k.'.join(_PLAIN)}, {principals.COLUMNS}"
_OWNER = 4 + len(_PLAIN)
_SOURCE = "keys k JOIN principals p ON p.id = k.principal_id"
_BY_SECRET = (
    f"SELECT {_COLUMNS}, t.expires_at FROM {_SOURCE}"
    f" JOIN (SELECT family, expires_at FROM {tokens.VALID}) t ON t.family = k.id"
)
_read_conditions = msgspec.json.Decoder(list[Condition]).decode


class StoredKey(Struct):
    owner: StoredPrincipal
    lanes: list[str]
    inherited: list[Condition]
    """The conditions of the key that minted this one, as they were then."""
    tools: list[str] | None
    """Patterns that narrow its role's."""
    id: str
    name: str
    role: str
    minted_by: str | None
    condition: str | None
    hint: str
    created_at: float
    expires_at: float | None = None
    rate_limit: str | None = None
    last_used_at: float | None = None
    revoked_at: float | None = None

    @property
    def status(self) -> Status:
        if self.revoked_at is not None:
            return "revoked"
        if self.expires_at is not None and self.expires_at <= now():
            return "expired"
        return "active" if self.owner.disabled_at is None else "disabled"

    @property
    def facts(self) -> dict[str, Any]:
        """What a condition sees."""
        return {"id": self.id, "name": self.name, "role": self.role, "lanes": self.lanes}

    @property
    def conditions(self) -> list[Condition]:
        return self.inherited if self.condition is None else [*self.inherited, self.under(self.condition)]

    @property
    def mention(self) -> Mention:
        tools = particular(self.tools or ())
        text = "" if self.revoked_at else " ".join([tools, *(each.expression for each in self.conditions)]).strip()
        return Mention(f"key:{self.id}", "key", text, "keys:read", None, self.created_at, self.expires_at, tools=tools)

    def under(self, expression: str) -> Condition:
        return Condition(expression, self.facts, self.owner.facts)


def find(db: Database, reference: str) -> StoredKey:
    """The key with this id or name. Among keys of one name, a revoked one gives way to one that is not."""
    named = _select(db, "k.id = ?", reference) or _select(db, "k.name = ?", reference)
    found = [key for key in named if key.revoked_at is None] or named[-1:]
    if not found:
        raise NotFound("no key has that id or name: see `taikit keys list`")
    if len(found) > 1:
        raise Conflict(f"several keys have that name: use one of {', '.join(key.id for key in found[:10])}")
    return found[0]


def by_id(db: Database, key_id: str) -> StoredKey | None:
    return next(iter(_select(db, "k.id = ?", key_id)), None)


def by_secret(db: Database, secret: str) -> tuple[StoredKey | None, float | None]:
    """The key, and when this secret of it ends."""
    row = db.row(_BY_SECRET, *tokens.valid("key", secret))
    return (_from_row(row[:-1]), row[-1]) if row else (None, None)


def first_of(db: Database, principal: str) -> StoredKey | None:
    """Whether or not it still works."""
    return next(iter(_select(db, "k.principal_id = ?", principal)), None)


def unrevoked(db: Database, **having: str) -> list[StoredKey]:
    tests = "".join(f" AND k.{column} = ?" for column in having)
    return _select(db, f"k.revoked_at IS NULL{tests}", *having.values())


def page(
    db: Database, request: PageRequest, owner: str | None, *, revoked_too: bool
) -> tuple[list[StoredKey], PageMeta]:
    where = ("true" if revoked_too else "k.revoked_at IS NULL") + (" AND k.principal_id = ?" if owner else "")
    rows, meta = db.page(request, _COLUMNS, f"{_SOURCE} WHERE {where}", [owner] if owner else [])
    return [_from_row(row) for row in rows], meta


def save(db: Database, key: StoredKey) -> None:
    values = {name: getattr(key, name) for name in _PLAIN}
    values |= {"principal_id": key.owner.id, "lanes": as_text(key.lanes), "inherited": as_text(key.inherited)}
    values["tools"] = None if key.tools is None else as_text(key.tools)
    db.put("keys", values)
    mentions.write(db, key.mention)


def note_rotation(db: Database, key_id: str, by: str) -> None:
    earlier = db.value("SELECT rotated_by FROM keys WHERE id = ?", key_id).split()
    db.update("keys", {"rotated_by": " ".join(dict.fromkeys([*earlier, by]))}, id=key_id)


def mark_personal(db: Database, key_id: str) -> None:
    db.update("keys", {"personal": 1}, id=key_id)


def is_personal(db: Database, key_id: str) -> bool:
    """Whether a person claimed it for themselves. Any other key may have been made for an agent."""
    return bool(db.value("SELECT personal FROM keys WHERE id = ?", key_id))


def lineage(db: Database, key_id: str) -> set[str]:
    """A key, and each that has had its secret in hand: by minting or rotating it, or one that did."""
    found, waiting = set[str](), {key_id}
    while waiting:
        found |= waiting
        rows = db.rows("SELECT minted_by, rotated_by FROM keys WHERE id IN ?", among(waiting))
        waiting = {each for minter, rotators in rows for each in (minter, *rotators.split()) if each} - found
    return found


def revoke(db: Database, key: StoredKey) -> None:
    key.revoked_at = key.revoked_at or now()
    tokens.retire(db, key.id)
    save(db, key)


def mark_used(db: Database, key_id: str) -> None:
    with db.transaction(durable=False, wait=False):
        db.update("keys", {"last_used_at": now()}, id=key_id)


def _select(db: Database, where: str, *parameters: Any) -> list[StoredKey]:
    rows = db.rows(f"SELECT {_COLUMNS} FROM {_SOURCE} WHERE {where} ORDER BY k.position", *parameters)
    return [_from_row(row) for row in rows]


def _from_row(row: Row) -> StoredKey:
    owner, tools = principals.from_row(row[_OWNER:]), row[3] and read_lanes(row[3])
    return StoredKey(owner, read_lanes(row[1]), _read_conditions(row[2]), tools, *row[4:_OWNER])
