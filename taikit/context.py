"""What a handler is given."""

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from taikit.core.caller import Caller
from taikit.core.fields import Request
from taikit.core.index import Entry
from taikit.core.job import JobKind, Pool
from taikit.core.jq.pool import Jq, Templates
from taikit.core.meter import Meter
from taikit.core.operation import Operation
from taikit.core.resources import Resources
from taikit.core.settings import Settings
from taikit.core.spare import Spare
from taikit.live import Live
from taikit.store import servers
from taikit.store.database import Database
from taikit.store.store import Store

if TYPE_CHECKING:
    from taikit.plugins.plugin import Plugin

Progress = Callable[[str, float, float], None]
"""Told a label, how many items are done and how many there are."""


class Operations(Protocol):
    """The operation table, as a feature sees it. `entries` are taikit's own, and `entry` finds a plugin's too."""

    @property
    def entries(self) -> Mapping[str, Entry]: ...

    @property
    def queued(self) -> Mapping[str, tuple[str, bool]]: ...

    def __hash__(self) -> int: ...

    def listed(self) -> Mapping[str, Entry]: ...

    def entry(self, name: str) -> Entry: ...

    def works(self, name: str) -> bool: ...

    def load_plugins(self) -> None: ...

    def load(self, name: str) -> Operation: ...

    def job(self, name: str) -> JobKind: ...

    def find(self, method: str, path: str) -> tuple[Operation, dict[str, str]]: ...

    def accept(self, operation: Operation, data: Any, *, by_contract: bool = False) -> Request: ...

    def drift(self, plugin: "Plugin | None" = None) -> list[str]: ...


class Events(Protocol):
    """Server-sent events. Once one is sent, the handler's reply follows them as the last."""

    def send(self, data: bytes) -> bool:
        """Gives whether the client is still there."""


def no_progress(label: str, done: float, total: float) -> None:
    pass


class Context(Struct, kw_only=True):
    settings: Settings
    """As they were when the call began."""
    live: Live
    caller: Caller
    store: Store
    jq: Jq
    templates: Templates
    meter: Meter
    resources: Resources
    spare: Spare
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
    events: Events | None = None
    enqueued: dict[int, Pool | None] = {}
    """The jobs that this call has queued, and for each that is due, the pool to wake."""

    @property
    def principal(self) -> str:
        """The caller's id. Dispatch lets nobody without one reach an operation that needs a credential."""
        assert self.caller.principal
        return self.caller.principal

    @property
    def db(self) -> Database:
        return self.store.database()

    @property
    def public_url(self) -> str:
        """A command does not know the port that a server was started on, so it asks the database."""
        running = () if self.events or self.settings.base_url else servers.running(self.db)
        return next((server.url for server in running), self.settings.public_url)

    def invoke(self, name: str, request: Request) -> Any:
        """Make a call as a part of this one, which has paid the key's rate. Gives its envelope."""
        caller = replace(self.caller, rate_limit=None) if self.caller.rate_limit else self.caller
        inner = replace(self, caller=caller, target=None, audited=False)
        return self.dispatch(inner, self.table.load(name), lambda: request)

    def call(self, name: str, data: Mapping[str, Any]) -> Any:
        """As `invoke`, with the input and the envelope as they are on the wire."""
        return msgspec.to_builtins(self.invoke(name, self.table.accept(self.table.load(name), data)))
