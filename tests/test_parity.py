"""Each operation in the table answers alike through Python, the CLI, HTTP, and both clients of a server."""

import json
import re
from urllib.parse import quote, urlencode

import jsonschema
import pytest

import taikit as library
from support.processes import taikit
from taikit import schemas
from taikit.table import table

BUNDLE = json.loads(schemas.read(schemas.BUNDLE))


def calls(root):
    """In order, so that each finds what the earlier ones left. Each operation succeeds at least once."""
    upload = {"machine": "nas", "path": "/etc"}
    return [
        ("health", {}),
        ("llms", {}),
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
        if "subjects" in data:
            options = [f"--fail-on={kind}" for kind in data.get("failOn", ())]
            subjects = "\n".join(data["subjects"]).encode()
            return taikit(
                "impact", "--stdin", *data.get("paths", ()), *options, "--json", stdin=subjects, **variables
            ).json
        file = ["--file", "-"] if entry.fields else []
        ran = taikit(*words, *file, "--json", stdin=json.dumps(data).encode(), **variables)
        return ran.out.encode() if entry.reply == "content" else ran.json

    return call


def through_http(server):
    def call(name, data):
        route = BUNDLE["operations"][name]
        rest = {key: value for key, value in data.items() if f"{{{key}}}" not in route["path"]}
        path = route["path"].replace("{id}", quote(data.get("id", ""), safe=""))
        if route["method"] in ("GET", "DELETE"):
            path, rest = f"{path}?{urlencode(rest, doseq=True)}", None
        reply = server.request(route["method"], path, rest, server.operator_key)
        return reply.body if table().entry(name).reply == "content" else reply.json

    return call


def comparable(reply):
    """Without what differs by chance: ids, secrets and times."""
    text = reply.decode() if isinstance(reply, bytes) else json.dumps(reply, sort_keys=True)
    return re.sub(r"(key|prn|tk)_[0-9a-f]+|\d{4}-\d\d-\d\dT[\d:]+Z|127\.0\.0\.1:\d+", "*", text)


@pytest.fixture
def script(write):
    return calls(str(write({"a b/café.conf": "port 5432\n", ".env": "PORT=5432\nPASSWORD=x\n", "cron": "-p5432\n"})))


@pytest.fixture
def expected(script, tmp_path):
    with library.open(tmp_path / "reference") as kit:
        return [through_python(kit)(name, data) for name, data in script]


def test_every_operation_succeeds_in_the_script_and_keeps_its_contract(script, expected):
    succeeded = set()
    for (name, _), reply in zip(script, expected, strict=True):
        failed = isinstance(reply, dict) and "error" in reply
        if not isinstance(reply, bytes):
            schema = {"$ref": "#/$defs/Error"} if failed else BUNDLE["operations"][name]["response"]
            jsonschema.validate(reply, schema | {"$defs": BUNDLE["$defs"]})
        succeeded |= set() if failed else {name}
    assert succeeded == set(table().entries)


@pytest.mark.parametrize("door", ["cli", "http", "connect", "cli --url"])
def test_each_door_answers_as_python_does(door, script, expected, serve):
    server = serve() if door != "cli" else None
    call = {
        "cli": through_cli,
        "http": lambda: through_http(server),
        "connect": lambda: through_python(library.connect(server.url, server.operator_key)),
        "cli --url": lambda: through_cli(TAIKIT_URL=server.url, TAIKIT_API_KEY=server.operator_key),
    }[door]()
    for (name, data), reference in zip(script, expected, strict=True):
        # That ingest would upload, and leave a root of another kind. tests/docs/test_uploads.py has it.
        uploads = door == "cli --url" and name == "docs.ingest"
        reply = (through_http(server) if uploads else call)(name, data)
        if door == "cli --url" and name.startswith("doctor"):
            assert reply["data"]["findings"].pop(0)["code"] == "server"
        assert comparable(reply) == comparable(reference), (name, data)


def test_python_takes_either_spelling_of_a_field_and_raises_typed_errors(kit, write, server, admin):
    root = write({"a": "x"})
    assert kit.call("docs.ingest", paths=[root], dry_run=True) == kit.call("docs.ingest", paths=[root], dryRun=True)
    for session in (kit, library.connect(server.url, admin)):
        with pytest.raises(library.TaikitError) as caught:
            session.call("keys.show", id="nobody")
        assert (type(caught.value).__name__, caught.value.status, caught.value.code) == ("NotFound", 404, "not-found")
