"""A child process that knows none of our secrets, and that ends when we do, with all that it started."""

import os
import signal
import subprocess
from collections.abc import Mapping, Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from taikit.tools.definition import Failure

GRACE = 1
"""Seconds between asking a child to end and killing it."""

_INHERITED = ("HOME", "LANG", "LANGUAGE", "LC_ALL", "LC_CTYPE", "LOGNAME", "PATH", "SHELL", "TMPDIR", "TZ", "USER")

# The second read returns when our end of the pipe closes, which the kernel does however we end.
_WATCHER = f"""
read group || exit
read nothing
kill -s TERM -- "-$group" && sleep {GRACE} && kill -s KILL -- "-$group"
"""


class Child:
    """It leads a session of its own, so it has no terminal, and one signal reaches its descendants too."""

    def __init__(self, argv: Sequence[str], *, cwd: str | None, env: Mapping[str, str], stdin: int) -> None:
        variables = {name: os.environ[name] for name in _INHERITED if name in os.environ} | dict(env)
        try:
            self._watcher = _start_watcher()
        except OSError as error:
            raise Failure("unreachable", f"cannot start {argv[0]}: {error.strerror}") from None
        try:
            self.process = subprocess.Popen(
                argv, bufsize=0, stdin=stdin, stdout=PIPE, stderr=PIPE, cwd=cwd, env=variables, start_new_session=True
            )
        except (OSError, ValueError) as error:
            self._watcher.communicate()
            raise Failure("unreachable", f"cannot start {argv[0]}: {_reason(error, cwd)}") from None
        assert self._watcher.stdin
        self._watcher.stdin.write(b"%d\n" % self.process.pid)
        assert self.process.stdout
        assert self.process.stderr
        self.stdout, self.stderr = self.process.stdout, self.process.stderr

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def signal(self, number: signal.Signals) -> None:
        # macOS refuses to signal a group that holds only zombies.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, number)

    def close(self) -> None:
        """Kill whatever is left."""
        self.signal(signal.SIGKILL)
        # The watcher goes before its pipe does, or it would signal a number that may be reused.
        self._watcher.kill()
        self._watcher.communicate()
        for pipe in (self.process.stdin, self.stdout, self.stderr):
            if pipe:
                pipe.close()
        # One that became another user may be beyond our signals.
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(GRACE)


def _start_watcher() -> subprocess.Popen[bytes]:
    """In a session of its own, it survives a signal to our whole process group."""
    return subprocess.Popen(
        ["/bin/sh", "-c", _WATCHER],
        bufsize=0,
        stdin=PIPE,
        stdout=DEVNULL,
        stderr=DEVNULL,
        cwd="/",
        env={"PATH": os.environ.get("PATH", "") + os.pathsep + os.defpath},
        start_new_session=True,
    )


def _reason(error: OSError | ValueError, cwd: str | None) -> str:
    if not isinstance(error, OSError):
        return "an argument or a variable holds a character that it cannot be given"
    return f"{cwd}: {error.strerror}" if cwd and error.filename == cwd else str(error.strerror)
