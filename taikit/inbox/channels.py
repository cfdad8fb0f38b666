"""Where notifications are sent. An address may be a secret, so it is stored encrypted."""

from typing import Literal

import msgspec
from msgspec import Struct

from taikit.connections import cipher
from taikit.core.settings import Settings
from taikit.store.database import Database, as_text

NotificationKind = Literal["message", "approval", "question", "failure"]


class Setup(Struct, kw_only=True):
    kind: str
    """One of CHANNEL_KINDS, or a plugin's."""
    host: str
    kinds: list[NotificationKind]
    principal: str | None
    to: list[str]
    sender: str | None


class Secrets(Struct):
    address: str
    signing: str | None = None


class StoredChannel(Struct):
    name: str
    setup: Setup
    sealed: str
    sent_at: float | None = None
    error: str | None = None

    def takes(self, kind: NotificationKind, recipient: str) -> bool:
        return (not self.setup.kinds or kind in self.setup.kinds) and self.setup.principal in (None, recipient)

    def secrets(self, settings: Settings) -> Secrets:
        return msgspec.json.decode(cipher.unseal(settings, self.name, self.sealed), type=Secrets)


def every(db: Database) -> list[StoredChannel]:
    rows = db.rows("SELECT name, body, sealed, sent_at, error FROM channels ORDER BY name")
    return [StoredChannel(row[0], msgspec.json.decode(row[1], type=Setup), *row[2:]) for row in rows]


def get(db: Database, name: str) -> StoredChannel | None:
    return next((channel for channel in every(db) if channel.name == name), None)


def add(db: Database, settings: Settings, name: str, setup: Setup, secrets: Secrets) -> StoredChannel:
    channel = StoredChannel(name, setup, cipher.seal(settings, name, msgspec.json.encode(secrets)))
    db.insert("channels", {"name": name, "body": as_text(setup), "sealed": channel.sealed})
    return channel
