"""One of a server's processes: it answers requests until its supervisor says to drain, and does not outlive that."""

import contextlib
import functools
import gc
import os
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from multiprocessing.connection import Connection
from typing import Any, Literal, cast

from msgspec import Struct
from waitress import wasyncore
from waitress.server import create_server

from taikit.access import credentials, setup
from taikit.core.caller import Caller
from taikit.core.errors import TaikitError
from taikit.core.sources import Sources
from taikit.dispatch import typed_errors
from taikit.docs.watching import watching
from taikit.kit import Kit
from taikit.live import Reloaded
from taikit.server.app import Adapter
from taikit.server.board import Seat
from taikit.server.channel import Channel
from taikit.server.crew import Crew
from taikit.server.duties import Duties

MAX_CONNECTIONS = 1000
MAX_HEADER_BYTES = 64 * 1024
# Each read allocates this much, and the allocator maps anything larger afresh.
RECEIVE_BYTES = 64 * 1024
SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)

Order = Literal["reload", "drain", "stop"]
News = Literal["ready", "failed", "reloaded"]


class Posting(Struct):
    """What each worker is started with."""

    server_id: str
    sources: Sources
    listener: socket.socket
    announce: Callable[[str], None]
    development: bool
    is_first_start: bool = True
    reloaded: Reloaded | None = None
    """What the others have in force. The file may have changed again since."""


def work(posting: Posting, seat: Seat, line: Connection, inherited: Sequence[Any]) -> None:
    """In a process that has just been forked."""
    signal.set_wakeup_fd(-1)
    # At a command's far higher threshold, minutes of garbage would pile up between collections.
    gc.set_threshold(10_000)
    for each in inherited:
        each.close()

    def tell(kind: News, content: object) -> None:
        with contextlib.suppress(OSError):
            line.send((kind, content))

    try:
        with typed_errors(), Kit(posting.sources, meter=seat.meter()) as kit:
            kit.live.bound_to(posting.listener.getsockname()[1])
            kit.live.resume(posting.reloaded, lambda reloaded: tell("reloaded", reloaded))
            duties = Duties(kit, posting.announce, posting.server_id, seat.number)
            loop = _Loop(kit, posting, seat, duties)
            threading.Thread(target=loop.obey, args=[line], name="orders", daemon=True).start()
            credentials.write_operator_key(kit.settings)
            is_host = posting.is_first_start and seat.number == 0
            welcome = [f"taikit is listening on {kit.settings.bind_url}", *_welcome(kit)] if is_host else []
            duties.start()
            tell("ready", welcome)
            with watching(kit.context(Caller.operator("job")), posting.announce):
                loop.run()
    except TaikitError as error:
        tell("failed", (error.status, error.envelope()))
        os._exit(1)
    os._exit(0)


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
    def __init__(self, kit: Kit, posting: Posting, seat: Seat, duties: Duties) -> None:
        self._kit = kit
        self._seat = seat
        self._duties = duties
        self._sockets: dict[int, Any] = {}
        self._is_draining = self._is_drained = self._is_cut_short = False
        self._crew = Crew(kit.settings.threads, seat, self._poll, self._interrupt_poll)
        server: Any = create_server(
            Adapter(kit, self._crew, duties.wake, development=posting.development),
            self._sockets,
            _dispatcher=cast(Any, self._crew),
            sockets=[posting.listener],
            connection_limit=MAX_CONNECTIONS,
            max_request_header_size=MAX_HEADER_BYTES,
            recv_bytes=RECEIVE_BYTES,
            # Nothing reads forwarded headers, so they need no clearing.
            clear_untrusted_proxy_headers=False,
            ident="taikit",
        )
        server.channel_class = functools.partial(Channel, kit=kit)
        server.pull_trigger = self._crew.wake_leader
        self._server, self._accept, server.handle_accept = server, server.handle_accept, self._accept_in_turn
        # A terminal or systemd signals every process, so here a second signal is no different from the first.
        for number in SIGNALS:
            signal.signal(number, self._on_signal)
        signal.pthread_sigmask(signal.SIG_UNBLOCK, SIGNALS)

    def run(self) -> None:
        self._crew.start()
        while not self._is_draining:
            self._crew.watch()
        deadline = time.monotonic() + self._kit.settings.drain_timeout
        self._duties.drain()
        self._interrupt_poll()
        while not self._is_drained and time.monotonic() < deadline and not self._is_cut_short:
            self._crew.watch()
        self._crew.stop()
        self._duties.stop(0 if self._is_cut_short else deadline)

    def obey(self, line: Connection) -> None:
        with contextlib.suppress(EOFError, OSError):
            while order := line.recv():
                if order == "reload":
                    self._duties.reload()
                else:
                    self._is_cut_short = order == "stop"
                    self._drain()
        # The supervisor was killed, and whoever did that meant the whole server.
        os._exit(1)

    def _on_signal(self, number: int, frame: object) -> None:
        if number != signal.SIGHUP:
            self._drain()

    def _drain(self) -> None:
        self._is_draining = True
        self._crew.wake_watcher()

    def _accept_in_turn(self) -> None:
        if self._is_draining or self._seat.should_accept():
            self._accept()
        else:
            os.sched_yield()

    def _poll(self, timeout: float) -> None:
        if not self._is_draining:
            timeout = 0 if self._seat.has_deferred else timeout
            self._seat.begin_poll(len(self._server.active_channels))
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
