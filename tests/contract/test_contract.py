import json
import subprocess
import sys

import jsonschema
import openapi_spec_validator
import pytest

import taikit as library
from support.processes import REPOSITORY, taikit
from taikit import schemas
from taikit.core.caller import Caller
from taikit.table import table

DOCUMENT = json.loads(schemas.read(schemas.OPENAPI))
BUNDLE = json.loads(schemas.read(schemas.BUNDLE))


def edited(write, document, change):
    copy = json.loads(json.dumps(document))
    change(copy)
    return write({"api.json": json.dumps(copy).encode("utf-16")}) / "api.json"


@pytest.mark.databases
@pytest.mark.parametrize(("name", "options"), [("openapi.json", []), ("contract-schema.json", ["--bundle"])])
def test_the_committed_files_are_what_the_code_gives(home, tmp_path, name, options):
    committed = REPOSITORY / "schemas" / name
    assert taikit("openapi", "--check", committed).status == 0
    taikit("openapi", *options, "--out", tmp_path / "new/file.json", PYTHONHASHSEED="1")
    assert (tmp_path / "new/file.json").read_text() == taikit("openapi", *options).out == committed.read_text()
    assert not home.exists()


@pytest.mark.databases
def test_no_generated_file_is_stale():
    done = subprocess.run(
        [sys.executable, REPOSITORY / "scripts/generate.py", "--check"], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.databases
def test_the_document_is_valid_openapi_and_lists_every_operation():
    openapi_spec_validator.validate(DOCUMENT)
    jsonschema.Draft202012Validator.check_schema(BUNDLE)
    assert (DOCUMENT["openapi"], DOCUMENT["info"]["version"]) == ("3.1.0", library.__version__)
    assert {each["operationId"] for path in DOCUMENT["paths"].values() for each in path.values()} == set(
        table().entries
    )
    assert DOCUMENT["paths"]["/api/docs/{id}"]["get"]["parameters"][0]["x-tai42-converter"] == "path"
    assert DOCUMENT["components"]["schemas"]["ImpactMeta"]["properties"]["verdict"]["enum"] == [
        "clear",
        "dependents",
        "uncertain",
    ]


@pytest.mark.databases
def test_check_names_each_drifted_path_and_component(write):
    def change(document):
        document["paths"]["/api/old"] = document["paths"].pop("/api/impact")
        document["components"]["schemas"]["Hit"]["required"].pop()
        document["info"]["version"] = "0.0.1"

    file = edited(write, DOCUMENT, change)
    ran = taikit("openapi", "--check", file)
    assert ran.status == 1
    assert [line.removeprefix(f"{file}: ") for line in ran.lines] == [
        "component Hit differs",
        f"version is 0.0.1, and the package's is {library.__version__}",
        "path /api/impact is missing",
        "path /api/old no longer exists",
    ]


@pytest.mark.databases
def test_check_knows_a_bundle_and_a_version_only_difference(write):
    ran = taikit("openapi", "--check", edited(write, BUNDLE, lambda bundle: bundle.update(version="0.0.1")))
    assert (ran.status, len(ran.lines), "version is 0.0.1" in ran.out) == (1, 1, True)
    assert taikit("openapi", "--check", write({"x": "[]"}) / "x").status == 2


@pytest.mark.databases
def test_diff_says_what_breaks_clients(write):
    smaller = edited(write, DOCUMENT, lambda document: document["paths"].pop("/health"))
    assert taikit("openapi", "--diff", smaller).status == 0
    ran = taikit("openapi", "--diff", REPOSITORY / "schemas/openapi.json", smaller)
    assert (ran.status, ran.lines[0].split("\t")[:2]) == (1, ["breaking", "GET /health"])


def test_the_conformance_vectors_hold_in_this_process_and_over_http(kit, server, admin):
    jq = kit.context(Caller.operator("python")).jq
    for name, vector in BUNDLE["vectors"].items():
        files = [{"path": path, "text": text} for path, text in vector.get("given", {}).items()]
        kit.call("docs.upload", machine="given", path="/given", files=files)
        route = BUNDLE["operations"][vector["operation"]]
        reply = server.request(route["method"], route["path"], vector["input"], admin)
        if reply.status == 201 and vector["operation"].startswith(("roles", "principals")):
            created = reply.json["data"]
            kit.send(
                vector["operation"].replace("create", "delete"), {"id" if "id" in created else "name": created["name"]}
            )
        try:
            local = kit.send(vector["operation"], vector["input"])
        except library.TaikitError as error:
            local = error.envelope()
        if vector["valid"]:
            assert (reply.status < 300, "data" in local) == (True, True), name
        else:
            assert (reply.status, reply.json, local["fields"]) == (422, local, vector["fields"]), name
        for expression, value in vector.get("expect", {}).items():
            assert jq.run(expression, local) == jq.run(expression, reply.json) == [value], name
