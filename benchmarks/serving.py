"""Time starting a command and a server, and an authenticated request.

    python benchmarks/serving.py

It needs wrk.
"""

import itertools
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from timing import BARE_SERVER, EXAMPLE, TAIKIT, fresh_home, load, missed, report, serving, side_by_side, timed
from tools import asking, connection

import taikit

SERVE = [TAIKIT, "serve", "--port"]
PIPED = ["health", "whoami", "facts list", "keys list", "docs roots", "tools list", "automations list", "impact 5432"]
# No two requests within a second are alike, so jq has to be asked about each.
VARYING = 'n = 0; request = function() n = n + 1; return wrk.format(nil, wrk.path .. "?limit=" .. (1 + n % 9973)) end'


def commands() -> None:
    with fresh_home():
        timed([TAIKIT, "docs", "ingest", EXAMPLE])
        ours = [[TAIKIT, *each.split()] for each in ("--help", *PIPED)]
        click, *times = side_by_side([[sys.executable, "-c", "import click"], *ours], 21)
    for command, took in zip(ours, times, strict=True):
        report(f"{' '.join(command[1:])} / import click", took, click, "ms", at_most=1.6)


def started(command: list[str], key: str) -> tuple[float, float]:
    """Milliseconds to its first answer, and the megabytes of its largest process once it is idle."""
    began = time.perf_counter()
    with serving(command) as port, connection(port) as link:
        asking(link, key, "GET", "/api/auth/api-keys", b'"data"')()
        took = (time.perf_counter() - began) * 1000
        time.sleep(3)
        pages = [int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in descendants(os.getpid())]
    return took, max(pages) * os.sysconf("SC_PAGE_SIZE") / 1e6


def descendants(pid: int) -> list[int]:
    children = [
        int(each) for task in Path(f"/proc/{pid}/task").iterdir() for each in (task / "children").read_text().split()
    ]
    return [each for child in children for each in (child, *descendants(child))]


def starting() -> None:
    with fresh_home():
        with taikit.open() as kit:
            kit.call("docs.ingest", paths=[EXAMPLE])
            key = kit.call("keys.create", name="a", role="admin")["data"]["key"]
        rows = [(*started(SERVE, key), *started([sys.executable, "-c", BARE_SERVER], key)) for _ in range(5)]
    ours, our_memory, bare, bare_memory = map(statistics.median, zip(*rows, strict=True))
    report("serve to its first answer / a bare server", ours, bare, "ms", at_most=3)
    report("its largest idle process / the same", our_memory, bare_memory, "MB", at_most=2.5)


def bare_at_its_best() -> float:
    """With one thread or its default, free or held to one core, on 1 connection or 16."""
    rates = {}
    for threads, held in itertools.product((1, 4), ([], ["taskset", "-c", "0"])):
        with serving([*held, sys.executable, "-c", BARE_SERVER.replace("host=", f"threads={threads}, host=")]) as port:
            rates |= {(threads, bool(held), connections): load(port, connections, "") for connections in (1, 16)}
    print("The bare route is best with threads={}, held={}, connections={}.".format(*max(rates, key=rates.__getitem__)))
    return max(rates.values())


def listing() -> None:
    with fresh_home(), tempfile.NamedTemporaryFile("w") as script:
        print(VARYING, file=script, flush=True)
        with taikit.open() as kit:
            key = kit.call("keys.create", name="a", role="admin")["data"]["key"]
        best = bare_at_its_best()
        with serving(SERVE) as port, taikit.open() as kit:
            rates: dict[tuple[bool, bool, int], list[float]] = {}
            for _, is_held in itertools.product(range(3), (False, True)):
                kit.call("keys.edit", id="a", condition='.operation | startswith("keys.")' if is_held else None)
                for varies, connections in itertools.product((False, True), (1, 16)):
                    options = ["-s", script.name] * varies
                    rates.setdefault((is_held, varies, connections), []).append(load(port, connections, key, *options))
    rate = {case: statistics.median(runs) for case, runs in rates.items()}
    for connections in (1, 16):
        report(
            f"list keys, {connections} connections / bare at its best",
            rate[False, False, connections],
            best,
            "/s",
            at_least=0.5,
        )
    report("list keys, 16 connections / 1", rate[False, False, 16], rate[False, False, 1], "/s", at_least=1)
    for varies, connections in itertools.product((False, True), (1, 16)):
        work = f"with a condition / without, {connections}, {'each different' if varies else 'all alike'}"
        report(work, rate[True, varies, connections], rate[False, varies, connections], "/s", at_least=0.7)


if __name__ == "__main__":
    commands()
    starting()
    listing()
    sys.exit(1 if missed else 0)
