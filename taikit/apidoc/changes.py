"""What a comparison reports."""

from typing import Annotated, Literal, NamedTuple

from taikit.core.fields import About, Record

Code = Literal[
    "operation-added",
    "operation-removed",
    "operation-id-changed",
    "deprecation-changed",
    "server-added",
    "server-removed",
    "security-tightened",
    "security-loosened",
    "security-scheme-changed",
    "parameter-added",
    "parameter-removed",
    "style-changed",
    "body-added",
    "body-removed",
    "media-type-added",
    "media-type-removed",
    "response-added",
    "response-removed",
    "header-added",
    "header-removed",
    "became-required",
    "became-optional",
    "type-changed",
    "enum-changed",
    "property-added",
    "property-removed",
    "additional-properties-changed",
    "bound-changed",
    "multiple-of-changed",
    "unique-items-changed",
    "pattern-changed",
    "format-changed",
    "default-changed",
    "variant-added",
    "variant-removed",
    "discriminator-changed",
    "cannot-judge",
]

# A client writes a "request", which may only widen, and reads a "response", which may only narrow.
Direction = Literal["request", "response"]


class Change(Record):
    """One difference between two OpenAPI documents."""

    breaking: Annotated[bool, About("Whether a client written for the old document can fail.")]
    code: Annotated[Code, About("The kind of change.")]
    operation: Annotated[str, About("Such as `GET /pets/{id}`, or `*` for the whole API.")]
    location: Annotated[str, About("Such as `query limit`. Empty for the operation itself.")]
    message: Annotated[str, About("What changed.")]


class Finding(NamedTuple):
    """A change that does not yet know its operation."""

    breaking: bool
    code: Code
    message: str
    location: str = ""

    def within(self, place: str) -> "Finding":
        return self._replace(location=f"{place} {self.location}".strip())


def opposite(direction: Direction) -> Direction:
    return "response" if direction == "request" else "request"


def breaks(direction: Direction, *, narrowed: bool, widened: bool) -> bool:
    return narrowed if direction == "request" else widened


def requirement(old: bool, new: bool, direction: Direction, location: str = "") -> list[Finding]:
    """Whether a parameter, header, body or property has to be there."""
    if old == new:
        return []
    breaking = breaks(direction, narrowed=new, widened=old)
    if new:
        return [Finding(breaking, "became-required", "is now required", location)]
    return [Finding(breaking, "became-optional", "is no longer required", location)]


def deprecation(old: bool, new: bool) -> list[Finding]:
    message = "is now deprecated" if new else "is no longer deprecated"
    return [] if old == new else [Finding(False, "deprecation-changed", message)]


def unjudged(what: str) -> Finding:
    return Finding(True, "cannot-judge", f"{what}; the effect cannot be judged, so it counts as breaking")
