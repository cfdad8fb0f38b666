"""What a rule finds."""

from msgspec import Struct

from taikit.impact.formats.sheet import Sheet


class Place(Struct):
    sheet: Sheet
    index: int
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.sheet.lines[self.index][self.start : self.end]


class Link(Struct):
    place: Place
    origin: Place | None = None
    """The definition through which this line was found."""


def port_of(subject: str) -> int | None:
    """`5432`, `:5432` or `5432/tcp`, as a number."""
    digits = subject.lower().removeprefix(":").removesuffix("/tcp").removesuffix("/udp")
    return (
        int(digits) if digits.isascii() and digits.isdigit() and len(digits) <= 5 and 0 < int(digits) < 65_536 else None
    )
