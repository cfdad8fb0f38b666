"""The installed command, and servers started with it."""

import contextlib
import ctypes
import http.client
import json
import os
import pty
import re
import secrets
import select
import signal
import socket
import subprocess
import sys
import termios
import time
from dataclasses import dataclass
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
TAIKIT = str(Path(sys.executable).with_name("taikit"))
UNPRIVILEGED = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


@dataclass
class Ran:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def lines(self):
        return self.out.splitlines()


def taikit(*arguments, stdin=b"", cwd=None, unprivileged=False, under=(), **variables):
    """`unprivileged` makes file modes bind root too. `under` is a command that runs it."""
    command = [
        *under,
        *UNPRIVILEGED * unprivileged,
        TAIKIT,
        *(each if isinstance(each, bytes) else str(each) for each in arguments),
    ]
    done = subprocess.run(command, input=stdin, capture_output=True, cwd=cwd, env=os.environ | variables, timeout=120)
    assert b"Traceback" not in done.stderr, done.stderr.decode()
    return Ran(done.returncode, done.stdout.decode(), done.stderr.decode())


def in_terminal(*arguments, typed=b""):
    """All that the command writes to a real terminal."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (50, 120))
    variables = {name: value for name, value in os.environ.items() if name != "NO_COLOR"} | {"TERM": "xterm"}
    command = [TAIKIT, *map(str, arguments)]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, env=variables):
        os.close(theirs)
        os.write(ours, typed)
        written = b""
        try:
            while select.select([ours], [], [], 60)[0] and (chunk := os.read(ours, 65536)):
                written += chunk
        except OSError:
            pass
        os.close(ours)
    return written.decode().replace("\r\n", "\n")


def without_colour(text):
    return re.sub(r"\x1b\[[0-9;]*m", "", text)


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        assert self.headers["Content-Type"] == "application/json"
        return json.loads(self.body)


class Server:
    def __init__(self, log, *arguments, under=(), **variables):
        self._log = log
        self.home = Path(variables.get("TAIKIT_HOME", os.environ["TAIKIT_HOME"]))
        with log.open("w") as stream:
            command = [*under, TAIKIT, "serve", "--port", "0", *arguments]
            self.process = subprocess.Popen(command, stderr=stream, env=os.environ | variables)
        wait_until(lambda: "listening" in self.log or self.process.poll() is not None)
        assert self.process.poll() is None, self.log
        self.port = int(re.search(r"listening on http://.*:(\d+)", self.log)[1])
        self.url = f"http://127.0.0.1:{self.port}"

    @property
    def log(self):
        return self._log.read_text()

    @property
    def operator_key(self):
        return (self.home / "operator.key").read_text()

    @property
    def setup_token(self):
        return re.search(r"tks_\w+", self.log)[0]

    def request(self, method, path, body=None, key=None, headers=()):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        data = body if body is None or isinstance(body, bytes) else json.dumps(body).encode()
        try:
            connection.request(method, path, data, dict(headers) | ({"x-api-key": key} if key else {}))
            response = connection.getresponse()
            return Reply(response.status, response.headers, response.read())
        finally:
            connection.close()

    def get(self, path, key=None, **more):
        return self.request("GET", path, key=key, **more)

    def post(self, path, body, key=None, **more):
        return self.request("POST", path, body, key, **more)

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=30)

    @property
    def workers(self):
        return list(map(int, Path(f"/proc/{self.process.pid}/task/{self.process.pid}/children").read_text().split()))

    def kill(self):
        """As a power cut would."""
        workers = self.workers
        with _adopting_orphans():
            self.process.kill()
            self.process.wait()
        for pid in workers:
            # The server may have waited for that one itself.
            with contextlib.suppress(ChildProcessError):
                wait_until(lambda pid=pid: os.waitpid(pid, os.WNOHANG)[0])

    def stop(self):
        self.process.terminate()
        self.process.wait(60)


@contextlib.contextmanager
def _adopting_orphans():
    """A dead process counts as alive until it is waited for, and a container's init does that late or never."""
    prctl, set_child_subreaper = ctypes.CDLL(None).prctl, 36
    assert prctl(set_child_subreaper, 1, 0, 0, 0) == 0
    try:
        yield
    finally:
        prctl(set_child_subreaper, 0, 0, 0, 0)


@contextlib.contextmanager
def hung(pids, db):
    """These processes stand still meanwhile, and none of them in the middle of a write, which would hold up all."""

    def stands_still(thread):
        with contextlib.suppress(FileNotFoundError, ProcessLookupError):
            return "(stopped)" in (thread / "status").read_text()
        return True

    try:
        with db.transaction():
            for pid in pids:
                os.kill(pid, signal.SIGSTOP)
            wait_until(lambda: all(stands_still(each) for pid in pids for each in Path(f"/proc/{pid}/task").iterdir()))
        yield
    finally:
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def unused_port():
    """For a program that cannot be given port 0. The kernel hands out none this low, so it stays free meanwhile."""
    while True:
        with (
            contextlib.suppress(OSError),
            socket.create_server(("127.0.0.1", 20_000 + secrets.randbelow(12_000))) as free,
        ):
            return free.getsockname()[1]


def read_reply(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return Reply(response.status, response.headers, response.read())


def wait_until(condition, seconds=60, pause=0.01):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(pause)
