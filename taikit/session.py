"""What calling operations looks like from Python, whether the home is here or behind a server."""

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import Any, Self

import msgspec

from taikit.core.errors import Invalid


class Session(ABC):
    def call(self, name: str, /, **fields: Any) -> Any:
        """Call an operation, and give the envelope that HTTP would. A failure raises TaikitError.

        Fields may be named as on the wire (`dryRun`) or as in Python (`dry_run`).
        """
        return self.send(name, self.wire_names(fields))

    @staticmethod
    def wire_names(fields: dict[str, Any]) -> dict[str, Any]:
        return {re.sub("_([a-z])", lambda at: at[1].upper(), name): value for name, value in fields.items()}

    @abstractmethod
    def send(self, name: str, data: dict[str, Any]) -> Any:
        """As `call`, with the input as a dictionary of wire names."""

    @abstractmethod
    def send_for_all(self, name: str, data: dict[str, Any]) -> Any:
        """As `send`, for a list: every item from the cursor on, as one page."""

    def stream(self, name: str, /, **fields: Any) -> Iterator[dict[str, Any]]:
        """Call `threads.send` or `threads.stream`, and give its events as they come. A refusal is raised at once."""
        return (
            msgspec.json.decode(event) for event in self._events(name, self.wire_names(fields)) if event != b"[DONE]"
        )

    def upload(self, name: str, content: bytes) -> Any:
        """Store a file of the caller's, and give the envelope."""
        return self._send_bytes("files.upload", content, as_json({"name": name, "marked": "1", "content_type": ""}))

    def import_app(self, content: bytes) -> Any:
        """Make an app from the bytes that `apps.export` gave, and give the envelope."""
        return self._send_bytes("apps.import", content, {"content_type": "application/octet-stream"})

    @abstractmethod
    def _send_bytes(self, name: str, body: bytes, fields: dict[str, str]) -> Any: ...

    @abstractmethod
    def _events(self, name: str, data: dict[str, Any]) -> Iterator[bytes]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def as_json(data: dict[str, Any]) -> Any:
    """An input as it would be after crossing the wire, so that every door sees the same values."""
    try:
        return msgspec.json.decode(msgspec.json.encode(data, enc_hook=os.fspath))
    except (TypeError, UnicodeError, RecursionError, msgspec.MsgspecError):
        raise Invalid.field(
            "", "the input must be valid Unicode text, or other values that JSON can hold", "type"
        ) from None
