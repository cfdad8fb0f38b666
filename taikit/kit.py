"""A home, opened in this process."""

import sys
from collections.abc import Callable
from typing import Any

import msgspec

from taikit.context import Context, Progress, no_progress
from taikit.core.caller import Caller, Door
from taikit.core.fields import Request
from taikit.core.jq.pool import Jq
from taikit.core.operation import Content
from taikit.core.settings import Settings
from taikit.dispatch import dispatch
from taikit.session import Session, as_json
from taikit.store.store import Store
from taikit.table import table


class Kit(Session):
    """Its own calls are the operator's. Threads may share it."""

    def __init__(self, settings: Settings, door: Door = "python", progress: Progress = no_progress) -> None:
        self.settings = settings
        self.store = Store(settings)
        self.table = table()
        self._jq = Jq(settings)
        self._operator = Caller.operator(door)
        self._progress = progress

    def context(self, caller: Caller) -> Context:
        return Context(
            settings=self.settings,
            caller=caller,
            store=self.store,
            jq=self._jq,
            table=self.table,
            progress=self._progress,
        )

    def send(self, name: str, data: dict[str, Any]) -> Any:
        return self._send(name, data, lambda request: request)

    def send_for_all(self, name: str, data: dict[str, Any]) -> Any:
        # The cap on a page protects a server. In this process, paging would only repeat the work.
        return self._send(name, data, lambda request: msgspec.structs.replace(request, limit=sys.maxsize - 1))

    def close(self) -> None:
        self._jq.close()
        self.store.close()

    def _send(self, name: str, data: dict[str, Any], adjust: Callable[[Request], Request]) -> Any:
        operation = self.table.load(name)
        reply = dispatch(
            self.context(self._operator), operation, lambda: adjust(self.table.accept(operation, as_json(data)))
        )
        return reply.body if isinstance(reply, Content) else msgspec.to_builtins(reply)
