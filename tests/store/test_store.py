import contextlib
import random
import re
import sqlite3
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support.processes import taikit
from taikit.docs import index
from taikit.store.tables import TABLES
from taikit.store.text_index import TextIndex


@pytest.mark.databases("sqlite")
def test_a_new_home_is_its_owners_alone(db, home):
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in home.iterdir()} == {0o600}
    assert db.value("PRAGMA journal_mode") == "wal"


def test_processes_that_start_together_migrate_once(kit):
    with ThreadPoolExecutor(8) as threads:
        runs = list(threads.map(lambda n: taikit("keys", "create", f"k{n}"), range(8)))
    assert [ran.status for ran in runs] == [0] * 8
    assert kit.call("keys.list")["meta"]["available"] == 8


@pytest.mark.databases("sqlite")
def test_a_newer_database_is_refused_untouched(home):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "taikit.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = (home / "taikit.db").read_bytes()
    ran = taikit("keys", "create", "ci")
    assert (ran.status, "upgrade taikit" in ran.err) == (3, True)
    assert {file.name: file.read_bytes() for file in home.iterdir()} == {"taikit.db": before}


@pytest.mark.databases("sqlite")
def test_a_damaged_database_is_never_an_answer(write):
    write({"taikit.db": b"not a database" * 100}, "home")
    ran = taikit("impact", "5432")
    assert (ran.status, "taikit doctor" in ran.err) == (3, True)


@pytest.mark.databases("sqlite")
def test_a_home_that_cannot_be_made_is_a_clear_error(write):
    ran = taikit("keys", "list", TAIKIT_HOME=str(write({"file": ""}) / "file/home"))
    assert (ran.status, "check TAIKIT_HOME" in ran.err) == (3, True)


def test_what_is_acknowledged_is_committed_durably_and_the_index_need_not_be(
    kit, db, ingest, write, places, monkeypatch
):
    """The level is read inside each transaction, just before its commit, on a connection whose default is lax."""
    ingest({"a": "x"})
    levels, begin = [], db.transaction
    if db.kind == "postgresql":
        # The pool has the one connection that this thread has used.
        db.value("SELECT set_config('synchronous_commit', 'off', false)")

    @contextlib.contextmanager
    def watched(**options):
        with begin(**options):
            yield
            levels.append(db.value("PRAGMA synchronous" if db.kind == "sqlite" else "SHOW synchronous_commit"))

    monkeypatch.setattr(db, "transaction", watched)
    durable, lax = ({2}, {1}) if db.kind == "sqlite" else ({"on"}, {"off"})
    for name, data in [
        ("keys.create", {"name": "ci"}),
        ("roles.create", {"name": "ops"}),
        ("principals.disable", {"id": "ci"}),
        ("docs.upload", {"machine": "nas", "path": "/etc"}),
        ("keys.revoke", {"id": "ci"}),
    ]:
        write({name: "5432"})
        assert f"{name}:1" in places("5432")
        assert set(levels) == lax
        levels.clear()
        kit.send(name, data)
        assert set(levels) == durable, name
        levels.clear()


def test_a_failed_transaction_leaves_nothing(db):
    def fail_halfway():
        with db.transaction():
            db.run("INSERT INTO rates VALUES ('a', 1, 1)")
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert db.rows("SELECT * FROM rates") == []


def test_any_text_comes_back_as_it_went_in_and_sorts_by_code_point(db):
    chance = random.Random(4)
    texts = {"".join(chance.choices("\0\1\2 aZ%?\\'é迁😀", k=chance.randrange(6))) for _ in range(400)}
    with db.transaction():
        db.run_many("INSERT INTO rates VALUES (?, 0, 0)", [(text,) for text in texts])
    assert [row[0] for row in db.rows("SELECT name FROM rates ORDER BY name")] == sorted(texts)
    assert all(db.value("SELECT name FROM rates WHERE name = ?", text) == text for text in texts)


def test_each_table_and_column_is_declared(db):
    if db.kind == "sqlite":
        sql = "SELECT t.name, c.name FROM sqlite_master t, pragma_table_info(t.name) c WHERE t.type = 'table'"
    else:
        sql = "SELECT table_name::text, column_name::text FROM information_schema.columns"
        sql += " WHERE table_schema = current_schema() AND table_name <> 'laned_docs'"
    stored = {row for row in db.rows(sql) if not re.search("_index|^sqlite_|^taikit_version", row[0])}
    assert stored == {(table.name, column) for table in TABLES for column in table.columns.split()}


@pytest.mark.databases("sqlite")
def test_a_home_of_the_first_format_opens_whole(home, serve):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "taikit.db")) as old:
        old.executescript((Path(__file__).parent / "format1.sql").read_text())
    server = serve()
    answer = server.post("/api/impact", {"subject": "5432"}, "tk_first-format").json
    assert ([hit["path"] for hit in answer["data"]], answer["meta"]["copies"][0]["machine"]) == (["exports"], "nas")
    assert taikit("recall", "5432").out == "doc:etc/exports#chunk0\t1\tdb:5432\n"
    assert [line.split("\t")[1] for line in taikit("principals", "list").lines] == ["operator", "ci"]
    assert [each["operation"] for each in taikit("activity", "--json").json["data"]] == ["docs.upload", "keys.create"]


def test_docs_are_indexed_again_after_an_upgrade_even_if_only_their_stored_text_is_left(kit, db, ingest):
    root = ingest({f"{number}.conf": "allow 10.0.0.0/24 port 5432 password=hunter2" for number in range(300)})
    root.rename(root.with_name("gone"))
    with db.transaction():
        db.run("DELETE FROM doc_text_index")
        db.run("UPDATE doc_texts SET secrets = '{}'")
        TextIndex("doc_text_index").add(db, {at: "10.0.0.0/24 5432" for (at,) in db.rows("SELECT id FROM docs")})
        db.run("PRAGMA user_version = 9" if db.kind == "sqlite" else "UPDATE taikit_version SET version = 9")
    answers = [taikit("impact", subject) for subject in ("10.0.0.7", "5432")]
    assert [(len(ran.lines), "hunter2" in ran.out) for ran in answers] == [(300, False)] * 2
    assert index.inconsistent(db) == set()


@pytest.mark.databases("sqlite")
def test_a_threads_connection_is_closed_when_the_thread_ends(kit, db):
    drivers = []
    thread = threading.Thread(target=lambda: drivers.append(kit.store.database()._connection))
    thread.start()
    thread.join()
    with pytest.raises(sqlite3.ProgrammingError, match="closed"):
        drivers[0].execute("SELECT 1")
