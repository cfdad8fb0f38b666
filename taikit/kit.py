"""A home, opened in this process."""

import sys
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from taikit.context import Context, Progress, no_progress
from taikit.core.caller import Caller, Door
from taikit.core.errors import Invalid, TooLarge
from taikit.core.fields import Request
from taikit.core.jq.pool import Jq, Templates
from taikit.core.meter import Meter
from taikit.core.operation import EVENTS, Content, Operation
from taikit.core.patience import past_reloads
from taikit.core.resources import Resources
from taikit.core.settings import Settings
from taikit.core.sources import Sources
from taikit.core.spare import Spare
from taikit.dispatch import dispatch, typed_errors
from taikit.live import Live
from taikit.session import Session, as_json
from taikit.store import gate
from taikit.store.store import Store, if_it_can
from taikit.table import table


class Kit(Session):
    """Its own calls are the operator's. Threads may share it."""

    def __init__(
        self, sources: Sources, door: Door = "python", progress: Progress = no_progress, meter: Meter | None = None
    ) -> None:
        self.live = Live(sources)
        self.store = Store(self.settings)
        self.table = table()
        self._jq = Jq(self.settings)
        self._templates = Templates(self.settings)
        self._meter = meter or Meter()
        self._resources = Resources()
        self._spare = Spare()
        self._operator = Caller.operator(door)
        self._progress = progress

    @property
    def settings(self) -> Settings:
        return self.live.settings

    def context(self, caller: Caller) -> Context:
        return Context(
            settings=self.live.settings,
            live=self.live,
            caller=caller,
            store=self.store,
            jq=self._jq,
            templates=self._templates,
            meter=self._meter,
            resources=self._resources,
            spare=self._spare,
            dispatch=dispatch,
            table=self.table,
            progress=self._progress,
        )

    def send(self, name: str, data: dict[str, Any]) -> Any:
        return self._send(name, data, lambda request: request)

    def send_for_all(self, name: str, data: dict[str, Any]) -> Any:
        # The cap on a page protects a server. In this process, paging would only repeat the work.
        return self._send(name, data, lambda request: msgspec.structs.replace(request, limit=sys.maxsize - 1))

    def follow_reloads(self) -> None:
        # A process that has just read its own home has nothing to catch up on, unless other homes share the database.
        if self.store.is_open or self.store.is_shared:
            with typed_errors():
                self.live.follow(gate.state(self.store.database()))

    def run_queued(self, ctx: Context) -> None:
        if ctx.enqueued:
            from taikit.jobs.runner import run_unless_served

            with if_it_can():
                run_unless_served(ctx)

    def close(self) -> None:
        self._spare.close()
        self._resources.close()
        self._jq.close()
        self._templates.close()
        self.store.close()

    def _send_bytes(self, name: str, body: bytes, fields: dict[str, str]) -> Any:
        operation = self.table.load(name)
        setting = "max_upload_bytes" if operation.upload else "max_body_bytes"
        if len(body) > (limit := getattr(self.settings, setting)):
            raise TooLarge(f"the file is over {setting}, {limit:,}")
        request = msgspec.convert({**fields, "body": body}, operation.request)
        return msgspec.to_builtins(past_reloads(lambda: self._call(operation, lambda: request)))

    def _events(self, name: str, data: dict[str, Any]) -> Iterator[bytes]:
        operation = self.table.load(name)
        if operation.media_type != EVENTS:
            raise Invalid(f"{name} is no stream")
        stream = past_reloads(lambda: self._call(operation, lambda: self.table.accept(operation, as_json(data))))
        return (event for events in stream.events or () for event in events)

    def _send(self, name: str, data: dict[str, Any], adjust: Callable[[Request], Request]) -> Any:
        operation = self.table.load(name)
        if operation.http_only:
            raise Invalid(
                f"{name} is a stream: use stream()"
                if operation.media_type == EVENTS
                else f"{name} is served over HTTP only"
            )
        reply = past_reloads(lambda: self._call(operation, lambda: adjust(self.table.accept(operation, as_json(data)))))
        return reply.body if isinstance(reply, Content) else msgspec.to_builtins(reply)

    def _call(self, operation: Operation, read_input: Callable[[], Request]) -> Any:
        if not operation.offline:
            self.follow_reloads()
        ctx = self.context(self._operator)
        reply = dispatch(ctx, operation, read_input)
        self.run_queued(ctx)
        return reply
