import pytest

import taikit as library
from support.processes import taikit
from taikit.store import copying
from taikit.store.tables import TABLES


def contents(kit):
    db = kit.store.database()
    kept = [table for table in TABLES if not table.transient and table.name not in ("audit", "roots")]
    return {table.name: list(copying.batches_of(db, table)) for table in kept}


@pytest.fixture
def filled(kit, ingest, new_key):
    ingest({"a.conf": "port 5432", "ufw.conf": "allow 5000:6000/tcp", "gone": "x", ".env": "PASSWORD=x"})
    kit.call("docs.upload", machine="nas", path="/etc", files=[{"path": "exports", "text": "db:5432"}])
    kit.call("docs.upload", machine="nas", path="/last", files=[{"path": "a", "text": "x"}])
    kit.call("docs.forget", id="last")
    kit.call("roles.create", name="ops", permissions=["docs:read"])
    kit.call("roles.grants", name="ops", add=["docs:write"])
    kit.call("facts.add", fact="A fact"), kit.call("sessions.add", summary="A session")
    kit.call("tick")
    return new_key(role="ops", rateLimit="99/m")


@pytest.mark.parametrize("kind", ["sqlite", "postgresql"])
def test_a_home_moves_across_whole(kit, db, filled, kind, new_database, monkeypatch, serve, write):
    url, before, answer = new_database(kind), contents(kit), kit.call("impact", subject="5432")["data"]
    events, last_doc = kit.call("activity")["data"], db.last_serial("docs", "id")
    assert taikit("db", "copy", "--to", url).status == 0
    monkeypatch.setenv("TAIKIT_DATABASE_URL", url)
    with library.open() as moved:
        assert moved.call("db.status")["data"]["kind"] == kind
        assert (contents(moved), moved.call("activity")["data"]) == (before, events)
        assert moved.call("impact", subject="5432")["data"] == answer
        assert len(answer) == 3
        # Its roots are still read from the disk, and the id of a forgotten doc is not handed out again.
        write({"new.conf": "6379"})
        assert moved.call("impact", subject="6379")["data"][0]["typedId"] == f"doc:{last_doc + 1}"
        assert moved.call("doctor")["data"]["status"] != "fail"
    assert serve().get("/api/docs", filled).status == 200


def test_it_never_overwrites_a_home(kit, filled, new_database, database):
    url = new_database(database)
    taikit("keys", "create", "theirs", TAIKIT_DATABASE_URL=url)
    ran = taikit("db", "copy", "--to", url)
    assert (ran.status, "already holds a home" in ran.err) == (3, True)
    assert taikit("keys", "list", TAIKIT_DATABASE_URL=url).out.split("\t")[1] == "theirs"


def test_a_copy_that_fails_leaves_the_target_unused(kit, db, filled, new_database, database):
    url = new_database(database)
    db.run("ALTER TABLE doc_texts RENAME secrets TO broken")
    with pytest.raises(library.TaikitError):
        kit.call("db.copy", to=url)
    db.run("ALTER TABLE doc_texts RENAME broken TO secrets")
    assert kit.call("db.copy", to=url)["data"]["rows"]["keys"] == 1


def test_a_running_server_has_to_be_stopped_or_accepted(server, new_database):
    ran = taikit("db", "copy", "--to", new_database("sqlite"))
    assert (ran.status, server.url in ran.err) == (3, True)
    assert taikit("db", "copy", "--live", "--to", new_database("sqlite")).status == 0
    server.stop()
    assert taikit("db", "copy", "--to", new_database("sqlite")).status == 0


@pytest.mark.unmigrated
def test_status_creates_nothing_and_migrate_does(kit):
    assert [kit.call("db.status")["data"]["format"] for _ in range(2)] == [0, 0]
    migrated = taikit("db", "migrate", "--json").json["data"]
    assert (migrated["format"], migrated["bytes"] > 0) == (migrated["latestFormat"], True)
