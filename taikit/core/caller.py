"""Who is calling, through which door, holding what."""

from collections.abc import Sequence
from typing import Any, Literal

from msgspec import Struct

from taikit.core.power import ALL, GLOBAL, PRIVATE, Permission, Power

Door = Literal["cli", "python", "http", "mcp", "chat", "automation", "signal", "job"]
Credential = Literal["key", "login", "token", "oauth", "link", "setting", "operator"]

CHAT: Door = "chat"
# Whoever calls through these waits for an approval to be decided, and never makes the call again.
WAITING_DOORS: tuple[Door, ...] = (CHAT, "automation")

OPERATOR = "prn_operator"
ADMIN = "admin"
LOGIN_COOKIE = "taikit_login"


class Condition(Struct, frozen=True, omit_defaults=True):
    """A jq expression that has to allow each call, with the key and principal that it sees."""

    expression: str
    key: dict[str, Any]
    principal: dict[str, Any]
    role: str | None = None
    """The role that it comes from, unless it is the key's own."""


class Caller(Struct, frozen=True, kw_only=True):
    door: Door
    principal: str | None = None
    credential: Credential | None = None
    """With no principal: the kind that was presented, and proved nobody."""
    key: str | None = None
    """The key that it is or comes from, or the setting that stands in for one."""
    via: str | None = None
    """The OAuth client or automation that acts on the strength of that key. Consent is given to the two together."""
    via_name: str | None = None
    roles: Sequence[str] = ()
    """Its own, and each that narrows it."""
    power: Power = Power()
    conditions: Sequence[Condition] = ()
    expires_at: float | None = None
    secret_expires_at: float | None = None
    """When the secret that was presented ends, which for a login or after a rotation is before the key does."""
    rate_limit: str | None = None
    address: str = ""
    lacks_private: bool = False
    """It is a model's, which has no private lane, whatever its power."""

    @classmethod
    def operator(cls, door: Door) -> "Caller":
        return cls(door=door, principal=OPERATOR, credential="operator", roles=(ADMIN,), power=ALL)

    @property
    def is_operator(self) -> bool:
        return self.credential == "operator"

    @property
    def is_admin(self) -> bool:
        return self.power.is_admin

    def may(self, permission: Permission) -> bool:
        return permission in self.power.permissions

    def holds(self, lane: str) -> bool:
        return self.power.holds(lane) and not (self.lacks_private and lane == PRIVATE)

    def declares(self, lane: str, scopes: Sequence[str]) -> bool:
        """Whether a search that named `scopes` may show text from `lane`."""
        if scopes:
            return lane in scopes
        return (self.is_operator and self.holds(lane)) or lane == GLOBAL
