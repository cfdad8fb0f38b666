"""How a source is connected to: what its document declares, and what has been set beside that."""

from typing import Annotated, Literal

import msgspec
from msgspec import Meta, Struct

from taikit.connections import cipher
from taikit.core.fields import Record, Shaped, ToolPatterns
from taikit.core.power import matches
from taikit.core.settings import Settings
from taikit.store.database import Database, as_text
from taikit.tools.sources import Source

Kind = Literal["api-key", "oauth2"]
Placement = Annotated[
    str,
    Shaped(
        r"bearer|basic|(?:header|query|cookie|env):[A-Za-z0-9_.-]{1,64}",
        "bearer, basic, header:NAME, query:NAME, cookie:NAME or env:NAME",
    ),
]
Scopes = Annotated[
    list[Annotated[str, Shaped(r"[!#-\[\]-~]{1,256}", "an OAuth scope, with no space")]], Meta(max_length=256)
]


class SubService(Record, kw_only=True, forbid_unknown_fields=True):
    """A part of a source that a connection may have or lack."""

    name: Annotated[str, Shaped("[A-Za-z0-9_-]{1,64}", "a name of letters, digits, _ and -")]
    scopes: Scopes = []
    tools: ToolPatterns = []


class Connector(Struct, kw_only=True, omit_defaults=True):
    auth: str | None = None
    required: bool = False
    client_id: str | None = None
    authorize_url: str | None = None
    token_url: str | None = None
    scopes: list[str] | None = None
    sub_services: list[SubService] = []
    public_only: bool = False

    def placement(self, source: Source) -> str | None:
        """Where an API key goes. A command has no header, so it has no default."""
        return self.auth or source.declared.placement or ("bearer" if source.url else None)

    def kinds(self, source: Source) -> list[Kind]:
        oauth: list[Kind] = ["oauth2"] if self.client_id else []
        return [*oauth, "api-key"] if self.placement(source) else oauth

    def scopes_for(self, source: Source, chosen: list[str]) -> list[str]:
        own = self.scopes if self.scopes is not None else [] if self.sub_services else source.declared.scopes
        return list(
            dict.fromkeys([*own, *(scope for at in self.sub_services if at.name in chosen for scope in at.scopes)])
        )

    def lacking(self, tool: str, chosen: list[str]) -> str | None:
        """The sub-service that a tool needs, unless it is in none, or in one of the chosen."""
        offering = [each.name for each in self.sub_services if matches(each.tools, tool)]
        return None if not offering or set(offering) & set(chosen) else offering[0]


def get(db: Database, source: str) -> Connector:
    body = db.value("SELECT body FROM connectors WHERE source = ?", source)
    return msgspec.json.decode(body, type=Connector) if body else Connector()


def save(db: Database, source: str, connector: Connector) -> None:
    if not db.update("connectors", {"body": as_text(connector)}, source=source):
        db.insert("connectors", {"source": source, "body": as_text(connector), "client_secret": ""})


def set_client_secret(db: Database, settings: Settings, source: str, secret: str | None) -> None:
    db.update(
        "connectors", {"client_secret": cipher.seal(settings, source, secret.encode()) if secret else ""}, source=source
    )


def client_secret(db: Database, settings: Settings, source: str) -> str | None:
    sealed = db.value("SELECT client_secret FROM connectors WHERE source = ?", source)
    return cipher.unseal(settings, source, sealed).decode() if sealed else None
