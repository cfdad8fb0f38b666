"""What a handler is given."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, Protocol

from msgspec import Struct

from taikit.core.caller import Caller
from taikit.core.fields import Request
from taikit.core.index import Entry
from taikit.core.job import JobKind
from taikit.core.jq.pool import Jq
from taikit.core.meter import Meter
from taikit.core.operation import Operation
from taikit.core.resources import Resources
from taikit.core.settings import Settings
from taikit.live import Live
from taikit.store.database import Database
from taikit.store.store import Store

Progress = Callable[[str, int, int], None]
"""Told a label, how many items are done and how many there are."""


class Operations(Protocol):
    """The operation table, as a feature sees it."""

    @property
    def entries(self) -> Mapping[str, Entry]: ...

    @property
    def job_names(self) -> Iterable[str]: ...

    def __hash__(self) -> int: ...

    def load(self, name: str) -> Operation: ...

    def job(self, name: str) -> JobKind: ...

    def find(self, method: str, path: str) -> tuple[Operation, dict[str, str]]: ...

    def accept(self, operation: Operation, data: Any) -> Request: ...

    def input_schema(self, name: str) -> dict[str, Any]: ...

    def drift(self) -> list[str]: ...


def no_progress(label: str, done: int, total: int) -> None:
    pass


class Context(Struct, kw_only=True):
    settings: Settings
    """As they were when the call began."""
    live: Live
    caller: Caller
    store: Store
    jq: Jq
    meter: Meter
    resources: Resources
    dispatch: Callable[["Context", Operation, Callable[[], Request]], Any]
    """Makes another call, with all its checks."""
    table: Operations
    progress: Progress = no_progress
    operation: str = ""
    target: str | None = None
    """What a mutation acted on, for its audit row. The handler sets it."""
    audited: bool = False
    """Whether that row is written."""
    login: str | None = None
    """The secret that a browser holds. A handler that changes it has the door pass the new one on."""
    presented: str | None = None
    """The secret in the request's header."""
    enqueued: list[int] = []

    @property
    def principal(self) -> str:
        """The caller's id. Dispatch lets nobody without one reach an operation that needs a credential."""
        assert self.caller.principal
        return self.caller.principal

    @property
    def db(self) -> Database:
        return self.store.database()
