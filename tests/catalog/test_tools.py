import json
import subprocess
import sys
import threading

import pytest

import taikit as library
from support.machine import about, reserved_port, wait_for_server
from support.processes import REPOSITORY, taikit, wait_until
from support.upstream import Upstream
from taikit.core.outbound import is_public
from taikit.table import table
from taikit.tools import naming
from taikit.tools.definition import Draft
from taikit.tools.sources import Source

MCP_SERVER = REPOSITORY / "tests/support/mcp_server.py"


def run(session, name, /, **args):
    return session.call("tools.call", name=name, args=args, **({"yes": True} if hasattr(session, "store") else {}))[
        "data"
    ]


def names(session, **options):
    return [tool["name"] for tool in session.call("tools.list", limit=1000, **options)["data"]]


def refusal(session, name, /, **fields):
    with pytest.raises(library.TaikitError) as caught:
        session.call(name, **fields)
    return caught.value


def test_an_imported_tool_is_called_as_its_document_says(kit, box):
    risks = {tool["name"]: tool["risk"] for tool in kit.call("tools.list", source="box")["data"]}
    assert risks == {"box_list": "read", "box_remove": "destructive", "box_restart": "write", "box_show": "read"}
    outcome = run(kit, "box_restart", name="a b", body={"name": 2**70})
    assert outcome == {"status": "ok", "output": {"did": "PUT /v1/containers/a%20b"}}
    assert json.loads(box.calls[0].body) == {"name": 2**70}
    assert [
        refusal(kit, "tools.call", name="box_show", args=at).status for at in ({}, {"name": ".."}, {"name": 1})
    ] == [422] * 3
    assert (len(box.calls), kit.call("tools.search", query="removing containers")["data"][0]["name"]) == (
        1,
        "box_remove",
    )


def test_taikits_own_document_imports_whole_and_is_called(kit, server, admin):
    report = kit.call("tools.import", source=f"{server.url}/openapi.json", name="self")["data"]
    assert (report["tools"], report["notices"]) == (len(table().entries), [])
    assert run(kit, "self_facts_list")["status"] == "connect-required"
    kit.call("connections.initiate", toolkit="self", apiKey=admin)
    assert run(kit, "self_facts_add", body={"fact": "Through a tool"})["output"]["data"]["author"] == "admin"
    assert run(kit, "self_get", typedId="fact:1")["output"]["data"]["fact"] == "Through a tool"
    assert run(kit, "self_facts_get", id="2")["output"]["code"] == "not-found"


@pytest.fixture
def port():
    with reserved_port() as reserved:
        yield reserved


def test_what_an_upstream_does_reaches_the_caller_within_its_limits(kit, box):
    kit.call("tools.import", source=f"{box.url}/openapi.json", name="box", maxBytes=500)
    box.answer = lambda seen: (200, {"no list": 2**70, "more": 1}, {})
    assert run(kit, "box_list")["output"] == {"no list": 2**70, "more": 1}
    kit.call("tools.edit", name="box_list", filter='.["no list"]')
    kit.call("tools.reload")
    assert run(kit, "box_list")["output"] == 2**70
    release = threading.Event()
    for answer, code in [
        (lambda seen: (200, "x" * 600, {}), "too-large"),
        (lambda seen: (500, {"why": 1}, {}), "upstream"),
        (lambda seen: None, "broken"),
        (lambda seen: release.wait(60) and None, "timeout"),
    ]:
        if code == "timeout":
            kit.call("tools.import", document=box.document, baseUrl=box.url, name="box", timeout=0.3)
        box.answer, box.calls = answer, []
        assert run(kit, "box_restart", name="a")["error"]["code"] == code
        wait_until(lambda: box.calls)
        assert len(box.calls) == 1
    release.set()


def test_an_upstream_that_is_down_is_unreachable_until_it_is_back(kit, port):
    with Upstream(port) as first:
        kit.call("tools.import", source=f"{first.url}/openapi.json")
    assert run(kit, "box_show", name="a")["error"]["code"] == "unreachable"
    with Upstream(port):
        assert run(kit, "box_show", name="a")["status"] == "ok"


@pytest.mark.databases("sqlite")
def test_a_get_that_breaks_is_sent_again_only_while_its_tool_counts_as_a_read(kit, box):
    box.answer = lambda seen: None
    for risk, sent in (("read", 2), ("write", 1)):
        kit.call("tools.edit", name="box_list", risk=risk)
        box.calls = []
        assert (run(kit, "box_list")["error"]["code"], len(box.calls)) == ("broken", sent)


def test_a_redirect_takes_no_credential_or_write_to_another_origin(kit, box):
    kit.call("connections.initiate", toolkit="box", apiKey="a-secret-key")
    with Upstream() as other:
        box.answer = lambda seen: (307, {}, {"Location": f"{other.url}/there" if "again" in seen.target else "/again"})
        assert (run(kit, "box_list")["output"], run(kit, "box_restart", name="a")["status"]) == (
            {"did": "GET /there"},
            "error",
        )
        assert [seen.headers["Authorization"] for seen in (*box.calls[:2], *other.calls)] == [
            "Bearer a-secret-key"
        ] * 2 + [None]


@pytest.mark.databases
def test_only_public_addresses_pass_the_policy():
    private = (
        "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.1.1 100.64.0.1 0.0.0.0 224.0.0.1 :: ::1 fe80::1%eth0 fd00::1"
    )
    private += " fec0::1 ::ffff:10.0.0.1 ::10.0.0.1 2002:a00:1:: 64:ff9b::a00:1"
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["1.2.3.4", "2606:4700::1", "::ffff:1.2.3.4"]))


def test_what_a_non_admin_supplies_reaches_nothing_private_and_names_nothing_local(
    kit, server, admin, new_key, upstream, write
):
    kit.call("roles.create", name="curator", permissions=["tools:write", "tools:read"], tools=["*"])
    curator, boss = (library.connect(server.url, key) for key in (new_key(role="curator"), admin))
    for host in ("127.0.0.1", "localhost"):
        assert (
            "private address"
            in refusal(curator, "tools.import", source=f"http://{host}:{upstream.server_port}/openapi.json").message
        )
    curator.call("tools.import", document=upstream.document, name="box", baseUrl=upstream.url)
    assert ("private address" in run(boss, "box_list")["error"]["message"], upstream.calls) == (True, [])
    file = write({"box.json": json.dumps(upstream.document)}) / "box.json"
    for fields in ({"source": file}, {"source": "python server.py", "mcp": True}):
        assert refusal(boss, "tools.import", **fields).status == 403
    assert refusal(curator, "tools.import", source=upstream.url, mcp=True).status == 403
    assert refusal(boss, "tools.call", name="box_remove", args={"name": "a"}, yes=True).status == 403
    sent = taikit(
        "tools", "import", file, "--name", "box", "--base-url", upstream.url, "--url", server.url, TAIKIT_API_KEY=admin
    )
    assert (sent.status, run(boss, "box_list")["status"]) == (0, "ok")


def test_a_command_is_a_list_of_arguments(kit, tmp_path):
    assert taikit("tools", "add", "say", "--risk", "read", "--", "printf", "%s|", "{text}").status == 0
    assert (
        taikit("tools", "call", "say", "--args", '{"text": "a b; $(id)"}', "--jq", ".data.output.stdout").out
        == "a b; $(id)|\n"
    )
    for words in (
        ["bad", "--", "rm -rf {x}"],
        ["bad", "--", "sh", "-c", "rm {x}"],
        ["reload", "--", "true"],
        ["impact", "--", "true"],
    ):
        assert taikit("tools", "add", *words).status in (2, 3)
    assert names(kit, source="say") == ["say"]


@pytest.mark.parametrize("transport", ["stdio", "http"])
def test_an_mcp_server_is_imported_and_called(kit, transport, port):
    source, running = f"{sys.executable} {MCP_SERVER}", None
    if transport == "http":
        source = f"http://127.0.0.1:{port}/mcp"
        running = subprocess.Popen(
            [sys.executable, MCP_SERVER, str(port)], env={"TOKEN": "a-token"}, stderr=subprocess.DEVNULL
        )
        wait_for_server(port)
    try:
        keyed = {"apiKey": "a-token", "auth": "bearer" if running else "env:TOKEN"}
        kit.call("tools.import", source=source, mcp=True, name="m", **keyed)
        assert (names(kit, source="m", risk="read"), names(kit, source="m", risk="destructive")) == ([], ["m_wipe"])
        assert (run(kit, "m_add", a=2**70, b=1)["output"], run(kit, "m_fail")["status"]) == (
            {"result": 2**70 + 1},
            "error",
        )
        assert run(kit, "m_variable", name="TOKEN")["output"] == {"result": "********"}
        kit.call("tools.import", source=source, mcp=True, name="m", trust=True)
        assert "m_add" in names(kit, source="m", risk="read")
        if not running:
            child = taikit("tools", "call", "m_pid", "--yes").json["result"]
            wait_until(lambda: not about(child, "cmdline"))
    finally:
        if running:
            running.kill(), running.wait()


def test_taikits_own_tools_run_without_asking_within_the_callers_rights(server, new_key):
    editor, viewer = (library.connect(server.url, new_key(role=role)) for role in ("editor", "viewer"))
    assert run(editor, "facts_add", fact="Port 5432 is taken")["output"]["typedId"] == "fact:1"
    assert run(viewer, "impact", subject="5432")["output"]["meta"]["available"] == 1
    assert (
        run(viewer, "facts_add", fact="x")["status"]
        == run(viewer, "recall", query="x", scopes=["private"])["status"]
        == "blocked"
    )
    assert ("facts_add" in names(editor), "facts_add" in names(viewer), "recall" in names(viewer)) == (
        True,
        False,
        True,
    )


@pytest.mark.databases
def test_names_are_valid_unique_and_stable():
    source, own = (
        Source(name="api", kind="openapi"),
        ["get pet", "get/pet", "x" * 60, "x" * 61, "列表", "", "dup", "dup", "plain"],
    )
    drafts = [
        Draft(key=f"GET /{at}", name=name, description="", input_schema={}, risk="read") for at, name in enumerate(own)
    ]
    first = [after for _, after in naming.pair_up(source, drafts, [], {"api_plain"})]
    named = {tool.draft.key: tool.name for tool in first}
    assert len({*named.values(), "api_plain"}) == len(own) + 1
    assert all(len(name) <= 48 and naming.slug(name) == name for name in named.values())
    for earlier, some in (([], drafts[::-1]), (first, drafts[1:7])):
        again = (after for _, after in naming.pair_up(source, some, earlier, {"api_plain"}) if after)
        assert all(named[tool.draft.key] == tool.name for tool in again)


@pytest.fixture
def relied_on(kit, box, agent, new_key):
    """box_restart has one dependent of each type. Gives their typed ids."""
    asked = run(agent, "box_restart", name="a")["approvalId"]
    [grant] = kit.call("approvals.decide", ids=[asked], decision={"approve": True, "remember": {"reach": "tool"}})[
        "data"
    ]["grants"]
    kit.call("roles.create", name="ops", tools=["box_re*t"]), kit.call("roles.create", name="all", tools=["*"])
    key = kit.call("keys.create", name="narrow", tools=["box_restart"])["data"]["id"]
    rule = kit.call("rules.add", action="ask", condition='$tool == "box_restart"')["data"]["id"]
    return [f"grant:{grant}", f"key:{key}", "role:ops", f"rule:{rule}"]


def test_impact_lists_what_names_a_tool_or_matches_it(kit, box, relied_on, server, new_key):
    assert sorted(hit["typedId"] for hit in kit.call("impact", subject="box_restart")["data"]) == relied_on
    assert kit.call("impact", subject="box_reboot")["data"] == []
    assert [hit["typedId"] for hit in kit.call("impact", subject=str(box.server_port))["data"]] == ["source:box"]
    viewer = new_key()
    assert {
        (hit["snippet"], hit["inScope"])
        for hit in server.post("/api/impact", {"subject": "box_restart"}, viewer).json["data"]
    } == {(None, False)}
    counts = server.post("/api/sync/impact", {"tools": ["box_restart", "nothing"]}, viewer).json["data"]
    assert [(at["tool"], at["apps"], at["automations"], at["grants"]) for at in counts] == [
        ("box_restart", 0, 0, 1),
        ("nothing", 0, 0, 0),
    ]
    assert (
        server.post("/api/sync/impact", {"tools": ["a"] * 201}, viewer).status,
        server.post("/api/sync/impact", {}).status,
    ) == (422, 401)


def test_a_reload_reports_what_breaks_and_refuses_it_unless_forced(kit, box, relied_on):
    paths = box.document["paths"]
    paths["/containers/{name}"]["put"]["requestBody"]["required"] = True
    paths["/containers/{name}"]["get"]["operationId"] = "inspect"
    paths["/images"] = {"get": {"operationId": "images"}}
    del paths["/containers/{name}"]["delete"]
    before, dry = names(kit), taikit("tools", "reload", "--dry-run", "--json")
    changes = {
        at["tool"]: (at["change"], at["renamedTo"], sorted(at["dependents"])) for at in dry.json["data"]["changes"]
    }
    assert (dry.status, changes) == (
        1,
        {
            "box_images": ("added", None, []),
            "box_remove": ("removed", None, []),
            "box_restart": ("narrowed", None, relied_on),
            "box_show": ("renamed", "box_inspect", []),
        },
    )
    for name, fields in (
        ("tools.reload", {}),
        ("tools.remove", {"name": "box"}),
        ("tools.remove", {"name": "box_restart"}),
    ):
        error = refusal(kit, name, **fields)
        assert (error.status, error.details["dependents"], names(kit)) == (409, relied_on, before)
    kit.call("tools.reload", force=True)
    assert (names(kit, source="box"), kit.call("grants.list")["data"]) == (
        ["box_images", "box_inspect", "box_list", "box_restart"],
        [],
    )
    kit.call("tools.remove", name="box", force=True)
    assert (kit.call("tools.sources")["data"], taikit("doctor").status) == ([], 0)


def test_a_connection_role_or_principal_in_use_stays_unless_forced(kit, relied_on, new_key):
    connection = kit.call("connections.initiate", toolkit="box", apiKey="a-secret-key", shared=True)["data"]["id"]
    new_key(role="ops")
    for name, fields in (
        ("connections.delete", {"id": connection}),
        ("roles.delete", {"name": "ops"}),
        ("principals.delete", {"id": "agent"}),
    ):
        assert refusal(kit, name, **fields).details["dependents"], name
        assert kit.call(name, **fields, force=True)["data"]["deleted"]
    assert sorted(hit["sourceType"] for hit in kit.call("impact", subject="box_restart")["data"]) == ["key", "rule"]
