"""Who is calling, through which door, holding what."""

from collections.abc import Sequence
from typing import Any, Literal, get_args

from msgspec import Struct

Door = Literal["cli", "python", "http"]
Role = Literal["admin", "editor", "viewer"]
Permission = Literal["docs:read", "docs:write", "keys:read", "keys:write", "system:read", "system:write"]

GLOBAL = "global"
PRIVATE = "private"
OPERATOR = "prn_operator"

PERMISSIONS: dict[Role, frozenset[Permission]] = {
    "viewer": frozenset({"docs:read"}),
    "editor": frozenset({"docs:read", "docs:write"}),
    "admin": frozenset(get_args(Permission)),
}


class Condition(Struct, frozen=True):
    """A jq expression that has to allow each call, with the key and principal that it sees."""

    expression: str
    key: dict[str, Any]
    principal: dict[str, Any]


class Caller(Struct, frozen=True, kw_only=True):
    door: Door
    principal: str | None = None
    role: Role | None = None
    key: str | None = None
    lanes: Sequence[str] = ()
    conditions: Sequence[Condition] = ()
    expires_at: float | None = None
    is_operator: bool = False

    @classmethod
    def operator(cls, door: Door) -> "Caller":
        return cls(door=door, principal=OPERATOR, role="admin", is_operator=True)

    @property
    def is_admin(self) -> bool:
        return self.role == "admin"

    def may(self, permission: Permission) -> bool:
        return self.role is not None and permission in PERMISSIONS[self.role]

    @property
    def held_lanes(self) -> tuple[str, ...]:
        """An admin holds every other lane too."""
        return (GLOBAL, *self.lanes)

    def holds(self, lane: str) -> bool:
        return self.is_admin or lane in self.held_lanes

    def declares(self, lane: str, scopes: Sequence[str]) -> bool:
        """Whether a search that named `scopes` may show text from `lane`."""
        if scopes:
            return lane in scopes
        return self.is_operator or lane == GLOBAL
