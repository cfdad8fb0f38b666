"""The official clients, which check each schema and each result, in both eras and over both transports."""

import json
import os
import urllib.request
from contextlib import suppress

import anyio
import pytest
from mcp import Client, StdioServerParameters
from mcp.client.oauth import BearerAuth, BrowserAuth

from support.door import Browser, node
from support.processes import TAIKIT

ERAS = {"auto": "2026-07-28", "legacy": "2025-11-25"}
CALLS = [
    ("facts_add", {"fact": "Port 5432 is Postgres"}),
    ("impact", {"subject": "5432"}),
    ("recall", {"query": "postgres"}),
    ("brief", {}),
    ("get", {"typedId": "fact:1"}),
    ("box_list", {}),
    ("box_show", {"name": "a"}),
    ("box_remove", {"name": "a"}),
    ("impact", {}),
]
pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture(autouse=True)
def catalog(kit, upstream, ingest):
    """With a reply that breaks its own schema, and a schema that few validators compile."""
    ingest({"app.conf": "port 5432"})
    odd = {"type": "object", "required": ["id"], "properties": {"id": {"type": "string", "pattern": r"^\p{L}(?i)$"}}}
    content = {"200": {"description": "", "content": {"application/json": {"schema": odd}}}}
    upstream.document["paths"]["/containers/{name}"]["get"]["responses"] = content
    upstream.answer = lambda seen: (200, [1, 2] if seen.target.endswith("containers") else {"id": 7}, {})
    kit.call("tools.import", source=f"{upstream.url}/openapi.json")
    kit.call("tools.add", name="any", command=["true"], input_schema={"type": "object", "properties": {"x": True}})


def check(tools, results):
    assert {"any", "box_list", "impact", "facts_add", "vision_delete"} <= set(tools)
    added, impact, recall, brief, got, listed, shown, removed, wrong = (each["structuredContent"] for each in results)
    assert (added["data"]["id"], impact["meta"]["verdict"], len(impact["data"])) == (1, "dependents", 2)
    assert (recall["data"][0]["typedId"], brief["data"]["facts"]["meta"]["returned"]) == ("fact:1", 1)
    assert (got["data"]["fact"], listed, shown) == ("Port 5432 is Postgres", {"data": [1, 2]}, {"data": {"id": 7}})
    assert (removed["status"], wrong["fields"]) == ("pending-approval", [{"path": "subject", "type": "required"}])
    assert [each["isError"] for each in results] == [False] * 7 + [True] * 2


def through_python(target, mode, **options):
    async def use():
        async with Client(target, mode=mode, **options) as client:
            tools = [tool.name for tool in (await client.list_tools()).tools]
            results = [(await client.call_tool(*call)).model_dump(by_alias=True) for call in CALLS]
            assert client.protocol_version == ERAS[mode]
            return tools, results

    check(*anyio.run(use))


def through_typescript(sdk, mode, **target):
    done = node("client.js", {"sdk": sdk, "mode": mode, "calls": CALLS} | target)
    assert (done.returncode, done.stderr) == (0, "")
    printed = json.loads(done.stdout)
    assert printed.get("version") == (ERAS[mode] if sdk == 2 else None)
    check(printed["tools"], printed["results"])


@pytest.mark.parametrize("mode", ERAS)
class TestPython:
    def test_with_a_key(self, mode, server, new_key):
        through_python(f"{server.url}/api/mcp", mode, auth=BearerAuth(new_key(role="editor")))

    def test_over_stdio(self, mode):
        through_python(StdioServerParameters(command=TAIKIT, args=["mcp", "stdio"], env=dict(os.environ)), mode)

    def test_over_stdio_to_a_server(self, mode, server, new_key):
        variables = {"TAIKIT_URL": server.url, "TAIKIT_API_KEY": new_key(role="editor"), "TAIKIT_HOME": "/dev/null/no"}
        through_python(StdioServerParameters(command=TAIKIT, args=["mcp", "stdio"], env=variables), mode)

    def test_with_oauth(self, mode, kit, server, admin):
        def consent(address):
            with urllib.request.urlopen(address) as signing_in, suppress(OSError):
                urllib.request.urlopen(Browser(server, admin).submit(signing_in.url)).close()

        async def open_url(address):
            await anyio.to_thread.run_sync(consent, address)

        through_python(f"{server.url}/api/mcp", mode, auth=BrowserAuth("Python", open_url=open_url))
        assert [(each["name"], each["principals"]) for each in kit.call("mcp.clients.list")["data"]] == [
            ("Python", ["admin"])
        ]


@pytest.mark.parametrize(("sdk", "mode"), [(2, "auto"), (2, "legacy"), (1, "legacy")])
class TestTypeScript:
    def test_with_a_key(self, sdk, mode, server, new_key):
        through_typescript(sdk, mode, url=f"{server.url}/api/mcp", key=new_key(role="editor"))

    def test_over_stdio(self, sdk, mode):
        through_typescript(sdk, mode, command=TAIKIT, args=["mcp", "stdio"])

    def test_with_oauth_and_a_refresh(self, sdk, mode, kit, server, admin):
        through_typescript(sdk, mode, url=f"{server.url}/api/mcp", cookie=Browser(server, admin).headers["Cookie"])
        assert len(kit.call("activity", operation="mcp.token", outcome="ok")["data"]) == 2
