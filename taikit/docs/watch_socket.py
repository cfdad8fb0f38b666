"""How any process reaches its home's watcher: a socket in the home, with one question and one answer a connection."""

import contextlib
import os
from collections.abc import Collection, Iterator

import msgspec
from msgspec import Struct

import taikit
from taikit.context import Context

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
    import socket

    try:
        with socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET) as line, address(ctx.settings.home) as path:
            line.settimeout(PATIENCE)
            line.connect(path)
            line.send(msgspec.json.encode(Question(standpoint(ctx), root_ids)), socket.MSG_NOSIGNAL)
            return msgspec.json.decode(line.recv(MAX_MESSAGE), type=set[int])
    except (OSError, msgspec.DecodeError):
        return ()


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
