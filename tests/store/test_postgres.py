import json
import random
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support import postgres
from support.processes import REPOSITORY, taikit, wait_until

pytestmark = pytest.mark.databases("postgresql")


def test_it_answers_as_sqlite_does(kit, write, new_database, monkeypatch, tmp_path):
    chance = random.Random(5)
    words = [
        "5432",
        "15432",
        "-p5432",
        "db",
        "a_b",
        "a%b",
        "axb",
        "a\\b",
        "迁移",
        "数据迁移",
        "É",
        "x\0y",
        "\1",
        "5000-6000",
    ]
    files = {f"f{n}.conf": "\n".join(" ".join(chance.choices(words, k=3)) for _ in range(4)) for n in range(40)}
    roots = [write(files), REPOSITORY / "examples/homelab"]
    long_path = "/".join(chance.randbytes(100).hex() for _ in range(30))
    subjects = [
        *(word for word in words if "\0" not in word),
        "x",
        "_",
        "%",
        "\\",
        "移",
        "a b",
        "redis",
        long_path[:300],
    ]
    monkeypatch.setenv("TAIKIT_DATABASE_URL", new_database("sqlite"))
    with library.open(tmp_path / "other") as other:
        answers = []
        for each in (kit, other):
            each.call("docs.ingest", paths=roots)
            sent = [{"path": long_path, "text": "db\0:5432"}, {"path": "l", "state": "link", "link": "db\0"}]
            each.call("docs.upload", machine="nas", path=f"/{long_path[:4000]}", source="nas", files=sent)
            answer = each.call("impact.many", subjects=subjects, limit=10_000)
            answers.append([answer["data"], answer["meta"] | {"copies": None}])
    assert answers[0] == answers[1]
    assert len(answers[0][0]) > 300


def test_the_trigram_index_serves_a_search(db, kit):
    files = [{"path": f"f{n}", "text": f"word{n} " * 20} for n in range(3000)]
    kit.call("docs.upload", machine="nas", path="/etc", files=files)
    db.rows("VACUUM ANALYZE doc_text_index")
    assert "doc_text_trigrams" in str(db.rows("EXPLAIN SELECT rowid FROM doc_text_index WHERE terms LIKE '%rd2999%'"))


def test_a_key_revoked_on_one_server_is_refused_by_the_other_at_once(serve, admin, tmp_path):
    first, second = serve(), serve(TAIKIT_HOME=str(tmp_path / "second"))
    for number in range(10):
        key = first.post("/api/auth/api-keys", {"name": f"k{number}"}, admin).json["data"]
        assert second.get("/api/docs", key["key"]).status == 200
        assert first.request("DELETE", f"/api/auth/api-keys/{key['id']}", key=admin).status == 200
        assert second.get("/api/docs", key["key"]).status == 401


def test_processes_that_start_together_on_a_new_database_migrate_once():
    with postgres.database() as (_, url), ThreadPoolExecutor(6) as threads:
        runs = threads.map(lambda n: taikit("keys", "create", f"k{n}", TAIKIT_DATABASE_URL=url), range(6))
        assert [ran.status for ran in runs] == [0] * 6
        assert len(taikit("keys", "list", TAIKIT_DATABASE_URL=url).lines) == 6


def test_a_dropped_database_gives_503_and_service_resumes_in_a_new_one(serve):
    token = "a-token-that-needs-no-database"
    with postgres.database() as (name, url):
        server = serve(TAIKIT_DATABASE_URL=url, TAIKIT_ADMIN_TOKEN=token)
        postgres.administrator().execute(f"DROP DATABASE {name} WITH (FORCE)")
        for reply in (server.get("/health"), server.post("/api/impact", {"subject": "x"}, token)):
            assert (reply.status, reply.json["code"], name in reply.json["error"]) == (503, "unavailable", False)
        postgres.administrator().execute(f"CREATE DATABASE {name}")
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
        with ThreadPoolExecutor(8) as threads:
            made = list(threads.map(lambda n: server.post("/api/auth/api-keys", {"name": f"k{n}"}, key), range(40)))
        subprocess.run([*control, "stop", folder], check=True)
        assert {server.get("/api/docs", key).status for _ in range(20)} == {503}
        assert taikit("impact", "5432", TAIKIT_DATABASE_URL=url).status == 3
        subprocess.run([*control, "start", folder], check=True, capture_output=True)
        assert {server.get("/api/docs", each.json["data"]["key"]).status for each in made} == {200}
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


@pytest.mark.parametrize(
    ("options", "statement", "told"),
    [
        ("ENCODING LATIN1 LOCALE 'C' LOCALE_PROVIDER libc TEMPLATE template0", "SELECT 1", "not in UTF8"),
        ("", "CREATE TABLE keys (theirs int)", "another program's tables"),
        ("", "CREATE TABLE taikit_version AS SELECT 999 AS version", "upgrade taikit"),
    ],
)
def test_a_database_that_will_not_do_is_refused_untouched(options, statement, told):
    import psycopg

    with postgres.database(options) as (_, url), psycopg.connect(url, autocommit=True) as connection:
        connection.execute(statement)
        tables = "SELECT count(*) FROM pg_class"
        before = connection.execute(tables).fetchall()
        ran = taikit("keys", "create", "ci", TAIKIT_DATABASE_URL=url)
        assert (ran.status, told in ran.err, connection.execute(tables).fetchall()) == (3, True, before)


def test_a_password_is_never_shown():
    wrong = postgres.URL.replace("@", "hunter2@")
    runs = [
        taikit(*words, "--json", TAIKIT_DATABASE_URL=wrong)
        for words in (["keys", "list"], ["config", "show"], ["doctor"])
    ]
    runs += [taikit("keys", "list", TAIKIT_DATABASE_URL="postgresql://u:hunter2%zz@127.0.0.1:1/x")]
    assert "refused the user or the password" in runs[0].json["error"]
    assert "hunter2" not in repr(runs)
    assert "********@" in taikit("db", "status", "--json").json["data"]["address"]


def test_without_the_extra_the_install_command_is_named(write):
    hidden = write({"psycopg.py": "raise ImportError"}, "site")
    ran = taikit("keys", "list", "--json", PYTHONPATH=str(hidden))
    assert (ran.status, ran.json["code"], "[postgres]" in ran.json["error"]) == (3, "not-implemented", True)


def test_a_program_that_forgets_to_close_still_ends():
    code = "import json, taikit; print(json.dumps(taikit.open().call('health')))"
    done = subprocess.run([sys.executable, "-P", "-c", code], capture_output=True, timeout=60)
    assert (json.loads(done.stdout)["data"]["status"], done.stderr) == ("ok", b"")


def test_a_dropped_schema_gives_503_and_service_resumes_in_a_new_one(serve, db):
    server, schema = serve("--no-auth"), db.value("SELECT current_schema()::text")
    postgres.administrator().execute(f"DROP SCHEMA {schema} CASCADE")
    assert {server.get("/api/docs").status for _ in range(3)} == {503}
    postgres.administrator().execute(f"CREATE SCHEMA {schema}")
    assert (server.get("/api/docs").status, "Traceback" in server.log) == (200, False)


def test_a_statement_that_gets_no_answer_is_given_up(db, monkeypatch):
    monkeypatch.setattr("taikit.store.postgres.PATIENCE", 1)
    with pytest.raises(library.TaikitError, match="did not answer in time"):
        db.value("SELECT pg_sleep(5)")
    assert db.value("SELECT 1") == 1
