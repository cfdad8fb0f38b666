"""A database that is damaged, replaced or removed."""

import contextlib
import random
import sqlite3

import pytest

import taikit as library
from support.processes import taikit, wait_until

pytestmark = pytest.mark.databases("sqlite")

PAGE = 16_384
READS = {"facts.list": {}, "keys.list": {}, "activity": {}, "impact": {"subject": "5432"}, "recall": {"query": "port"}}


@pytest.fixture
def saved(home, write, tmp_path):
    """A home that no process has open, and its backup. Gives an admin's key."""
    with library.open(home) as kit:
        kit.call("docs.ingest", paths=[write({"a": "port 5432"})])
        kit.call("facts.add", fact="Port 5432 is Postgres")
        key = kit.call("keys.create", name="admin", role="admin")["data"]["key"]
        kit.call("backup", path=tmp_path / "backup.db")
    return key


def facts(session):
    return {each["fact"] for each in session.call("facts.list")["data"]}


def test_whichever_page_is_damaged_an_answer_is_right_or_refused(home, saved):
    file, refused = home / "taikit.db", set()
    sound = file.read_bytes()
    with contextlib.closing(sqlite3.connect(file)) as db:
        used = "tbl_name IN ('facts', 'keys', 'audit', 'docs', 'doc_texts', 'mentions') OR name LIKE '%index_data'"
        pages = [1, *(row[0] for row in db.execute(f"SELECT rootpage FROM sqlite_master WHERE rootpage AND ({used})"))]

    def answers():
        with library.open(home) as kit:
            for name, data in READS.items():
                try:
                    yield name, len(kit.send(name, data)["data"])
                except library.TaikitError as error:
                    refused.add(error.message)

    right = set(answers())
    for page in pages:
        file.write_bytes(sound[: (page - 1) * PAGE] + random.Random(page).randbytes(PAGE) + sound[page * PAGE :])
        assert set(answers()) <= right, page
    assert refused == {"the database is damaged: run `taikit doctor`"}


@pytest.mark.parametrize(
    "damage",
    [lambda data: data[: len(data) // 2], lambda data: data.replace(b"5432 is Postgres", b"5432 is \xffostgres")],
    ids=["cut short", "garbled text"],
)
def test_doctor_names_the_way_back_and_it_works(home, saved, tmp_path, damage):
    (home / "taikit.db").write_bytes(damage((home / "taikit.db").read_bytes()))
    ran = taikit("facts", "list")
    assert (ran.status, "taikit doctor" in ran.err) == (3, True)
    assert "taikit restore BACKUP --force" in taikit("doctor").out
    assert taikit("restore", tmp_path / "backup.db", "--force").status == 0
    assert "Port 5432 is Postgres" in taikit("facts", "list").out


def test_a_running_server_follows_the_restore_of_its_damaged_database(home, saved, serve, tmp_path):
    with contextlib.closing(sqlite3.connect(home / "taikit.db")) as db:
        [(page,)] = db.execute("SELECT rootpage FROM sqlite_master WHERE name = 'facts'")
    with (home / "taikit.db").open("r+b") as file:
        file.seek((page - 1) * PAGE)
        file.write(b"\xff" * PAGE)
    server = serve("--workers", "1", TAIKIT_THREADS="1")
    for reply in (server.get("/api/facts", saved), server.post("/api/facts", {"fact": "Refused"}, saved)):
        assert (reply.status, "taikit doctor" in reply.json["error"]) == (503, True)
    assert taikit("restore", tmp_path / "backup.db", "--force").status == 0
    # The old file could still take these, since its damage is in another table.
    for _ in range(4):
        wait_until(lambda: server.post("/api/sessions", {"summary": "Saved after"}, saved).status == 201)
    server.stop()
    with library.open(home) as kit:
        assert (facts(kit), len(kit.call("sessions.list")["data"])) == ({"Port 5432 is Postgres"}, 4)
    assert ("Traceback" in server.log, taikit("doctor").status) == (False, 0)


def test_nothing_is_acknowledged_into_a_database_that_was_removed(home, saved, serve, tmp_path):
    server = serve()
    assert server.get("/api/facts", saved).status == 200
    (home / "taikit.db").unlink()
    assert server.post("/api/facts", {"fact": "Refused"}, saved).status == 503
    wait_until(lambda: "taikit restore" in server.get("/health").json.get("error", ""))
    assert taikit("restore", tmp_path / "backup.db", "--force").status == 0
    assert facts(library.connect(server.url, saved)) == {"Port 5432 is Postgres"}
