"""Each operation in the table answers alike through Python, the CLI, HTTP, and both clients of a server."""

import json
import os
import re
import secrets
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import jsonschema
import pytest

import taikit as library
from support.apps import saying
from support.processes import REPOSITORY, TAIKIT, taikit, wait_until
from taikit import schemas
from taikit.access import setup
from taikit.mcp.oauth import clients
from taikit.table import table
from taikit.threads import stored as threads

BUNDLE = json.loads(schemas.read(schemas.BUNDLE))
CLIENT = "https://editor.example/client.json"
REMEMBERED = {"approve": True, "remember": {"reach": "tool"}}
FAILING = {"id": "a", "tool": "brief", "argsExpr": "1"}
ASKING = {"id": "a", "tool": "ask", "args": {"question": "Go on?"}}
TASK = {"steps": [{"id": "a", "tool": "brief", "if": "false"}]}
BUTTON = {"type": "button", "label": {"jq": "$props.a"}, "tool": "vision_list"}


def connection(replies):
    return replies["connections.initiate"]["data"]["id"]


def approval(replies):
    return replies["tools.call"]["data"]["approvalId"]


def thread(replies):
    return replies["threads.list"]["data"][0]["id"]


def given(name, field="id"):
    return lambda replies: replies[name]["data"][field]


def calls(root, box):
    """In order, so that each finds what the earlier ones left. Each operation succeeds at least once."""
    upload = {"machine": "nas", "path": "/etc"}
    return [
        ("health", {}),
        ("llms", {}),
        ("plugins.list", {}),
        ("keys.link", {"name": "ada", "provider": "gitea", "subject": "42"}),
        ("openapi", {}),
        ("docs.ingest", {"paths": [root], "project": "lab"}),
        ("docs.ingest", {"paths": [root + "/nowhere"]}),
        ("docs.upload", upload | {"files": [{"path": "exports", "text": "db:5432"}]}),
        ("docs.stamps", upload),
        ("docs.list", {"limit": 1, "scopes": ["global", "private"]}),
        ("docs.list", {"limit": 0}),
        ("docs.get", {"id": "doc:infra/a b/café.conf#chunk0"}),
        ("docs.get", {"id": "doc:999"}),
        ("docs.roots", {}),
        ("impact", {"subject": "5432", "limit": 2}),
        ("impact", {"subject": "5432", "limit": 5.0}),
        ("impact.many", {"subjects": ["5432", "9999"], "failOn": ["code"]}),
        ("impact.scan", {"subjects": ["5432"], "paths": [root]}),
        ("docs.forget", {"id": "etc"}),
        ("docs.prune", {"dryRun": True}),
        ("keys.create", {"name": "c/i", "lanes": ["ops"], "condition": "true", "expires": "30d"}),
        ("keys.create", {"name": "x", "role": "root"}),
        ("keys.edit", {"id": "c/i", "condition": None, "role": "editor"}),
        ("keys.show", {"id": "c/i"}),
        ("keys.check", {"id": "c/i", "operation": "keys.list"}),
        ("keys.rotate", {"id": "c/i", "overlap": "1h"}),
        ("keys.revoke", {"id": "c/i"}),
        ("keys.rotate", {"id": "c/i"}),
        ("keys.list", {"revoked": True}),
        ("setup", {"token": lambda replies: replies["setup token"]}),
        ("setup", {"token": "again"}),
        ("roles.create", {"name": "ops", "permissions": ["docs:read"], "tools": ["docker_*"]}),
        ("roles.edit", {"name": "ops", "lanes": ["ops"], "condition": "true"}),
        ("roles.grants", {"name": "ops", "add": ["docs:write"]}),
        ("roles.rollback", {"name": "ops", "version": 1}),
        ("roles.history", {"name": "ops"}),
        ("roles.show", {"name": "ops"}),
        ("roles.list", {}),
        ("principals.create", {"name": "on call", "role": "ops"}),
        ("principals.edit", {"id": "on call", "role": None, "disabled": False}),
        ("keys.invite", {"name": "on call"}),
        ("keys.claim", {"token": lambda replies: replies["keys.invite"]["data"]["url"]}),
        ("principals.disable", {"id": "on call"}),
        ("principals.enable", {"id": "on call"}),
        ("principals.sign-out", {"id": "on call"}),
        ("principals.show", {"id": "on call"}),
        ("members.actions", {}),
        ("members.invoke", {"action": "disable", "input": {"id": "on call"}}),
        ("members.invoke", {"action": "disable", "input": {"name": "on call"}}),
        ("tokens.create", {"subject": "user-42"}),
        ("principals.list", {"kind": "human"}),
        ("principals.delete", {"id": "on call", "force": True}),
        ("roles.delete", {"name": "ops"}),
        ("facts.add", {"fact": "Port 5432 is Postgres", "topicKey": "port", "importance": 0.7}),
        ("facts.edit", {"id": "fact:1", "pinned": False, "detail": "Since May", "category": None}),
        ("facts.restore", {"id": 1, "version": 1}),
        ("facts.history", {"id": "1"}),
        ("facts.get", {"id": 1}),
        ("facts.get", {"id": "seven"}),
        ("facts.list", {"status": "all"}),
        ("sessions.add", {"summary": "Moved the port", "tags": ["a b"]}),
        ("sessions.edit", {"id": 1, "agent": "me"}),
        ("sessions.get", {"id": 1}),
        ("sessions.timeline", {"id": 1, "before": 0}),
        ("sessions.list", {"tags": ["a b"]}),
        ("vision.set", {"text": "One port", "scope": "project:a/b"}),
        ("vision.edit", {"id": "project:a/b", "text": "Two ports"}),
        ("vision.get", {"id": 1}),
        ("vision.list", {}),
        ("get", {"typedId": "doc:infra/a b/café.conf#chunk0"}),
        ("get", {"typedId": "fact:1"}),
        ("recall", {"query": "port", "limit": 3, "lexicalOnly": True}),
        ("brief", {"project": "a/b", "machine": "nas", "query": "port", "format": "markdown"}),
        ("facts.delete", {"id": 1}),
        ("sessions.delete", {"id": 1}),
        ("vision.delete", {"id": "global"}),
        ("tools.import", {"source": f"{box}/openapi.json", "name": "box"}),
        ("tools.add", {"name": "say", "command": ["echo", "{text}"], "cwd": root}),
        ("tools.edit", {"name": "say", "filter": ".stdout", "confirmEach": False}),
        ("tools.show", {"name": "say"}),
        ("tools.list", {"source": "box"}),
        ("tools.search", {"query": "container"}),
        ("tools.sources", {}),
        ("tools.reload", {"dryRun": True}),
        ("connections.configure", {"toolkit": "box", "auth": "basic", "subServices": [{"name": "a"}]}),
        ("connections.catalog", {}),
        ("connections.initiate", {"toolkit": "box", "apiKey": "user:password"}),
        ("connections.reconnect", {"id": connection, "apiKey": "user:another"}),
        ("connections.sub-services", {"id": connection, "subServices": []}),
        ("connections.show", {"id": connection}),
        ("connections.list", {}),
        ("connections.delete", {"id": connection}),
        ("tools.call", {"name": "say", "args": {"text": "hello"}, "yes": True}),
        ("tools.call", {"name": "say", "args": {"text": 1}}),
        ("guard.explain", {"name": "box_remove", "args": {"name": "5432"}}),
        ("tools.call", {"name": "box_remove", "args": {"name": "5432"}}),
        ("approvals.list", {}),
        ("approvals.show", {"id": approval}),
        ("approvals.decide", {"ids": lambda replies: [approval(replies)], "decision": {"approve": False}}),
        ("approvals.revoke", {"id": approval}),
        ("tools.call", {"name": "box_restart", "args": {"name": "a"}}),
        ("approvals.decide", {"ids": lambda replies: [approval(replies)], "decision": REMEMBERED}),
        ("tools.impact", {"tools": ["box_restart"]}),
        ("grants.list", {}),
        ("grants.revoke", {"id": lambda replies: replies["grants.list"]["data"][0]["id"]}),
        ("rules.add", {"action": "ask", "risks": ["read"], "condition": ".name"}),
        ("rules.list", {}),
        ("rules.remove", {"id": lambda replies: replies["rules.add"]["data"]["id"]}),
        ("guard.freeze", {"reason": "a test"}),
        ("guard.status", {}),
        ("guard.unfreeze", {}),
        ("mcp.servers.add", {"slug": "box", "tools": ["box_*"]}),
        ("mcp.servers.list", {}),
        ("mcp.servers.remove", {"slug": "box"}),
        ("mcp.clients.list", {}),
        ("mcp.clients.revoke", {"id": CLIENT}),
        ("tools.remove", {"name": "say"}),
        ("resources.set", {"id": "hello", "text": "Hello, {{ name }}"}),
        ("resources.get", {"id": "hello", "kwargs": {"name": "world"}}),
        ("resources.get", {"id": "hello"}),
        ("resources.show", {"id": "hello"}),
        ("resources.list", {}),
        ("notify", {"message": {"id": "hello", "kwargs": {"name": 1}}}),
        ("resources.delete", {"id": "hello"}),
        ("channels.add", {"name": "chat", "kind": "slack", "address": box}),
        ("channels.list", {}),
        ("channels.remove", {"name": "chat"}),
        ("ask", {"question": "How many?", "schema": {"type": "object"}}),
        ("inbox", {}),
        ("interactions.list", {}),
        ("interactions.react", {"id": given("ask"), "values": {"n": 1}}),
        ("interactions.answer", {"id": given("ask"), "answer": {"n": 1}}),
        ("interactions.cancel", {"id": given("ask")}),
        ("ask", {"question": "Which?", "options": ["a"], "default": "a"}),
        ("interactions.cancel", {"id": given("ask")}),
        ("interactions.show", {"id": given("ask")}),
        ("notifications.list", {"kind": "question"}),
        ("automations.add", {"name": "a/b", "when": {"cron": "@yearly"}, "task": {"steps": [FAILING]}}),
        ("automations.dry-run", {"id": "a/b"}),
        ("automations.run", {"id": "a/b", "event": [1]}),
        ("runs.show", {"id": given("automations.run", "runId")}),
        ("runs.resume", {"id": given("automations.run", "runId")}),
        ("automations.edit", {"id": "a/b", "task": {"steps": [ASKING]}, "timezone": None}),
        ("runs.rerun", {"id": given("automations.run", "runId")}),
        ("runs.stop", {"id": given("runs.rerun", "runId")}),
        ("runs.list", {"automationId": "a/b"}),
        ("automations.disable", {"id": "a/b"}),
        ("automations.enable", {"id": "a/b"}),
        ("automations.show", {"id": "a/b"}),
        ("automations.apply", {"folder": "x", "automations": [{"name": "c", "when": {"topic": "c"}, "task": TASK}]}),
        ("automations.list", {}),
        ("automations.delete", {"id": "a/b"}),
        ("automations.draft", {"name": "d", "when": {"every": "1d"}, "task": {"goal": "Tidy up"}}),
        ("threads.list", {}),
        ("threads.heartbeat", {"id": thread}),
        ("threads.steer", {"id": thread, "text": "Gently"}),
        ("threads.stop", {"id": thread}),
        ("threads.mode", {"id": thread, "mode": "manual"}),
        ("threads.reply", {"id": thread, "text": "Hello"}),
        ("threads.show", {"id": thread}),
        ("threads.delete", {"id": thread}),
        ("files.list", {}),
        ("files.read", {"id": "a b.txt", "offset": 1}),
        ("files.download", {"id": "a b.txt"}),
        ("files.delete", {"id": "a b.txt"}),
        ("text.link", {}),
        ("text.status", {}),
        ("text.secrets", {}),
        ("text.unlink", {}),
        ("hooks.add", {"topic": "c", "tool": "notify"}),
        ("hooks.list", {}),
        ("hooks.remove", {"id": "c-notify"}),
        ("emit", {"topic": "c", "event": None, "id": "1"}),
        ("triggers.create", {"topic": "c"}),
        ("triggers.list", {}),
        ("triggers.revoke", {"id": given("triggers.create")}),
        ("expressions.eval", {"expression": ". + $n", "input": 1, "variables": {"n": 2}}),
        ("apps.baselines.set", {"component": "card", "view": BUTTON, "props": {"a": 1}, "review": True}),
        ("apps.baselines.list", {}),
        ("apps.seed", {"component": "card", "slot": "a/b"}),
        ("apps.props", {"id": "card", "props": {"a": 2}}),
        ("apps.reseed", {"id": "card"}),
        ("apps.review-queue", {}),
        ("apps.ship-diff", {"id": "card"}),
        ("apps.reject-review", {"id": "card", "note": "No"}),
        ("apps.approve-review", {"id": "card", "versionHash": given("apps.ship-diff", "versionHash")}),
        ("apps.baselines.delete", {"component": "card", "force": True}),
        ("apps.create", {"name": "a/b", "view": {"type": "text"}}),
        ("apps.create", {"name": "a/b", "view": {"type": "text", "text": 1}}),
        ("apps.save", {"id": "a/b", "name": "a/b", "view": BUTTON}),
        ("apps.open", {"id": "a/b", "pending": True}),
        ("apps.bundle", {"id": "a/b", "hash": given("apps.open", "bundle")}),
        ("apps.call", {"id": "a/b", "ref": "vision_list"}),
        ("apps.export", {"id": "a/b"}),
        ("apps.fork", {"id": "a/b"}),
        ("apps.share", {"id": "a/b", "principal": "role:viewer", "level": "editor"}),
        ("apps.shares", {"id": "a/b"}),
        ("apps.unshare", {"id": "a/b", "principal": "role:viewer"}),
        ("apps.place", {"id": "a/b", "slot": "a/b"}),
        ("apps.placements", {"slots": "a/b,c"}),
        ("apps.unplace", {"id": "a/b", "slot": "a/b"}),
        ("apps.restore", {"id": "a/b", "version": 1}),
        ("apps.edit", {"id": "a/b", "instruction": "Say more"}),
        ("apps.history", {"id": "Boxes"}),
        ("apps.show", {"id": "Boxes"}),
        ("apps.list", {}),
        ("apps.delete", {"id": "Boxes"}),
        ("slots.report", {"slots": [{"id": "a", "label": "A"}]}),
        ("slots.list", {}),
        ("packs.search", {"query": "digest"}),
        ("packs.preview", {"pack": "daily-digest"}),
        ("packs.install", {"pack": "daily-digest"}),
        ("packs.update", {"pack": "daily-digest", "settings": {"schedule": "@daily"}}),
        ("packs.list", {}),
        ("packs.uninstall", {"name": "daily-digest"}),
        ("studio", {}),
        ("whoami", {}),
        ("status", {}),
        ("metrics", {}),
        ("activity", {"operation": "roles.rollback"}),
        ("config.set", {"name": "audit_retention", "value": "1y"}),
        ("config.check", {}),
        ("config.reload", {}),
        ("config.get", {"name": "audit_retention"}),
        ("config.show", {"limit": 1, "cursor": "2"}),
        ("config.unset", {"name": "audit_retention"}),
        ("tick", {}),
        ("jobs.list", {"state": "failed"}),
        ("embed", {}),
        ("backup", {"path": f"{root}.db", "force": True}),
        ("restore", {"path": f"{root}.db", "force": True}),
        ("export", {"path": f"{root}.jsonl", "force": True}),
        ("import", {"path": f"{root}.jsonl"}),
        ("db.status", {}),
        ("db.migrate", {}),
        ("db.copy", {"to": lambda replies: f"sqlite://{root}-{secrets.token_hex(4)}.db", "live": True}),
        ("doctor", {}),
        ("doctor.fix", {}),
    ]


def through_python(session):
    def call(name, data):
        try:
            return session.send(name, data)
        except library.TaikitError as error:
            return error.envelope()

    return call


def through_cli(**variables):
    def call(name, data):
        data, entry = dict(data), table().entry(name)
        words = ["doctor", "--fix"] if name == "doctor.fix" else name.split(".")
        if name == "automations.apply":
            with tempfile.TemporaryDirectory() as folder:
                Path(folder, "all.json").write_text(json.dumps(data["automations"]))
                return taikit(*words, folder, "--as", data["folder"], "--json", **variables).json
        if "subjects" in data:
            options = [f"--fail-on={kind}" for kind in data.get("failOn", ())]
            subjects = "\n".join(data["subjects"]).encode()
            return taikit(
                "impact", "--stdin", *data.get("paths", ()), *options, "--json", stdin=subjects, **variables
            ).json
        if name == "apps.export":
            return subprocess.check_output([TAIKIT, *words, data["id"]], env=os.environ | variables)
        file = ["--file", "-"] if entry.fields else []
        ran = taikit(*words, *file, "--json", stdin=json.dumps(data).encode(), **variables)
        return ran.out.encode() if entry.reply == "content" else ran.json

    return call


def through_http(server):
    def call(name, data):
        route = BUNDLE["operations"][name]
        rest = {key: value for key, value in data.items() if f"{{{key}}}" not in route["path"]}
        path = re.sub(r"\{(\w+)\}", lambda name: quote(str(data[name[1]]), safe=""), route["path"])
        if route["method"] in ("GET", "DELETE"):
            path, rest = f"{path}?{urlencode(rest, doseq=True)}", None
        reply = server.request(route["method"], path, rest, server.operator_key)
        return reply.body if table().entry(name).reply == "content" else reply.json

    return call


def play(script, call, kit):
    """The reply to each call. A function in an input stands for what it takes from the replies so far."""
    clients.save(kit.store.database(), clients.StoredClient(clients.Metadata(redirect_uris=["editor://a"]), CLIENT))
    threads.create(kit.store.database(), "prn_operator", "Hello"), kit.upload("a b.txt", b"Port 5432\n")
    replies = {"setup token": setup.offer(kit.store.database())}
    for name, data in script:
        replies[name] = call(name, {key: value(replies) if callable(value) else value for key, value in data.items()})
        # A server carries runs on behind its answers.
        wait_until(lambda: not kit.store.database().rows("SELECT 1 FROM runs WHERE status IN ('queued', 'running')"))
        yield replies[name]


def comparable(name, reply):
    """Without what differs by chance or by door: ids, secrets, times, places, and what a server does by itself."""
    if name == "metrics":
        return re.findall(rb"^taikit_(?:keys|docs) .*", reply, re.MULTILINE)
    if name in (
        "db.status",
        "db.migrate",
        "db.copy",
        "tick",
        "text.link",
        "config.reload",
        "embed",
        "backup",
        "restore",
        "export",
        "import",
    ):
        return sorted(reply["data"])
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else json.dumps(reply, sort_keys=True)
    text = re.sub(r"had it \d+s ago", "*", text)
    text = re.sub(r'"(door|ageSeconds|bundle)": [^,]+', "*", text)
    text = re.sub(r'"code": "modes", "fix": null, "message": "[^"]*"', "*", text)
    return re.sub(
        r"(key|app|prn|apr|grt|rul|con|atm|run|ask|ntf|trg|thr|msg|fil|tk.?)_[0-9a-f]+|\d{4}-\d\d-\d\dT[\d:]+Z|127\.0\.0\.1:\d+",
        "*",
        text,
    )


@pytest.fixture
def script(write, embedder, model, carrier, upstream, monkeypatch):
    model.otherwise = [saying("more")]
    monkeypatch.setenv("TAIKIT_PACK_INDEX", str(REPOSITORY / "examples/packs/index.json"))
    root = write({"a b/café.conf": "port 5432\n", ".env": "PORT=5432\nPASSWORD=x\n", "cron": "-p5432\n"})
    return calls(str(root), upstream.url)


@pytest.fixture
def expected(script, tmp_path, database, new_database, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setenv("TAIKIT_DATABASE_URL", new_database(database))
        with library.open(tmp_path / "reference") as kit:
            return list(play(script, through_python(kit), kit))


def test_every_operation_succeeds_in_the_script_and_keeps_its_contract(script, expected):
    succeeded = set()
    for (name, _), reply in zip(script, expected, strict=True):
        failed = isinstance(reply, dict) and "error" in reply
        if not isinstance(reply, bytes):
            schema = {"$ref": "#/$defs/Error"} if failed else BUNDLE["operations"][name]["response"]
            jsonschema.Draft202012Validator(schema | {"$defs": BUNDLE["$defs"]}).validate(reply)
        succeeded |= set() if failed else {name}
    # That one needs a plugin, and tests/plugins has it.
    assert succeeded | {"keys.link"} == {name for name, entry in table().entries.items() if not entry.http_only}


@pytest.mark.parametrize("door", ["http", "connect"])
def test_each_client_of_a_server_answers_as_python_does(door, script, expected, serve, kit):
    compare(door, script, expected, serve, kit)


@pytest.mark.databases("sqlite")
@pytest.mark.parametrize("door", ["cli", "cli --url"])
@pytest.mark.long
def test_the_command_line_answers_as_python_does(door, script, expected, serve, kit):
    """It only carries calls to a session, and those are compared on both databases above."""
    compare(door, script, expected, serve, kit)


def compare(door, script, expected, serve, kit):
    server = serve() if door != "cli" else None
    call = {
        "cli": through_cli,
        "http": lambda: through_http(server),
        "connect": lambda: through_python(library.connect(server.url, server.operator_key)),
        "cli --url": lambda: through_cli(TAIKIT_URL=server.url, TAIKIT_API_KEY=server.operator_key),
    }[door]()

    def call_or_ingest(name, data):
        # That ingest would upload, and leave a root of another kind. tests/docs/test_uploads.py has it.
        return (through_http(server) if door == "cli --url" and name == "docs.ingest" else call)(name, data)

    for (name, data), reference, reply in zip(script, expected, play(script, call_or_ingest, kit), strict=True):
        if door == "cli --url" and name.startswith("doctor"):
            assert reply["data"]["findings"].pop(0)["code"] == "server"
        assert comparable(name, reply) == comparable(name, reference), (name, data)


def test_python_takes_either_spelling_of_a_field_and_raises_typed_errors(kit, write, server, admin):
    root = write({"a": "x"})
    assert kit.call("docs.ingest", paths=[root], dry_run=True) == kit.call("docs.ingest", paths=[root], dryRun=True)
    for session in (kit, library.connect(server.url, admin)):
        with pytest.raises(library.TaikitError) as caught:
            session.call("keys.show", id="nobody")
        assert (type(caught.value).__name__, caught.value.status, caught.value.code) == ("NotFound", 404, "not-found")
