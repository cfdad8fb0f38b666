"""Which phone speaks for which principal."""

import re
import secrets
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from taikit.access import tokens
from taikit.access.credentials import Standing
from taikit.store.database import Database

CODE_SECONDS = 900

_LETTERS = "ABCDEFGHJKLMNPQRSTUVWXYZ23456789"


class PhoneLink(Struct):
    phone: str
    owner: str
    standing: str

    @property
    def caller(self) -> Standing:
        return msgspec.json.decode(self.standing, type=Standing)


class Conversation(Struct):
    thread_id: str
    phone: str
    name: str
    """The carrier's for it."""
    approval_id: str | None = None
    """The one that was last sent to it."""
    asked_at: float | None = None


def new_code() -> str:
    """Of 50 bits, with no letter that is easily taken for another."""
    return "".join(secrets.choice(_LETTERS) for _ in range(10))


def void_code(db: Database, principal: str) -> None:
    db.run("DELETE FROM tokens WHERE kind = 'text' AND principal_id = ?", principal)


def redeem(db: Database, text: str, phone: str) -> PhoneLink | None:
    """Inside a transaction. A principal has one phone, and a phone one principal."""
    said = re.fullmatch(r"\s*(?:link\s+)?([a-z0-9]{10})[\s.]*", text, re.IGNORECASE | re.ASCII)
    token = said and tokens.spend(db, "text", said[1].upper())
    if not token:
        return None
    db.run("DELETE FROM phones WHERE phone = ? OR owner = ?", phone, token.principal_id)
    link = PhoneLink(phone, token.principal_id, token.details["standing"])
    db.insert("phones", asdict(link))
    return link


def find(db: Database, **where: Any) -> PhoneLink | None:
    [(column, value)] = where.items()
    row = db.row(f"SELECT {', '.join(PhoneLink.__struct_fields__)} FROM phones WHERE {column} = ?", value)
    return PhoneLink(*row) if row else None


def conversation(db: Database, **where: str) -> Conversation | None:
    tests = " AND ".join(f"{column} = ?" for column in where)
    row = db.row(
        f"SELECT {', '.join(Conversation.__struct_fields__)} FROM conversations WHERE {tests}", *where.values()
    )
    return Conversation(*row) if row else None
