import sqlite3

import pytest

from taikit import TaikitError
from taikit.store import gate
from taikit.table import table

OPERATIONS = [table().load(name) for name in table().entries]
VIEWER = {"docs.get", "docs.list", "docs.roots", "impact", "impact.many"}
EDITOR = VIEWER | {"docs.upload", "docs.stamps", "docs.forget", "docs.prune"}
PUBLIC = {"health", "llms", "openapi"}
LOCAL_ONLY = {"docs.ingest", "impact.scan", "doctor.fix"}


def status_of(server, operation, key):
    body = {} if operation.route.has_body else None
    return server.request(operation.route.method, operation.route.path({"id": "none"}), body, key).status


def audit(db):
    return db.rows("SELECT door, operation, outcome FROM audit ORDER BY id")


@pytest.mark.parametrize(
    ("role", "allowed"),
    [(None, set()), ("viewer", VIEWER), ("editor", EDITOR), ("admin", set(table().entries) - LOCAL_ONLY)],
)
def test_a_role_reaches_exactly_its_operations(server, new_key, role, allowed):
    key = role and new_key(role=role)
    refusal = 403 if role else 401
    assert {each.name for each in OPERATIONS if status_of(server, each, key) != refusal} == allowed | PUBLIC


def test_mutations_and_refusals_are_audited_and_reads_are_not(kit, db, server, new_key):
    viewer = new_key()
    server.post("/api/impact", {"subject": "hunter2"}, viewer)
    server.post("/api/auth/api-keys", {"name": "hunter2"}, viewer)
    server.get("/api/docs", "hunter2")
    server.request("DELETE", "/api/auth/api-keys/hunter2", key=server.operator_key)
    assert audit(db) == [
        ("python", "keys.create", "ok"),
        ("http", "keys.create", "forbidden"),
        ("http", "docs.list", "unauthorized"),
        ("http", "keys.revoke", "not-found"),
    ]
    [key] = kit.call("keys.list")["data"]
    assert db.rows("SELECT principal_id, key_id, target FROM audit WHERE id <= 2") == [
        ("prn_operator", None, key["id"]),
        (key["principal"]["id"], key["id"], None),
    ]
    assert "hunter2" not in repr(db.rows("SELECT * FROM audit"))


def test_strangers_cannot_fill_the_audit_trail(db, server):
    for _ in range(100):
        server.get("/api/docs")
    [(rows, seconds)] = db.rows("SELECT count(*), max(at) - min(at) FROM audit")
    assert 1 <= rows <= seconds + 1


def test_a_change_whose_audit_row_fails_is_undone(kit, db):
    db.run("CREATE TRIGGER full BEFORE INSERT ON audit BEGIN SELECT RAISE(ABORT, 'no'); END")
    with pytest.raises(TaikitError):
        kit.call("keys.create", name="ci")
    assert db.value("SELECT count(*) FROM keys") == db.value("SELECT count(*) FROM tokens") == 0


def test_a_reload_holds_mutations_back_and_lets_reads_through(db, server):
    with gate.shut(db, lease=60):
        for operation in OPERATIONS:
            assert operation.mutates or status_of(server, operation, server.operator_key) != 503
        reply = server.post("/api/auth/api-keys", {"name": "ci"}, server.operator_key)
        assert (reply.status, reply.json["reloading"], reply.headers["Retry-After"]) == (503, True, "1")
        assert server.post("/api/docs/prune", {}, server.operator_key).status == 503
        assert server.post("/api/impact", {"subject": "x"}, server.operator_key).status == 200
    assert server.post("/api/auth/api-keys", {"name": "ci"}, server.operator_key).status == 201


def test_a_gate_opens_by_itself_when_its_lease_ends(kit, db):
    with gate.shut(db, lease=0):
        assert kit.call("keys.create", name="ci")["data"]["name"] == "ci"


def test_an_unexpected_error_shows_only_an_id_that_the_log_explains(home, server, admin):
    with sqlite3.connect(home / "taikit.db") as db:
        db.execute("DROP VIEW laned_docs")
    reply = server.get("/api/docs", admin)
    assert (reply.status, set(reply.json), reply.json["code"]) == (500, {"error", "code", "error_id"}, "internal")
    assert b"laned_docs" not in reply.body
    assert "no such table: laned_docs" in server.log.partition(reply.json["error_id"])[2]
