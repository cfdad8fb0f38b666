"""A server's life: bind, answer, and drain when told to stop."""

import contextlib
import errno
import functools
import logging
import signal
import socket
import time
from collections.abc import Callable
from typing import Any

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
from taikit.server.duties import Duties

MAX_CONNECTIONS = 1000
MAX_HEADER_BYTES = 64 * 1024


def serve(sources: Sources, announce: Callable[[str], None], *, development: bool = False) -> None:
    """Answer requests until SIGTERM or SIGINT, and reload on SIGHUP. Call it from the main thread."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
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
        server: Any = create_server(
            Adapter(kit, duties.wake, development=development),
            self._sockets,
            sockets=[listener],
            threads=kit.settings.threads,
            connection_limit=MAX_CONNECTIONS,
            max_request_header_size=MAX_HEADER_BYTES,
            recv_bytes=256 * 1024,
            # Nothing reads forwarded headers, so they need no clearing.
            clear_untrusted_proxy_headers=False,
            ident="taikit",
        )
        self._server = server
        self._server.channel_class = functools.partial(Channel, kit=kit)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)
        signal.signal(signal.SIGHUP, self._on_hangup)

    def run(self) -> None:
        while not self._signals:
            self._poll(1)
            if self._hung_up:
                self._hung_up = False
                self._duties.reload()
        # Take up what has already arrived, then close the listener but not the trigger that threads wake us by.
        self._poll(0)
        wasyncore.dispatcher.close(self._server)
        self._poll(0)
        deadline = time.monotonic() + self._kit.settings.drain_timeout
        channels = self._server.active_channels.values()
        while any(channel.busy for channel in channels) and time.monotonic() < deadline and self._signals < 2:
            self._poll(0.05)
        self._server.task_dispatcher.shutdown(timeout=1)
        self._duties.stop(deadline if self._signals < 2 else 0)
        wasyncore.close_all(self._sockets)

    def _poll(self, timeout: float) -> None:
        wasyncore.poll2(timeout, self._sockets)

    def _on_signal(self, number: int, frame: object) -> None:
        """A second signal cuts the drain short."""
        self._signals += 1
        self._wake()

    def _on_hangup(self, number: int, frame: object) -> None:
        self._hung_up = True
        self._wake()

    def _wake(self) -> None:
        with contextlib.suppress(OSError):
            self._server.pull_trigger()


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
