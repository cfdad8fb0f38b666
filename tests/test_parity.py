"""Each operation in the table answers alike through Python, the CLI, HTTP, and both clients of a server."""

import json
import re

import jsonschema
import pytest

import taikit as library
from support.apps import saying
from support.script import BUNDLE, FILES, PACK_INDEX, calls, play, through_cli, through_http, through_python
from taikit.table import table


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
    text = re.sub(r'"(door|ageSeconds|bundle|durationMs|startedMs|finishedMs)": [^,]+', "*", text)
    text = re.sub(r'"code": "modes", "fix": null, "message": "[^"]*"', "*", text)
    return re.sub(
        r"(key|app|prn|apr|grt|rul|con|atm|run|ask|ntf|trg|thr|msg|fil|tk.?)_[0-9a-f]+|\d{4}-\d\d-\d\dT[\d:]+Z|127\.0\.0\.1:\d+",
        "*",
        text,
    )


@pytest.fixture
def script(write, embedder, model, carrier, upstream, monkeypatch):
    model.otherwise = [saying("more")]
    monkeypatch.setenv("TAIKIT_PACK_INDEX", PACK_INDEX)
    return calls(str(write(FILES)), upstream.url)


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
    server = serve("--workers", "2") if door != "cli" else None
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
