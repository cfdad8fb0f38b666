"""What a source offers, and how calling it can fail."""

from typing import Any, Literal

from msgspec import Struct

Risk = Literal["read", "write", "destructive"]
Schema = dict[str, Any]

FailureCode = Literal["unreachable", "timeout", "too-large", "broken", "upstream", "unauthorized"]
"""Only with `unreachable` is it certain that the call had no effect."""


class Draft(Struct, kw_only=True):
    """A tool as its source describes it, before the catalog has named it."""

    key: str
    """What it is known by from one import to the next, even if it is renamed. It is unique in its source."""
    name: str
    """The source's own name for it, which may be any text."""
    description: str
    input_schema: Schema
    """JSON Schema 2020-12 for an object. It stands alone."""
    output_schema: Schema | None = None
    risk: Risk
    binding: dict[str, Any] = {}
    """What its source needs in order to call it, as JSON."""


class Failure(Exception):
    """A call that did not succeed. The message is fit to show, and holds no credential."""

    def __init__(self, code: FailureCode, message: str, output: Any = None) -> None:
        super().__init__(message)
        self.code = code
        self.message = message
        self.output = output
        """What the upstream said, if anything."""
