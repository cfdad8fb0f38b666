"""Ports and processes of the machine that all tests share."""

import contextlib
import os
import socket
import subprocess
from pathlib import Path

from support.processes import wait_until


@contextlib.contextmanager
def reserved_port():
    """Nobody else is handed it meanwhile. It refuses connections whenever no server of the test listens on it."""
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


def wait_for_server(port):
    def listening():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    wait_until(listening)


def wait_for_end(pids):
    """Of processes that sleep for a minute, and so sooner than they would end by themselves."""
    listed = ["ps", "-o", "stat=", "-p", ",".join(str(pids).split())]

    def ended():
        states = subprocess.run(listed, capture_output=True, text=True).stdout
        return all(state.startswith("Z") for state in states.split())

    wait_until(ended, 45)


def children(pid):
    """By each process's own word, since a thread's list of them goes when the thread ends."""
    found = set()
    for name in filter(str.isdigit, os.listdir("/proc")):
        if f"\nPPid:\t{pid}\n" in about(name, "status"):
            found.add(int(name))
    return found


def about(pid, name):
    """One of a process's files in /proc, or nothing if it has ended."""
    with contextlib.suppress(FileNotFoundError, ProcessLookupError):
        return Path(f"/proc/{pid}/{name}").read_text(errors="replace")
    return ""
