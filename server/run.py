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

import msgspec
from waitress import wasyncore
from waitress.server import create_server

from taikit.access import credentials, keys
from taikit.core.errors import TaikitError, Unavailable
from taikit.core.settings import Settings
from taikit.dispatch import typed_errors
from taikit.kit import Kit
from taikit.server.app import build_app
from taikit.server.channel import Channel
from taikit.server.inputs import raw_path

MAX_CONNECTIONS = 1000
MAX_HEADER_BYTES = 64 * 1024


def serve(settings: Settings, announce: Callable[[str], None]) -> None:
    """Answer requests until SIGTERM or SIGINT. Call it from the main thread."""
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    with _listen(settings) as listener:
        settings = msgspec.structs.replace(settings, port=listener.getsockname()[1])
        with Kit(settings) as kit:
            with typed_errors():
                has_keys = any(key.status == "active" for key in keys.unrevoked(kit.store.database()))
                credentials.write_operator_key(settings)
            loop = _Loop(kit, listener)
            announce(f"taikit is listening on {settings.bind_url}")
            if settings.no_auth:
                announce("No key is needed: every program on this machine is an admin.")
            elif not has_keys and not settings.admin_token:
                announce("There is no key yet. Make one with: taikit keys create NAME --role admin")
            loop.run()
            announce("taikit has stopped")


class _Loop:
    def __init__(self, kit: Kit, listener: socket.socket) -> None:
        self._drain_timeout = kit.settings.drain_timeout
        self._sockets: dict[int, Any] = {}
        self._signals = 0
        server: Any = create_server(
            build_app(kit),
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
        limit = functools.partial(_body_limit, kit)
        self._server.channel_class = functools.partial(Channel, body_limit=limit, logs=kit.settings.access_log)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, self._on_signal)

    def run(self) -> None:
        while not self._signals:
            self._poll(1)
        # Take up what has already arrived, then close the listener but not the trigger that threads wake us by.
        self._poll(0)
        wasyncore.dispatcher.close(self._server)
        self._poll(0)
        deadline = time.monotonic() + self._drain_timeout
        channels = self._server.active_channels.values()
        while any(channel.busy for channel in channels) and time.monotonic() < deadline and self._signals < 2:
            self._poll(0.05)
        self._server.task_dispatcher.shutdown(timeout=1)
        wasyncore.close_all(self._sockets)

    def _poll(self, timeout: float) -> None:
        wasyncore.poll2(timeout, self._sockets)

    def _on_signal(self, number: int, frame: object) -> None:
        """A second signal cuts the drain short."""
        self._signals += 1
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


def _body_limit(kit: Kit, method: str, target: str) -> int:
    with contextlib.suppress(TaikitError):
        if kit.table.find(method, raw_path(target))[0].upload:
            return kit.settings.max_upload_bytes
    return kit.settings.max_body_bytes
