"""Grants as they are stored: standing consent, for one caller, to one definition of a tool."""

from collections.abc import Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from taikit.core.clock import now
from taikit.core.page import PageMeta, PageRequest
from taikit.guard.call import Call
from taikit.store import mentions
from taikit.store.database import Database, among
from taikit.store.mentions import Mention


class StoredGrant(Struct):
    id: str
    owner: str
    key_id: str | None
    tool: str
    tool_digest: str
    args_digest: str | None
    """None if it is for any arguments."""
    approval_id: str
    granted_by: str
    created_at: float
    expires_at: float | None
    via: str | None = None

    @property
    def mention(self) -> Mention:
        return Mention(
            f"grant:{self.id}",
            "grant",
            self.tool,
            "guard:read",
            None,
            self.created_at,
            self.expires_at,
            tools=self.tool,
            owner=self.owner,
        )


_COLUMNS = ", ".join(StoredGrant.__struct_fields__)
_ACTIVE = "(expires_at IS NULL OR expires_at > ?)"


def active(db: Database, where: str = "true", *parameters: Any) -> list[StoredGrant]:
    return [
        StoredGrant(*row)
        for row in db.rows(f"SELECT {_COLUMNS} FROM grants WHERE {where} AND {_ACTIVE}", *parameters, now())
    ]


def covering(db: Database, call: Call) -> StoredGrant | None:
    found = active(
        db, "owner = ? AND tool = ? AND tool_digest = ?", call.caller.principal, call.tool.name, call.tool.digest
    )
    ours = (at for at in found if (at.key_id, at.via) == (call.caller.key, call.caller.via))
    return next((at for at in ours if at.args_digest in (None, call.args_digest)), None)


def page(db: Database, request: PageRequest, owner: str | None, tool: str | None) -> tuple[list[StoredGrant], PageMeta]:
    source = f"grants WHERE owner = coalesce(?, owner) AND tool = coalesce(?, tool) AND {_ACTIVE}"
    rows, meta = db.page(request, f"position, {_COLUMNS}", source, [owner, tool, now()], newest_first=True)
    return [StoredGrant(*row[1:]) for row in rows], meta


def add(db: Database, grant: StoredGrant) -> None:
    db.insert("grants", asdict(grant))
    mentions.write(db, grant.mention)


def revoke(db: Database, ids: Iterable[str]) -> None:
    for grant_id in ids:
        db.run("DELETE FROM grants WHERE id = ?", grant_id)
        mentions.erase(db, f"grant:{grant_id}")


def of_tools(db: Database, names: Iterable[str]) -> list[str]:
    return [grant.id for grant in active(db, "tool IN ?", among(names))]
