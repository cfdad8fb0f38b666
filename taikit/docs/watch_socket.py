"""How any process reaches its home's watcher: a socket in the home, with one question and one answer a connection."""

import contextlib
import os
from collections.abc import Collection, Iterator
from typing import TYPE_CHECKING

import msgspec
from msgspec import Struct

import taikit
from taikit.context import Context

if TYPE_CHECKING:
    import socket

NAME = "watcher.sock"
# Long enough for the watcher to sweep a large root, which the asker would otherwise do beside it.
PATIENCE = 2.0
MAX_MESSAGE = 64 * 1024


class Question(Struct):
    standpoint: str
    roots: list[int]


def current(ctx: Context, root_ids: list[int]) -> Collection[int]:
    """Those of the roots whose index now holds everything that was saved before this call."""
    # Inside a transaction the watcher could not write, or what it wrote would not be seen.
    if not root_ids or ctx.db.in_transaction or not os.path.exists(ctx.settings.path(NAME)):
        return ()
    from socket import MSG_NOSIGNAL

    try:
        with new_socket() as line, address(ctx.settings.home) as path:
            line.settimeout(PATIENCE)
            line.connect(path)
            line.send(msgspec.json.encode(Question(standpoint(ctx), root_ids)), MSG_NOSIGNAL)
            return msgspec.json.decode(line.recv(MAX_MESSAGE), type=set[int])
    except (OSError, msgspec.DecodeError):
        return ()


def new_socket() -> "socket.socket":
    import socket

    return socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)


def standpoint(ctx: Context) -> str:
    """All that could make two processes find different things under one path, or store them in different places."""
    top = os.stat("/")
    view = os.readlink("/proc/self/ns/mnt"), top.st_dev, top.st_ino, os.geteuid()
    git_settings = os.path.expanduser("~"), os.environ.get("XDG_CONFIG_HOME")
    return ascii((taikit.__version__, ctx.store.address, ctx.db.machine, view, git_settings))


@contextlib.contextmanager
def address(home: str) -> Iterator[str]:
    """A path of the socket that fits the 108 bytes allowed, however long the home's is."""
    descriptor = os.open(home, os.O_RDONLY | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{descriptor}/{NAME}"
    finally:
        os.close(descriptor)
