"""What the benchmarks share: timing things side by side, and holding a ratio to its target."""

import os
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

HERE = Path(__file__).resolve().parent
TAIKIT = str(Path(sys.executable).with_name("taikit"))
EXAMPLE = str(HERE.parent / "examples/homelab")

BARE_SERVER = """
import bottle, logging, sys, waitress
logging.disable()
app = bottle.Bottle()
app.route("/api/auth/api-keys", callback=lambda: {"data": []})
waitress.serve(app, port=int(sys.argv[1]), host="127.0.0.1")
"""

missed: list[str] = []


def report(work: str, ours: float, peer: float, unit: str, *, at_most: float = 0, at_least: float = 0) -> None:
    ratio = ours / peer
    met = (not at_most or ratio <= at_most) and ratio >= at_least
    target = f"at most {at_most:.3g}" if at_most else f"at least {at_least}" if at_least else "none"
    figures = f"{ours:>9,.{int(ours < 100)}f} {peer:>9,.0f} {unit:<4}{ratio:>6.{2 if ratio >= 0.1 else 3}f}"
    print(f"{work:<52}{figures}  {target}{'' if met else '  MISSED'}", flush=True)
    if not met:
        missed.append(work)


def timed(command: Sequence[str], stdin: bytes = b"") -> float:
    """Milliseconds, with the output going to a pipe."""
    started = time.perf_counter()
    done = subprocess.run(command, input=stdin, capture_output=True, check=False)
    if done.returncode not in (0, 1) and b"uncertain" not in done.stderr:
        sys.exit(f"{command} failed: {done.stderr.decode()}")
    return (time.perf_counter() - started) * 1000


def side_by_side(commands: Sequence[Sequence[str]], rounds: int) -> list[float]:
    """The median of each, taking turns so that a slow moment falls on all alike."""
    times = [[timed(command) for command in commands] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def clocked(call: Callable[[], object]) -> float:
    started = time.perf_counter()
    call()
    return (time.perf_counter() - started) * 1000


def load(port: int, connections: int, key: str, *options: str, path: str = "/api/auth/api-keys") -> float:
    url = f"http://127.0.0.1:{port}{path}"
    text = subprocess.check_output(
        ["wrk", "-t1", f"-c{connections}", "-d3", *options, "-H", f"x-api-key: {key}", url], text=True
    )
    rate = re.search(r"Requests/sec:\s+([\d.]+)", text)
    if not rate or "Non-2xx" in text:
        sys.exit(text)
    return float(rate[1])


@contextmanager
def serving(command: list[str]) -> Iterator[int]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with tempfile.TemporaryFile() as log, subprocess.Popen([*command, str(port)], stderr=log) as process:
        try:
            while process.poll() is None:
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.002)
            yield port
        finally:
            process.terminate()


@contextmanager
def fresh_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["TAIKIT_HOME"] = home
        yield
