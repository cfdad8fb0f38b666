"""A server's life: bind, answer, and drain when told to stop."""

import contextlib
import errno
import functools
import signal
import socket
import time
from collections.abc import Callable
from typing import Any, cast

from waitress import wasyncore
from waitress.server import create_server

from taikit.access import credentials, setup
from taikit.core.errors import Invalid, Unavailable
from taikit.core.settings import Settings
from taikit.core.sources import Sources
from taikit.dispatch import typed_errors
from taikit.kit import Kit
from taikit.server.app import Adapter
from taikit.server.channel import Channel
from taikit.server.crew import Crew
from taikit.server.duties import Duties

MAX_CONNECTIONS = 1000
MAX_HEADER_BYTES = 64 * 1024
# Each read allocates this much, and the allocator maps anything larger afresh.
RECEIVE_BYTES = 64 * 1024


def serve(sources: Sources, announce: Callable[[str], None], *, development: bool = False) -> None:
    """Answer requests until SIGTERM or SIGINT, and reload on SIGHUP. Call it from the main thread."""
    if development and not sources.settings().is_on_loopback:
        raise Invalid("--dev is accepted on loopback only: change host and base_url, or leave it out")
    with Kit(sources) as kit, _listen(kit.settings) as listener:
        kit.live.bound_to(listener.getsockname()[1])
        duties = Duties(kit, announce)
        loop = _Loop(kit, listener, duties, development=development)
        with typed_errors():
            credentials.write_operator_key(kit.settings)
            welcome = _welcome(kit)
            duties.start()
        announce("\n".join([f"taikit is listening on {kit.settings.bind_url}", *welcome]))
        loop.run()
    announce("taikit has stopped")


def _welcome(kit: Kit) -> list[str]:
    if kit.settings.no_auth:
        return ["No key is needed: every program on this machine is an admin."]
    token = None if kit.settings.admin_token else setup.offer(kit.store.database())
    if token is None:
        return []
    return [
        "There is no admin yet. Make one here with `taikit keys create NAME --role admin`, or from anywhere with",
        f"""  curl -d '{{"token": "{token}"}}' {kit.settings.public_url}/api/setup""",
    ]


class _Loop:
    def __init__(self, kit: Kit, listener: socket.socket, duties: Duties, *, development: bool) -> None:
        self._kit = kit
        self._duties = duties
        self._sockets: dict[int, Any] = {}
        self._signals = 0
        self._hung_up = False
        self._is_drained = False
        self._crew = Crew(kit.settings.threads, self._poll, self._interrupt_poll)
        server: Any = create_server(
            Adapter(kit, self._crew, duties.wake, development=development),
            self._sockets,
            _dispatcher=cast(Any, self._crew),
            sockets=[listener],
            connection_limit=MAX_CONNECTIONS,
            max_request_header_size=MAX_HEADER_BYTES,
            recv_bytes=RECEIVE_BYTES,
            # Nothing reads forwarded headers, so they need no clearing.
            clear_untrusted_proxy_headers=False,
            ident="taikit",
        )
        server.channel_class = functools.partial(Channel, kit=kit)
        server.pull_trigger = self._crew.wake_leader
        self._server = server
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        signal.signal(signal.SIGHUP, self._on_hangup)

    def run(self) -> None:
        self._crew.start()
        while not self._signals:
            self._crew.watch()
            if self._hung_up:
                self._hung_up = False
                self._duties.reload()
        deadline = time.monotonic() + self._kit.settings.drain_timeout
        self._duties.drain()
        self._interrupt_poll()
        while not self._is_drained and time.monotonic() < deadline and self._signals < 2:
            self._crew.watch()
        self._crew.stop()
        self._duties.stop(deadline if self._signals < 2 else 0)

    def _poll(self, timeout: float) -> None:
        if not self._signals:
            wasyncore.poll2(timeout, self._sockets)
            return
        # Take up what has already arrived, then close the listener but not the trigger that threads wake us by.
        wasyncore.poll2(0 if self._server.accepting else min(timeout, 0.05), self._sockets)
        if self._server.accepting:
            wasyncore.dispatcher.close(self._server)
        elif not any(channel.busy for channel in self._server.active_channels.values()):
            self._is_drained = True
            self._crew.wake_watcher()

    def _interrupt_poll(self) -> None:
        with contextlib.suppress(OSError):
            self._server.trigger.pull_trigger()

    def _on_signal(self, number: int, frame: object) -> None:
        """A second signal cuts the drain short."""
        self._signals += 1
        self._crew.wake_watcher()

    def _on_hangup(self, number: int, frame: object) -> None:
        self._hung_up = True
        self._crew.wake_watcher()


def _listen(settings: Settings) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host, settings.port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0] != socket.AF_INET)
        return socket.create_server(address, family=family, backlog=1024)
    except (OSError, UnicodeError) as error:
        if getattr(error, "errno", None) == errno.EADDRINUSE:
            raise Unavailable(
                f"port {settings.port} on {settings.host} is already in use: stop what holds it, or give --port"
            ) from None
        cause = str(getattr(error, "strerror", None) or "not a host name").partition(" (while")[0]
        raise Unavailable(f"cannot listen on {settings.bind_url} ({cause}): check --host and --port") from None
