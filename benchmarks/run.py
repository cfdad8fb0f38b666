"""Time taikit beside its peers, in one run, and hold each ratio to its target.

    python benchmarks/run.py FOLDER [--only startup ingest impact http postgres]

FOLDER holds the files of the ansible==10.7.0 wheel. It needs rg and wrk, and a wheel install of taikit.
"""

import argparse
import os
import re
import shutil
import socket
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from subjects import sample, texts

import taikit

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
    print(f"{work:<52}{ours:>9,.0f} {peer:>9,.0f} {unit:<4}{ratio:>6.2f}  {target}{'' if met else '  MISSED'}")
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


def startup(corpus: Path) -> None:
    with fresh_home():
        timed([TAIKIT, "docs", "ingest", EXAMPLE])
        commands = [[sys.executable, "-c", "import click"], [TAIKIT, "--help"], [TAIKIT, "impact", "5432"]]
        click, help_time, impact_time = side_by_side(commands, 40)
    report("--help / import click", help_time, click, "ms", at_most=2)
    report("impact on the example / import click", impact_time, click, "ms", at_most=2)


def ingest(corpus: Path) -> None:
    with tempfile.TemporaryDirectory() as folder:
        rows = [(text,) for _, text in texts(corpus)]
        started = time.perf_counter()
        with sqlite3.connect(f"{folder}/bare.db") as db:
            db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=trigram, detail=none)")
            db.executemany("INSERT INTO t VALUES (?)", rows)
        bare = (time.perf_counter() - started) * 1000
    del rows
    # Through a small parent, because a child's peak memory starts from that of the process that forked it.
    script = "import resource as r, subprocess as s, sys; s.run(sys.argv[1:], check=True, stdout=s.DEVNULL)"
    script += "; print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    with fresh_home():
        started = time.perf_counter()
        peak = int(subprocess.check_output([sys.executable, "-c", script, TAIKIT, "docs", "ingest", corpus]))
        ours = (time.perf_counter() - started) * 1000
    report("ingest / bare FTS5 trigram insert", ours, bare, "ms", at_most=2)
    report("ingest's peak memory / 300 MB", peak * 1024 / 1e6, 300, "MB", at_most=1)


def impact(corpus: Path) -> None:
    with fresh_home():
        timed([TAIKIT, "docs", "ingest", str(corpus)])
        subjects = sample(corpus, 300, seed=4)
        times = []
        for subject in subjects[:48]:
            ripgrep = ["rg", "-inF", "--no-ignore", "--hidden", "--", subject, str(corpus)]
            commands = [[TAIKIT, "impact", "--", subject], [TAIKIT, "impact", "--direct", "--", subject], ripgrep]
            times.append(side_by_side(commands, 3))
        report("impact / ripgrep, median of 48 subjects", *ranked(times, 0, 2, 0.5), "ms", at_most=2.5)
        report("impact / ripgrep, 90th percentile", *ranked(times, 0, 2, 0.9), "ms")
        report("impact / ripgrep, worst", *ranked(times, 0, 2, 1), "ms")
        report("impact --direct / ripgrep, median", *ranked(times, 1, 2, 0.5), "ms", at_most=2.5)
        report("impact / impact --direct, median", *ranked(times, 0, 1, 0.5), "ms", at_most=1.5)
        report("impact / impact --direct, worst", *ranked(times, 0, 1, 1), "ms")
        many(subjects)


def many(subjects: list[str]) -> None:
    """Common words have millions of hits between them, and printing those is what takes the time."""
    with taikit.open() as kit:
        summaries = kit.call("impact.many", subjects=subjects, limit=1, direct=True)["meta"]["subjects"]
    few = [each["subject"] for each in summaries if each["available"] < 500][:100]
    for name, chosen in (("under 500 hits each", few), ("of any frequency", subjects[:100])):
        one = statistics.median(timed([TAIKIT, "impact", "--", subject]) for subject in chosen[:24])
        together = timed([TAIKIT, "impact", "--stdin"], "\n".join(chosen).encode())
        report(f"{len(chosen)} subjects / one, {name}", together, one, "ms", at_most=5)


def ranked(times: list[list[float]], ours: int, peer: int, share: float) -> tuple[float, float]:
    """The pair of times whose ratio is at this share of the way from best to worst."""
    pairs = sorted(((row[ours], row[peer]) for row in times), key=lambda pair: pair[0] / pair[1])
    return pairs[min(int(len(pairs) * share), len(pairs) - 1)]


def http(corpus: Path) -> None:
    with fresh_home():
        key = subprocess.check_output([TAIKIT, "keys", "create", "a", "--role", "admin"], stderr=subprocess.DEVNULL)
        with serving([TAIKIT, "serve", "--port"]) as ours, serving([sys.executable, "-c", BARE_SERVER]) as bare:
            for connections in (1, 16):
                rates = [[load(port, connections, key.decode().strip()) for port in (ours, bare)] for _ in range(3)]
                medians = [statistics.median(column) for column in zip(*rates, strict=True)]
                report(f"list keys / bare route, {connections} connections", *medians, "/s", at_least=0.4)


def postgres(corpus: Path) -> None:
    """The same work on PostgreSQL, beside SQLite. It needs TEST_POSTGRES_URL."""
    import psycopg

    url, rows = os.environ["TEST_POSTGRES_URL"], []
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("DROP DATABASE IF EXISTS taikit_benchmark")
        connection.execute("CREATE DATABASE taikit_benchmark")
    for address in (f"{url.rpartition('/')[0]}/taikit_benchmark", ""):
        with fresh_home(), tempfile.NamedTemporaryFile("w", suffix=".lua") as script:
            os.environ["TAIKIT_DATABASE_URL"] = address
            key = subprocess.check_output([TAIKIT, "keys", "create", "a", "--role", "admin"], text=True).strip()
            print('wrk.method = "POST"; wrk.body = \'{"name": "k", "role": "viewer"}\'', file=script, flush=True)
            with serving([TAIKIT, "serve", "--port"]) as port, taikit.connect(f"http://127.0.0.1:{port}", key) as kit:
                row = [load(port, 16, key), load(port, 16, key, "-s", script.name)]
                row.append(statistics.median(clocked(lambda kit=kit: kit.call("config.reload")) for _ in range(9)))
            row.append(timed([TAIKIT, "docs", "ingest", str(corpus)]))
            subjects = sample(corpus, 16, seed=4)
            rows.append([*row, statistics.median(timed([TAIKIT, "impact", "--", each]) for each in subjects)])
    works = {"list keys": "/s", "create a key": "/s", "reload": "ms", "ingest": "ms", "impact, median": "ms"}
    for (work, unit), ours, peer in zip(works.items(), *rows, strict=True):
        report(f"{work}: PostgreSQL / SQLite", ours, peer, unit)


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
                time.sleep(0.05)
            yield port
        finally:
            process.terminate()


@contextmanager
def fresh_home() -> Iterator[None]:
    with tempfile.TemporaryDirectory() as home:
        os.environ["TAIKIT_HOME"] = home
        yield


def main() -> int:
    parts = {part.__name__: part for part in (startup, ingest, impact, http, postgres)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=[at for at in parts if at != "postgres"])
    arguments = parser.parse_args()
    if lacking := [tool for tool in ("rg", "wrk") if not shutil.which(tool)]:
        parser.error(f"install {' and '.join(lacking)} first")
    print(f"{'':<52}{'taikit':>9} {'peer':>9} {'ratio':>10}  target")
    for name in arguments.only:
        parts[name](arguments.folder.resolve())
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
