"""Time the same work on PostgreSQL and on SQLite.

    python benchmarks/postgres.py FOLDER

FOLDER is ingested. It needs wrk, the extra [postgres], and a server in TEST_POSTGRES_URL.
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import psycopg
from subjects import sample
from timing import TAIKIT, clocked, fresh_home, load, report, serving, timed

import taikit


def main(corpus: Path) -> None:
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


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
