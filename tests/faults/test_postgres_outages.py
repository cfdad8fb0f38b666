import itertools
import shutil
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support import postgres
from support.automations import add, settled
from support.processes import REPOSITORY, taikit, wait_until

pytestmark = pytest.mark.databases("postgresql")


def outlast_an_earlier_attempt(server):
    """A request shares the failure of an attempt to connect that is under way, which may date from the outage."""
    server.get("/health")


def test_a_dropped_database_gives_503_and_service_resumes_in_a_new_one(serve):
    token = "a-token-that-needs-no-database"
    with postgres.database() as (name, url):
        server = serve(TAIKIT_DATABASE_URL=url, TAIKIT_ADMIN_TOKEN=token)
        postgres.administrator().execute(f"DROP DATABASE {name} WITH (FORCE)")
        for reply in (server.get("/health"), server.post("/api/impact", {"subject": "x"}, token)):
            assert (reply.status, reply.json["code"], name in reply.json["error"]) == (503, "unavailable", False)
        postgres.administrator().execute(f"CREATE DATABASE {name}")
        outlast_an_earlier_attempt(server)
        assert server.post("/api/auth/api-keys", {"name": "ci"}, token).status == 201
        wait_until(lambda: server.get("/api/db", token).json["data"]["servers"])
        assert "Traceback" not in server.log


def test_a_crash_of_postgres_gives_503_at_once_and_loses_nothing(serve):
    folder = tempfile.mkdtemp()
    control = [REPOSITORY / "scripts/postgres"]
    started = subprocess.run([*control, "start", folder], capture_output=True, text=True)
    if "not found" in started.stderr:
        pytest.skip("PostgreSQL's programs are not on this machine")
    try:
        url = started.stdout.strip()
        key = taikit("keys", "create", "admin", "--role", "admin", TAIKIT_DATABASE_URL=url).out.strip()
        server = serve(TAIKIT_DATABASE_URL=url)
        remote, replies, numbers = library.connect(server.url, key), [], itertools.count()
        add(remote, when={"topic": "go"})

        def write_until_refused(_):
            while (reply := server.post("/api/auth/api-keys", {"name": f"k{next(numbers)}"}, key)).status == 201:
                replies.append(reply)
            return reply.status, reply.json["error"].startswith("PostgreSQL cannot be used")

        with ThreadPoolExecutor(8) as threads:
            refusals = threads.map(write_until_refused, range(8))
            wait_until(lambda: len(replies) > 40)
            subprocess.run([*control, "stop", folder], check=True)
            assert set(refusals) == {(503, True)}
        assert {server.get("/api/docs", key).status for _ in range(20)} == {503}
        assert taikit("impact", "5432", TAIKIT_DATABASE_URL=url).status == 3
        wait_until(lambda: "error: PostgreSQL cannot be used" in server.log)
        subprocess.run([*control, "start", folder], check=True, capture_output=True)
        outlast_an_earlier_attempt(server)
        assert {server.get("/api/docs", each.json["data"]["key"]).status for each in replies} == {200}
        assert settled(remote, remote.call("emit", topic="go")["data"]["runs"][0])["status"] == "ok"
        wait_until(lambda: "the database is back" in server.log)
        server.stop()
        assert ("Traceback" in server.log, url.split(":")[2].partition("@")[0] in server.log) == (False, False)
    finally:
        subprocess.run([*control, "stop", folder])
        shutil.rmtree(folder)


def test_connections_that_were_cut_while_idle_fail_no_request(serve):
    with postgres.database() as (name, url):
        key = taikit("keys", "create", "admin", "--role", "admin", TAIKIT_DATABASE_URL=url).out.strip()
        server = serve(TAIKIT_DATABASE_URL=url)
        for number in range(3):
            cut = "SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE datname = %s"
            postgres.administrator().execute(cut, [name])
            time.sleep(0.05)
            assert server.post("/api/auth/api-keys", {"name": f"k{number}"}, key).status == 201


def test_a_dropped_schema_gives_503_and_service_resumes_in_a_new_one(serve, db):
    server, schema = serve("--no-auth"), db.value("SELECT current_schema()::text")
    # In a turn to write, or it could deadlock with one of the server's transactions.
    db.run(f"DROP SCHEMA {schema} CASCADE")
    assert {server.get("/api/docs").status for _ in range(3)} == {503}
    postgres.administrator().execute(f"CREATE SCHEMA {schema}")
    outlast_an_earlier_attempt(server)
    assert (server.get("/api/docs").status, "Traceback" in server.log) == (200, False)


def test_a_statement_that_gets_no_answer_is_given_up(db, monkeypatch):
    with monkeypatch.context() as impatient:
        impatient.setattr("taikit.store.postgres.PATIENCE", 0.2)
        with pytest.raises(library.TaikitError, match="did not answer in time"):
            db.value("SELECT pg_sleep(30)")
    assert db.value("SELECT 1") == 1
