"""Every operation, once at least, and a way to call one through each door. `make bench` times the same."""

import json
import os
import re
import secrets
import subprocess
import tempfile
from pathlib import Path
from urllib.parse import quote, urlencode

import taikit as library
from support.processes import REPOSITORY, TAIKIT, taikit, wait_until
from taikit import schemas
from taikit.access import setup
from taikit.mcp.oauth import clients
from taikit.table import table
from taikit.threads import stored as threads

BUNDLE = json.loads(schemas.read(schemas.BUNDLE))
FILES = {"a b/café.conf": "port 5432\n", ".env": "PORT=5432\nPASSWORD=x\n", "cron": "-p5432\n"}
PACK_INDEX = str(REPOSITORY / "examples/packs/index.json")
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
        ("keys.link", {"name": "on-call", "provider": "gitea", "subject": "42"}),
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
        ("activity-counts", {"operation": "roles.rollback", "since": "1y"}),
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
