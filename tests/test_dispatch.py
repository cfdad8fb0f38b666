import contextlib
import http.client
from collections import defaultdict

import pytest

from taikit import TaikitError
from taikit.table import table

OPERATIONS = [table().load(name) for name in table().entries]
ANY_KEY = {"get", "status", "whoami", "grants.list", "grants.revoke"}
ANY_KEY |= {f"approvals.{verb}" for verb in ("list", "show", "decide", "revoke")}
ANY_KEY |= {f"mcp.{verb}" for verb in ("post", "listen", "end", "post-to-server", "listen-to-server", "end-on-server")}
ANY_KEY |= {"mcp.clients.list", "mcp.clients.revoke"}
ANY_KEY |= {f"interactions.{verb}" for verb in ("list", "show", "answer", "react", "cancel")}
ANY_KEY |= {"studio", "expressions.eval", "apps.approve-in-client", "inbox", "notifications.list"}
VIEWER = ANY_KEY | {"mcp.servers.list", "activity", "docs.get", "docs.list", "docs.roots", "impact", "impact.many"}
VIEWER |= {"activity-counts", "brief", "recall", "facts.history", "sessions.timeline"}
VIEWER |= {f"{noun}.{verb}" for noun in ("facts", "sessions", "vision") for verb in ("get", "list")}
VIEWER |= {f"tools.{verb}" for verb in ("list", "search", "show", "call", "impact")} | {"guard.explain", "guard.status"}
VIEWER |= {"connections.catalog", "connections.list", "connections.show"}
VIEWER |= {f"{noun}.{verb}" for noun in ("automations", "runs", "resources") for verb in ("list", "show")}
VIEWER |= {"hooks.list", "resources.get"}
VIEWER |= {
    "threads.list",
    "threads.show",
    "threads.stream",
    "files.list",
    "files.read",
    "files.download",
    "text.status",
}
VIEWER |= {f"apps.{verb}" for verb in ("list", "show", "open", "call", "bundle", "history", "ship-diff", "export")}
VIEWER |= {f"apps.{verb}" for verb in ("shares", "place", "unplace", "placements", "review-queue", "baselines.list")}
VIEWER |= {"slots.report", "slots.list"}
EDITOR = VIEWER | {"docs.upload", "docs.stamps", "docs.forget", "docs.prune"}
EDITOR |= {"facts.add", "facts.restore", "sessions.add", "vision.set"}
EDITOR |= {f"{noun}.{verb}" for noun in ("facts", "sessions", "vision") for verb in ("edit", "delete")}
EDITOR |= {f"connections.{verb}" for verb in ("initiate", "reconnect", "sub-services", "delete")}
EDITOR |= {f"automations.{verb}" for verb in ("add", "apply", "edit", "enable", "disable", "delete", "dry-run", "run")}
EDITOR |= {"runs.stop", "runs.rerun", "runs.resume", "hooks.add", "hooks.remove", "emit", "topics.receive"}
EDITOR |= {f"triggers.{verb}" for verb in ("create", "list", "revoke")}
EDITOR |= {"ask", "notify", "resources.set", "resources.delete"}
EDITOR |= {f"threads.{verb}" for verb in ("send", "warm", "heartbeat", "steer", "stop", "delete")}
EDITOR |= {"files.upload", "files.delete", "text.link", "text.link-page", "text.unlink", "automations.draft"}
EDITOR |= {f"apps.{verb}" for verb in ("create", "save", "edit", "fork", "delete", "restore", "share", "unshare")}
EDITOR |= {f"apps.{verb}" for verb in ("seed", "reseed", "props", "import")}
PUBLIC = {"slots.script", "login.follow", "health", "llms", "openapi", "doctor.base-url", "doctor.machines"}
PUBLIC |= {"setup", "keys.claim", "login", "login.page", "logout", "jwks", "connections.callback"}
PUBLIC |= {"login.begin", "login.return", "login.finish"}
PUBLIC |= {f"doctor.{mode}{part}" for mode in ("present", "act-as") for part in ("", "-echo")}
PUBLIC |= {f"mcp.{document}{form}" for document in ("resource", "issuer", "card") for form in ("", "-at-root")}
PUBLIC |= {f"mcp.{name}" for name in ("card-as-file", "connect", "register", "token", "revoke")}
# Each of these asks for a sign-in itself, which tests/mcp holds it to.
PUBLIC |= {"mcp.authorize", "mcp.consent", "mcp.federate", "mcp.vouch", "approvals.page", "approvals.submit"}
# It reads its input before its bearer, which tests/texting holds it to.
PUBLIC |= {"text.inbound"}
# These are opened by a secret in the address, or by a signature.
PUBLIC |= {"triggers.receive", "interactions.callback", "interactions.callback-page", "interactions.media"}
SIGNED = {"webhooks.receive"}
THROUGH = {"emit": "topics.receive", "text.link": "text.link-page"}
LOCAL_ONLY = {"docs.ingest", "impact.scan", "doctor.fix", "config.set", "config.unset", "db.migrate", "db.copy"}
LOCAL_ONLY |= {"backup", "restore", "export", "import", "tools.add", "text.secrets"}


def statuses(server, key):
    """Of each operation, by name."""
    found = {}
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", server.port, timeout=60)) as connection:
        for each in OPERATIONS:
            body, path = b"{}" if each.route.has_body else None, each.route.path(defaultdict(lambda: "none"))
            media_type = "application/octet-stream" if each.protocol == "raw" else "application/json"
            headers = {"Content-Type": media_type, "x-taikit-upload": "1"} | ({"x-api-key": key} if key else {})
            connection.request(each.route.method, path, body, headers)
            reply = connection.getresponse()
            found[each.name], _ = reply.status, reply.read()
    return found


def audit(db):
    return db.rows("SELECT door, operation, outcome FROM audit ORDER BY id")


@pytest.mark.parametrize(
    ("role", "allowed"),
    [(None, set()), ("viewer", VIEWER), ("editor", EDITOR), ("admin", set(table().entries) - LOCAL_ONLY)],
)
def test_a_role_reaches_exactly_its_operations(serve, new_key, role, allowed):
    """A new operation fails this until it is listed above, so none ships open by accident."""
    server = serve("--dev")
    key = role and new_key(role=role)
    # With no key, that page is one on which to sign in.
    refusal, signed = (403, SIGNED) if role else (401, {"text.link-page"})
    assert {name for name, status in statuses(server, key).items() if status != refusal} == allowed | PUBLIC | signed


def test_a_role_with_one_permission_reaches_only_what_needs_that(kit, server, new_key):
    for permission in sorted({each.needs for each in OPERATIONS} - {None, "credential"}):
        role = kit.call("roles.create", name=permission.replace(":", "-"), permissions=[permission])["data"]["name"]
        reached = {name for name, status in statuses(server, new_key(role=role)).items() if status != 403}
        needing = {each.name for each in OPERATIONS if each.needs == permission} - LOCAL_ONLY
        assert reached - PUBLIC - SIGNED - ANY_KEY == needing | {THROUGH[at] for at in needing & set(THROUGH)}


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


@pytest.mark.parametrize(
    ("name", "data", "stored"),
    [
        ("keys.create", {"name": "ci"}, "keys"),
        ("roles.create", {"name": "ci"}, "versions"),
        ("docs.upload", {"machine": "nas", "path": "/etc"}, "roots"),
        ("docs.ingest", {"paths": ["."]}, "roots"),
        ("config.reload", {}, "reloads WHERE generation > 0"),
    ],
)
def test_a_change_whose_audit_row_fails_is_undone(kit, db, name, data, stored, write, monkeypatch):
    monkeypatch.chdir(write({"a": "x"}))
    db.run("ALTER TABLE audit RENAME outcome TO broken")
    with pytest.raises(TaikitError):
        kit.send(name, data)
    assert db.value(f"SELECT count(*) FROM {stored}") == 0


def test_an_unexpected_error_shows_only_an_id_that_the_log_explains(db, server, admin):
    db.run("DROP VIEW laned_docs")
    reply = server.get("/api/docs", admin)
    assert (reply.status, set(reply.json), reply.json["code"]) == (500, {"error", "code", "error_id"}, "internal")
    assert b"laned_docs" not in reply.body
    assert "laned_docs" in server.log.partition(reply.json["error_id"])[2]
