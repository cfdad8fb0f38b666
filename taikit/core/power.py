"""What a caller holds: permissions, lanes and tools."""

from collections.abc import Iterable, Sequence
from typing import Literal, get_args

from msgspec import Struct

Permission = Literal[
    "activity:read",
    "approvals:decide",
    "apps:manage",
    "apps:read",
    "apps:review",
    "apps:write",
    "automations:manage",
    "automations:read",
    "automations:write",
    "connections:write",
    "docs:read",
    "docs:write",
    "events:write",
    "files:read",
    "files:write",
    "guard:read",
    "guard:write",
    "inbox:write",
    "keys:read",
    "keys:write",
    "memory:read",
    "memory:write",
    "metrics:read",
    "principals:read",
    "principals:write",
    "resources:read",
    "resources:write",
    "roles:read",
    "roles:write",
    "system:read",
    "system:write",
    "threads:manage",
    "threads:read",
    "threads:write",
    "tokens:write",
    "tools:call",
    "tools:read",
    "tools:write",
]

GLOBAL = "global"
PRIVATE = "private"


class Power(Struct, frozen=True):
    permissions: frozenset[Permission] = frozenset()
    lanes: frozenset[str] = frozenset({GLOBAL})
    tools: tuple[tuple[str, ...], ...] = ((),)
    """Lists of patterns. A tool has to match one of each list."""
    is_admin: bool = False
    """It holds every lane, and everyone's records."""

    @classmethod
    def of(cls, permissions: Iterable[Permission], lanes: Iterable[str], tools: Iterable[str]) -> "Power":
        return cls(frozenset(permissions), frozenset({GLOBAL, *lanes}), (tuple(tools),))

    def with_lanes(self, lanes: Iterable[str]) -> "Power":
        if self.is_admin:
            return self
        return Power(self.permissions, self.lanes.union(lanes), self.tools, self.is_admin)

    def with_only(self, tools: Iterable[str] | None) -> "Power":
        """An admin that is held to some tools is still an admin in all else."""
        return (
            self if tools is None else Power(self.permissions, self.lanes, (*self.tools, tuple(tools)), self.is_admin)
        )

    def narrowed_by(self, other: "Power") -> "Power":
        if self is ALL or other is ALL:
            return other if self is ALL else self
        if self.is_admin or other.is_admin:
            rest = other if self.is_admin else self
            return Power(rest.permissions, rest.lanes, self.tools + other.tools, rest.is_admin)
        return Power(self.permissions & other.permissions, self.lanes & other.lanes, self.tools + other.tools)

    def holds(self, lane: str) -> bool:
        return self.is_admin or lane in self.lanes

    def reaches(self, tool: str) -> bool:
        return all(matches(patterns, tool) for patterns in self.tools)

    def lacks(self, other: "Power") -> str | None:
        """Something that `other` holds and this does not, in words."""
        if other.is_admin and not self.is_admin:
            return "the role admin"
        if permissions := other.permissions - self.permissions:
            return f"the permission {min(permissions)}"
        if not self.is_admin and (lanes := other.lanes - self.lanes):
            return f"the lane {min(lanes)}"
        # A star in another's pattern is matched only by a star of ours, so what that pattern admits, ours does.
        for ours in self.tools:
            if not any(all(matches(ours, pattern) for pattern in theirs) for theirs in other.tools):
                wanted = next(pattern for pattern in other.tools[0] if not matches(ours, pattern))
                return f"the tools {wanted} (a role holds them by --tool '{wanted}')"
        return None


ALL = Power(frozenset(get_args(Permission)), tools=(("*",),), is_admin=True)


def matches(patterns: Sequence[str], name: str) -> bool:
    if "*" in patterns:
        return True
    from fnmatch import fnmatchcase

    return any(fnmatchcase(name, pattern) for pattern in patterns)


def particular(patterns: Iterable[str]) -> str:
    """For a mention, with spaces between. A bare `*` relies on no tool in particular."""
    return " ".join(pattern for pattern in patterns if pattern.strip("*"))
