"""Answering MCP from a home in this process, for an agent that is a principal of its own."""

import contextlib
import threading
from typing import TYPE_CHECKING, Any

from taikit.core.caller import ADMIN
from taikit.core.errors import Conflict, Forbidden, NotFound, TaikitError, internal_error
from taikit.core.files import locked
from taikit.core.patience import past_reloads
from taikit.core.sources import Sources
from taikit.mcp import dispatcher
from taikit.server.mcp_stdio import Send

if TYPE_CHECKING:
    from taikit.context import Context
    from taikit.kit import Kit


class Local:
    """The agent is the key of its name, whose secret nobody needs. The home is opened when a tool is first wanted."""

    def __init__(self, sources: Sources, name: str, slug: str | None) -> None:
        self._sources = sources
        self._name = name
        self._slug = slug
        self._opening = threading.Lock()
        self._opened: tuple[Kit, str] | None = None

    def answer(self, message: Any, send: Send) -> None:
        used: list[Context] = []

        def context() -> "Context":
            used.append(self._context())
            return used[-1]

        def attempt() -> Any:
            try:
                return dispatcher.answer(dispatcher.Transport(context, notify=send), message)[1]
            except TaikitError:
                raise
            except Exception as error:
                from taikit.store.store import as_fault

                raise (as_fault(error) or internal_error()) from error

        if (reply := past_reloads(attempt)) is not None:
            send(reply)
        for ctx in used:
            with contextlib.suppress(TaikitError):
                self._open()[0].run_queued(ctx)

    def close(self) -> None:
        if self._opened:
            self._opened[0].close()

    def _context(self) -> "Context":
        from taikit.access import credentials, keys, rates
        from taikit.mcp import servers

        kit, key_id = self._open()
        kit.follow_reloads()
        if not kit.settings.mcp:
            raise NotFound("MCP is turned off: `taikit config unset mcp` turns it on")
        db = kit.store.database()
        caller = credentials.of_key(db, keys.by_id(db, key_id), "mcp")
        if caller is None:
            raise Forbidden(f"the key {self._name} has stopped working: see `taikit keys show`, or give another --as")
        rates.charge(db, caller)
        return kit.context(servers.find(db, self._slug).confine(caller) if self._slug else caller)

    def _open(self) -> "tuple[Kit, str]":
        with self._opening:
            if self._opened is None:
                from taikit.kit import Kit

                with contextlib.ExitStack() as on_failure:
                    kit = on_failure.enter_context(Kit(self._sources, "cli"))
                    key_id = self._own_key(kit)
                    on_failure.pop_all()
                self._opened = kit, key_id
            return self._opened

    def _own_key(self, kit: "Kit") -> str:
        from taikit.access import keys, principals

        db = kit.store.database()
        # Two clients that start together make one key.
        with locked(kit.settings.home), contextlib.suppress(Conflict):
            try:
                key = keys.find(db, self._name)
            except NotFound:
                if not principals.is_taken(db, self._name):
                    return str(kit.call("keys.create", name=self._name, role="editor")["data"]["id"])
            else:
                if key.owner.kind == "service" and key.role != ADMIN:
                    return key.id
        raise Forbidden(f"{self._name} is the name of a person, an admin or several keys: give the agent another --as")
