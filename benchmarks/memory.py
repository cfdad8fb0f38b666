"""Time memory at size: recall beside a bare FTS5 query, and writes and briefs beside a tenth of the facts.

    python benchmarks/memory.py FOLDER [--home HOME]

FOLDER holds the files of the ansible==10.7.0 wheel. Facts are sentences drawn from them, and queries are words of
other such sentences. A HOME that an earlier run has filled is used again.
"""

import argparse
import os
import random
import re
import sqlite3
import statistics
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from subjects import texts
from timing import TAIKIT, clocked, missed, report, serving, timed

import taikit
from taikit.core.caller import Caller
from taikit.docs import sync
from taikit.kit import Kit

FACTS = 100_000


def fill(kit: Kit, sentences: list[str], count: int) -> None:
    chance = random.Random(count)
    for start in range(kit.call("facts.list", limit=1)["meta"]["available"], count, 5000):
        with kit.store.database().transaction():
            for number in range(start, min(start + 5000, count)):
                scope = chance.choice(["global", "project:a", "project:b"])
                kit.call("facts.add", fact=f"{sentences[number]} ({number})", scope=scope, importance=chance.random())


def taking_turns(calls: list[Callable[[], object]], rounds: int) -> list[float]:
    times = [[clocked(call) for call in calls] for _ in range(rounds)]
    return [statistics.median(column) for column in zip(*times, strict=True)]


def growth(small: Kit, large: Kit) -> None:
    works: dict[str, Callable[[Kit], object]] = {
        "write": lambda kit: kit.call("facts.add", fact=f"Host {os.urandom(4).hex()} is backed up at night"),
        "brief": lambda kit: kit.call("brief", project="a", skipDocs=True),
        "brief with a query": lambda kit: kit.call("brief", project="a", skipDocs=True, query="rotate the ssh keys"),
    }
    for name, work in works.items():
        more, fewer = taking_turns([lambda kit=kit, work=work: work(kit) for kit in (large, small)], 101)
        report(f"{name}: {FACTS:,} facts / a tenth", more * 1000, fewer * 1000, "µs", at_most=2)


def recall(kit: Kit, bare: sqlite3.Connection, queries: list[str]) -> None:
    key = kit.call("keys.create", name="benchmark")["data"]["key"]
    ranked = "SELECT rowid FROM t WHERE t MATCH ? ORDER BY rank LIMIT 10"
    rows = []
    with serving([TAIKIT, "serve", "--port"]) as port, taikit.connect(f"http://127.0.0.1:{port}", key) as server:
        for query in queries:
            match = " OR ".join(f'"{word}"' for word in query.split())
            calls: list[Callable[[], object]] = [
                lambda query=query: server.call("recall", query=query),
                lambda match=match: bare.execute(ranked, [match]).fetchall(),
                lambda: sync.refresh(kit.context(Caller.operator("python"))),
            ]
            rows.append(taking_turns(calls, 3))
    for name, share in (("median", 0.5), ("worst", 1)):
        ours, query_time, sweep = sorted(rows, key=lambda row: row[0] / sum(row[1:]))[
            min(int(len(rows) * share), len(rows) - 1)
        ]
        report(f"recall over HTTP / (bare query + sweep), {name}", ours, query_time + sweep, "ms", at_most=2)
    ours, query_time, sweep = sorted(rows, key=lambda row: (row[0] - row[2]) / row[1])[len(rows) // 2]
    report("recall over HTTP less the sweep / bare query, median", ours - sweep, query_time, "ms", at_most=2)
    command = statistics.median(timed([TAIKIT, "recall", query]) for query in queries[:15])
    report("recall on the command line / over HTTP", command, statistics.median(row[0] for row in rows[:15]), "ms")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home")
    arguments = parser.parse_args()
    corpus = [text for _, text in texts(arguments.folder)]
    sentences = sorted({found for text in corpus for found in re.findall(r"[A-Z][a-z]+(?: [a-zA-Z]+){5,20}", text)})
    chance = random.Random(5)
    chance.shuffle(sentences)
    queries = [" ".join(each.split()[: chance.randint(1, 8)]) for each in sentences[-40:]]
    sentences = (sentences[:-40] * 9)[:FACTS]
    bare = sqlite3.connect(":memory:")
    bare.execute("CREATE VIRTUAL TABLE t USING fts5(text, tokenize=porter)")
    bare.executemany("INSERT INTO t VALUES (?)", ((text,) for text in (*corpus, *sentences)))
    with tempfile.TemporaryDirectory() as folder:
        os.environ["TAIKIT_HOME"] = arguments.home or f"{folder}/large"
        with taikit.open() as large, taikit.open(f"{folder}/small") as small:
            fill(large, sentences, FACTS)
            fill(small, sentences, FACTS // 10)
            large.call("docs.ingest", paths=[arguments.folder])
            growth(small, large)
            recall(large, bare, queries)
    return 1 if missed else 0


if __name__ == "__main__":
    sys.exit(main())
