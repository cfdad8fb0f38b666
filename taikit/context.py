"""What a handler is given."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

from msgspec import Struct

from taikit.core.caller import Caller
from taikit.core.fields import Request
from taikit.core.jq.pool import Jq
from taikit.core.operation import Operation, Route
from taikit.core.settings import Settings
from taikit.store.database import Database
from taikit.store.store import Store

Progress = Callable[[str, int, int], None]
"""Told a label, how many items are done and how many there are."""


class Operations(Protocol):
    """The operation table, as a feature sees it."""

    def load(self, name: str) -> Operation: ...

    def find(self, method: str, path: str) -> tuple[Operation, dict[str, str]]: ...

    def accept(self, operation: Operation, data: Any) -> Request: ...

    def summaries(self) -> Mapping[Route, str]: ...

    def drift(self) -> list[str]: ...


def no_progress(label: str, done: int, total: int) -> None:
    pass


class Context(Struct, kw_only=True):
    settings: Settings
    caller: Caller
    store: Store
    jq: Jq
    table: Operations
    progress: Progress = no_progress
    target: str | None = None
    """What a mutation acted on, for its audit row. The handler sets it."""

    @property
    def db(self) -> Database:
        return self.store.database()
