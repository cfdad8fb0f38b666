"""Made-up requests to every operation, one at a time and in sequences.

By default there are few. `TEST_THOROUGH=1` makes many more, on both databases, and adds the edges of each schema.
"""

import collections
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import tomlkit

from support.apps import create, saying
from support.automations import RESTART, add, start
from support.model import talk, thread_of
from support.processes import REPOSITORY
from taikit.apps.operations.transfer import MEDIA_TYPE
from taikit.table import table

THOROUGH = bool(os.environ.get("TEST_THOROUGH"))
TOKEN = "a-token-that-no-call-can-revoke"
CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_headers_conformance"
CHECKS += ",response_schema_conformance,ignored_auth,unsupported_method"

# These take an address to connect to, and one that a fuzzer makes up could be anybody's.
CONNECTING = {"tools.import", "connections.configure", "mcp.authorize", "channels.add"}
CONNECTING |= {"packs.preview", "packs.install", "packs.update"}
# These store an address, compare it or hand it to a browser. The last is for the operator, which the fuzzer is not.
NOT_CONNECTING = {"connections.initiate", "connections.reconnect", "connections.sub-services", "ask", "db.copy"}
# These take an app's view. Its schema is recursive, and schemathesis spends minutes on listing its edges at each level.
RECURSIVE = ["apps.create", "apps.save", "apps.baselines.set"]


@pytest.mark.databases
def test_each_operation_that_takes_an_address_is_known_to_connect_or_not():
    def takes_one(entry):
        return any(field.metavar == "URL" or re.search("(?i)url|address|^pack$", field.name) for field in entry.fields)

    assert {name for name, entry in table().entries.items() if takes_one(entry)} - CONNECTING == NOT_CONNECTING


def linked(document):
    """With links from each creation to the operations on what it made. Those that schemathesis guesses mostly miss."""
    for path, methods in document["paths"].items():
        if created := methods.get("post", {}).get("responses", {}).get("201"):
            created["links"] = {
                each["operationId"]: {
                    "operationId": each["operationId"],
                    "parameters": {at: f"$response.body#/data/{at}"},
                }
                for other, its in document["paths"].items()
                for at in ("id", "name")
                for each in its.values()
                if other.startswith(f"{path}/{{{at}}}") and each["operationId"] not in CONNECTING
            }
    return document


@pytest.fixture
def known(model, carrier, kit, ingest, box, monkeypatch):
    """By the start of a path, what its parameter can name, so that made-up requests get beyond a 404."""
    model.otherwise = [saying("Hello")]
    monkeypatch.setenv("TAIKIT_PACK_INDEX", str(REPOSITORY / "examples/packs/index.json"))
    ingest({"known": "5432"}, "known")
    kit.call("connections.configure", toolkit="box", auth="basic")
    kit.call("resources.set", id="known", text="{{ name }}")
    kit.call("roles.create", name="known")
    kit.call("keys.create", name="known")
    kit.call("facts.add", fact="Known")
    kit.call("sessions.add", summary="Known")
    kit.call("vision.set", text="Known")
    create(kit, name="known")
    return {
        "/api/(facts|sessions|vision|docs)/": "1",
        "/api/runs/": start(kit, add(kit, RESTART, name="known")),
        "/api/approvals/": kit.call("tools.call", name="box_remove", args={"name": "a"})["data"]["approvalId"],
        "/api/interactions/": kit.call("ask", question="Known?")["data"]["id"],
        "/api/connections/": kit.call("connections.initiate", toolkit="box", api_key="a:b", shared=True)["data"]["id"],
        "/api/threads/": thread_of(talk(kit)),
        "/api/tools/": "box_restart",
        "/api/(apps|auth|automations|resources)/": "known",
    }


@pytest.mark.long
@pytest.mark.databases("sqlite", *["postgresql"] * THOROUGH)
def test_it_finds_no_error_and_no_reply_outside_the_contract(known, serve, database, tmp_path):
    server = serve("--dev", TAIKIT_ADMIN_TOKEN=TOKEN, TAIKIT_FAILURE_RATE="9999/s")
    settings = {
        "seed": int(os.environ.get("TEST_SEED", 1)),
        # A redirect may lead to an address that the fuzzer made up.
        "max-redirects": 0,
        "generation": {"database": "none", "max-examples": 25 if THOROUGH else 2},
        "phases": {
            "examples": {"enabled": False},
            # Most of what it tries is refused before any database sees it.
            "coverage": {"enabled": THOROUGH and database == "sqlite"},
            "stateful": {"inference": {"algorithms": []}, "generation": {"max-examples": 300 if THOROUGH else 30}},
        },
        "operations": [{"include-operation-id": RECURSIVE, "phases": {"coverage": {"enabled": False}}}],
        "dictionaries": {f"d{number}": {"values": [value]} for number, value in enumerate(known.values())},
        "hooks": "serializers",
    }
    for name, path in zip(settings["dictionaries"], known, strict=True):
        drawn = {at: {"dictionary": name, "probability": 0.8} for at in ("path.id", "path.name")}
        settings["operations"].append({"include-path-regex": f"^{path}", "parameters": drawn})
    alias = f"schemathesis.serializer.alias({MEDIA_TYPE!r}, 'application/octet-stream')"
    (tmp_path / "serializers.py").write_text(f"import schemathesis\n{alias}\n")
    (tmp_path / "schemathesis.toml").write_text(tomlkit.dumps(settings))
    (tmp_path / "api.json").write_text(json.dumps(linked(server.get("/openapi.json").json)))
    command = [Path(sys.executable).with_name("schemathesis"), "run", "api.json", "--url", server.url]
    command += ["-H", f"x-api-key: {TOKEN}", "--checks", CHECKS, "--suppress-health-check", "all"]
    command += [word for name in CONNECTING for word in ("--exclude-operation-id", name)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(done.stdout)
    assert done.returncode == 0
    assert ("✅ Fuzzing" in done.stdout, "✅ Stateful" in done.stdout) == (True, True)
    print(collections.Counter(re.findall(r" ([2-5]\d\d) [\d.]+ms", server.log)))
    assert server.log.count(" 200 ") > 50
    assert "Traceback" not in server.log
