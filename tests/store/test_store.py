import contextlib
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from support.processes import taikit


def test_a_new_home_is_its_owners_alone(db, home):
    assert stat.S_IMODE(home.stat().st_mode) == 0o700
    assert {stat.S_IMODE(file.stat().st_mode) for file in home.iterdir()} == {0o600}
    assert db.value("PRAGMA journal_mode") == "wal"


def test_processes_that_start_together_migrate_once(kit):
    with ThreadPoolExecutor(8) as threads:
        runs = list(threads.map(lambda n: taikit("keys", "create", f"k{n}"), range(8)))
    assert [ran.status for ran in runs] == [0] * 8
    assert kit.call("keys.list")["meta"]["available"] == 8


def test_a_newer_database_is_refused_untouched(home):
    home.mkdir()
    with contextlib.closing(sqlite3.connect(home / "taikit.db")) as db:
        db.execute("PRAGMA user_version = 999")
    before = (home / "taikit.db").read_bytes()
    ran = taikit("keys", "create", "ci")
    assert (ran.status, "upgrade taikit" in ran.err) == (3, True)
    assert {file.name: file.read_bytes() for file in home.iterdir()} == {"taikit.db": before}


def test_a_damaged_database_is_never_an_answer(write):
    write({"taikit.db": b"not a database" * 100}, "home")
    ran = taikit("impact", "5432")
    assert (ran.status, "taikit doctor" in ran.err) == (3, True)


def test_a_home_that_cannot_be_made_is_a_clear_error(write):
    ran = taikit("keys", "list", TAIKIT_HOME=str(write({"file": ""}) / "file/home"))
    assert (ran.status, "check TAIKIT_HOME" in ran.err) == (3, True)


def test_keys_are_committed_durably_and_the_index_need_not_be(kit, db, ingest, write, places):
    full, normal = 2, 1
    kit.call("keys.create", name="ci")
    assert db.value("PRAGMA synchronous") == full
    ingest({"a": "x"})
    write({"b": "5432"})
    assert places("5432") == ["b:1"]
    assert db.value("PRAGMA synchronous") == normal
    kit.call("keys.revoke", id="ci")
    assert db.value("PRAGMA synchronous") == full


def test_a_failed_transaction_leaves_nothing(db):
    def fail_halfway():
        with db.transaction():
            db.run("INSERT INTO gates VALUES ('a', 1)")
            raise KeyError

    with pytest.raises(KeyError):
        fail_halfway()
    assert db.rows("SELECT * FROM gates") == []
