"""Kills and crowds."""

import http.client
import itertools
import os
import random
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

from support.holding import Hold
from support.processes import TAIKIT, taikit, wait_until
from taikit.docs.storing import BATCH_FILES

KILLS = 50

# A warm parent forks each writer, so that a kill lands among writes and not among imports.
WRITER = """
import itertools, os, sys, taikit, taikit.kit
for name in ("keys.create", "roles.edit", "docs.upload"):
    taikit.kit.table().load(name)
if os.environ.get("TAIKIT_DATABASE_URL"):
    import taikit.store.postgres
for line in sys.stdin:
    if os.fork() == 0:
        kit = taikit.open()
        for number in itertools.count():
            name = f"{os.getpid()}-{number}"
            kit.call("keys.create", name=name)
            kit.call("roles.edit", name="edited", description=name)
            kit.call("docs.upload", machine="nas", path="/etc", files=[{"path": name, "text": f"host-{name} " * 200}])
            os.write(1, f"{name}\\n".encode())
    os.wait()
    os.write(1, b"killed\\n")
"""


def assert_healthy():
    findings = taikit("doctor", "--json").json["data"]["findings"]
    assert [each["code"] for each in findings if each["status"] != "ok"] == []


def test_fifty_kills_during_writes_lose_nothing_that_was_acknowledged(kit, db):
    kit.call("roles.create", name="edited")
    chance, acknowledged = random.Random(1), []
    command = [sys.executable, "-P", "-c", WRITER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        for _ in range(KILLS):
            print(file=parent.stdin, flush=True)
            acknowledged.append(parent.stdout.readline().strip())
            time.sleep(chance.random() * 0.03)
            os.kill(int(acknowledged[-1].partition("-")[0]), signal.SIGKILL)
            acknowledged += [line.strip() for line in iter(parent.stdout.readline, "killed\n")]
    # PostgreSQL may still be carrying out the last writer's commit, and a turn to write comes only after that.
    with db.transaction():
        pass
    for sql in ("SELECT name FROM keys", "SELECT path FROM docs"):
        assert set(acknowledged) <= {row[0] for row in db.rows(sql)}
    history = kit.call("roles.history", name="edited", limit=10_000)["data"]
    assert set(acknowledged) <= {each["description"] for each in history}
    audited = dict(db.rows("SELECT operation, count(*) FROM audit GROUP BY operation"))
    assert audited == {
        "roles.create": 1,
        "keys.create": db.value("SELECT count(*) FROM keys"),
        "roles.edit": len(history) - 1,
        "docs.upload": db.value("SELECT count(*) FROM docs"),
    }
    assert db.value("SELECT count(*) FROM tokens") == audited["keys.create"]
    assert_healthy()


def test_a_killed_server_loses_nothing_that_it_acknowledged(serve, admin, db, ingest):
    ingest({"a": "x"})
    acknowledged, numbers = [], itertools.count()

    def write_until_it_dies(server):
        try:
            while True:
                acknowledged.append(server.post("/api/auth/api-keys", {"name": f"k{next(numbers)}"}, admin).json)
        except (OSError, http.client.HTTPException):
            return

    for _ in range(3):
        server, target = serve(), len(acknowledged) + 30
        writers = [threading.Thread(target=write_until_it_dies, args=[server]) for _ in range(4)]
        [writer.start() for writer in writers]
        wait_until(lambda target=target: len(acknowledged) > target)
        server.process.kill()
        [writer.join() for writer in writers]
    assert {each["data"]["id"] for each in acknowledged} <= {row[0] for row in db.rows("SELECT id FROM keys")}
    assert_healthy()


def test_sixteen_writers_beside_an_ingest_all_succeed(kit, db, write, hold_at, tmp_path):
    chance, count = random.Random(2), 4 * BATCH_FILES
    root = write({f"f{n}": chance.randbytes(400).hex(" ", 4) for n in range(count)})
    role = write({"role.json": '{"role": "viewer"}'}, "input") / "role.json"
    end = hold_at(max(root.iterdir()))
    # The writers are started first and wait at their input, so that they come all at once, and among its batches.
    with ThreadPoolExecutor(16) as threads, Hold(tmp_path / "start", role) as start:
        runs = threads.map(lambda n: taikit("keys", "create", f"k{n}", "--file", role, **start.variables), range(16))
        start.wait_for(16)
        with subprocess.Popen([TAIKIT, "docs", "ingest", root], stdout=subprocess.DEVNULL) as ingest, end:
            wait_until(lambda: db.value("SELECT count(*) FROM docs"))
            start.release()
            assert ([ran.status for ran in runs], ingest.poll()) == ([0] * 16, None)
    assert (ingest.returncode, kit.call("keys.list")["meta"]["available"]) == (0, 16)
    assert kit.call("docs.list")["meta"]["available"] == count
