"""Time `impact` beside ripgrep and grep, and ingest beside a bare FTS5 insert.

    python benchmarks/search.py ANSIBLE [LINUX [LINUX_HOME]]

ANSIBLE holds the files of the ansible==10.7.0 wheel, and LINUX those of Debian's linux-source. LINUX_HOME is a home
in which only LINUX is ingested. Without it, that is done first, which takes minutes.
"""

import argparse
import functools
import http.client
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from mcp_door import META, VERSION
from subjects import sample, texts
from timing import TAIKIT, clocked, fresh_home, missed, report, serving, side_by_side, timed

import taikit

FEW_HITS = 500
# Printing more hits, as for `struct` in the kernel, would take most of the run.
MOST_LINES = 50_000
# Long enough for a server to set its watches, which it does within a second or two of its start.
SETTLING = 3

Pair = Sequence[float]


def ripgrep(subject: str, corpus: Path) -> list[str]:
    return ["rg", "-inF", "--no-ignore", "--hidden", "--", subject, str(corpus)]


def impact(subject: str, *paths: Path) -> list[str]:
    return [TAIKIT, "impact", "--", subject, *map(str, paths)]


def report_ranks(
    work: str, pairs: Sequence[Pair], *, at_most: float, of_all: Sequence[Pair] = (), untimed: int = 0
) -> None:
    """The subject whose ratio is the median, and the one whose ratio is the worst. Any `untimed` rank last."""
    ranked = sorted(pairs, key=lambda pair: pair[0] / pair[1])
    report(f"{work}, median", *ranked[(len(ranked) + untimed) // 2], "ms", at_most=at_most)
    report(f"{work}, worst", *max([*pairs, *of_all], key=lambda pair: pair[0] / pair[1]), "ms")
    if untimed:
        print(f"    and {untimed} subjects on over {MOST_LINES:,} lines, which were not timed")


def ingest(corpus: Path) -> None:
    """Into the current home."""
    rows = [(text,) for _, text in texts(corpus)]
    with tempfile.TemporaryDirectory() as folder, closing(sqlite3.connect(f"{folder}/bare.db")) as db:
        db.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=trigram, detail=none)")
        bare = clocked(lambda: db.executemany("INSERT INTO t VALUES (?)", rows)) + clocked(db.commit)
    report("ingest / bare FTS5 trigram insert", timed([TAIKIT, "docs", "ingest", str(corpus)]), bare, "ms", at_most=1.5)


def with_few_hits(subjects: list[str]) -> list[str]:
    with taikit.open() as kit:
        batches = (subjects[start : start + 16] for start in range(0, len(subjects), 16))
        summaries = [
            each for batch in batches for each in kit.call("impact.many", subjects=batch, limit=1)["meta"]["subjects"]
        ]
    return [each["subject"] for each in summaries if each["available"] < FEW_HITS]


@contextmanager
def watching_server() -> Iterator[int]:
    with serving([TAIKIT, "serve", "--port"]) as port:
        time.sleep(SETTLING)
        timed(impact("warming-up"))
        yield port


def over_the_wire(corpus: Path, subjects: list[str], few: list[str]) -> None:
    """Each door has a server of its own, which is asked about each subject once."""
    key = subprocess.check_output([TAIKIT, "keys", "create", "a", "--role", "admin"], stderr=subprocess.DEVNULL)
    headers = {"x-api-key": key.decode().strip(), "Content-Type": "application/json"}
    headers |= {"Accept": "application/json, text/event-stream", "MCP-Protocol-Version": VERSION}
    headers |= {"Mcp-Method": "tools/call", "Mcp-Name": "impact"}
    peer = {subject: side_by_side([ripgrep(subject, corpus)], 3)[0] for subject in subjects}
    doors: dict[str, tuple[str, Callable[[str], Any]]] = {
        "HTTP": ("/api/impact", lambda subject: {"subject": subject}),
        "MCP": ("/api/mcp", tool_call),
    }
    for door, (path, body) in doors.items():
        with watching_server() as port, closing(http.client.HTTPConnection("127.0.0.1", port)) as connection:
            pairs = {
                subject: (answered(connection, path, body(subject), headers), peer.get(subject, 1))
                for subject in ("warming-up", *subjects)
            }
        everything = [pairs[subject] for subject in subjects]
        chosen = [pairs[subject] for subject in subjects if subject in few]
        report_ranks(f"impact over {door} / ripgrep", chosen, at_most=1 / 20, of_all=everything)


def tool_call(subject: str) -> dict[str, Any]:
    call = {"name": "impact", "arguments": {"subject": subject}, "_meta": META}
    return {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": call}


def answered(connection: http.client.HTTPConnection, path: str, body: Any, headers: dict[str, str]) -> float:
    started = time.perf_counter()
    connection.request("POST", path, json.dumps(body).encode(), headers)
    reply = connection.getresponse().read()
    took = (time.perf_counter() - started) * 1000
    if b'"verdict"' not in reply:
        sys.exit(f"{path} failed: {reply[:500]!r}")
    return took


@functools.cache
def lines_with(subject: str, corpus: Path) -> int:
    return subprocess.run(ripgrep(subject, corpus), capture_output=True, check=False).stdout.count(b"\n")


def beside_ripgrep(work: str, corpus: Path, subjects: list[str], rounds: int, *, at_most: float) -> None:
    chosen = [subject for subject in subjects if lines_with(subject, corpus) <= MOST_LINES]
    pairs = [side_by_side([impact(subject), ripgrep(subject, corpus)], rounds) for subject in chosen]
    report_ranks(f"{work} / ripgrep", pairs, at_most=at_most, untimed=len(subjects) - len(chosen))


def unindexed(corpus: Path, subjects: list[str]) -> None:
    commands = ([impact(subject, corpus), ["grep", "-rinF", "--", subject, str(corpus)]] for subject in subjects)
    with fresh_home():
        report_ranks("impact SUBJECT PATH / grep", [side_by_side(pair, 1) for pair in commands], at_most=6)


def many(subjects: list[str]) -> None:
    one = statistics.median(timed(impact(subject)) for subject in subjects[:24])
    together = statistics.median(timed([TAIKIT, "impact", "--stdin"], "\n".join(subjects).encode()) for _ in range(3))
    report(f"{len(subjects)} subjects on --stdin / one", together, one, "ms", at_most=5)


def ansible(corpus: Path, seed: int) -> None:
    subjects = sample(corpus, 176, seed)
    with fresh_home():
        ingest(corpus)
        few = with_few_hits(subjects)
        over_the_wire(corpus, subjects[:64], few)
        beside_ripgrep("ansible, no server: impact", corpus, subjects[:24], 2, at_most=2)
        many(few[:100])
    unindexed(corpus, subjects[:8])


def linux(corpus: Path, home: Path | None, seed: int) -> None:
    subjects = sample(corpus, 16, seed)
    with fresh_home():
        if home:
            os.environ["TAIKIT_HOME"] = str(home)
        timed([TAIKIT, "docs", "ingest", str(corpus)])
        beside_ripgrep("linux, no server: impact", corpus, subjects, 1, at_most=2)
        with watching_server():
            beside_ripgrep("linux, a server: impact", corpus, subjects, 1, at_most=1 / 4)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ansible", type=Path)
    parser.add_argument("linux", type=Path, nargs="?")
    parser.add_argument("linux_home", type=Path, nargs="?")
    parser.add_argument("--seed", type=int, default=12, help="It chooses the subjects.")
    arguments = parser.parse_args()
    if not shutil.which("rg"):
        parser.error("install rg first")
    print(f"{'':<52}{'taikit':>9} {'peer':>9} {'ratio':>10}  target")
    ansible(arguments.ansible.resolve(), arguments.seed)
    if arguments.linux:
        linux(arguments.linux.resolve(), arguments.linux_home, arguments.seed)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
