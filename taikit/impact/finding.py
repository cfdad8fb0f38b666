"""A hit before it is put on the wire."""

from collections.abc import Sequence
from typing import Literal

from msgspec import Struct

from taikit.docs.corpus import Doc
from taikit.docs.passage import Span
from taikit.impact.boundaries import Match
from taikit.impact.kinds import Kind

ViaReason = Literal["variable", "service", "default-port", "range", "mount", "pattern"]


class Finding(Struct, eq=False, gc=False):
    doc: Doc
    line: int | None
    """From 1. None for one in the file's name."""
    text: str
    start: int
    end: int
    match: Match
    kind: Kind
    secrets: Sequence[Span] = ()
    """What is still to be masked in `text`."""
    reason: ViaReason | None = None
    name: str | None = None
    lead: "Finding | None" = None
