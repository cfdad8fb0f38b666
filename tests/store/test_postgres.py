import json
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import taikit as library
from support import postgres
from support.processes import REPOSITORY, taikit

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
