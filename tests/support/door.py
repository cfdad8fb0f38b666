"""The MCP door over a plain socket, and a person and a client going through OAuth by hand."""

import base64
import hashlib
import html
import json
import re
import shutil
import subprocess
from urllib.parse import parse_qsl, urlencode, urlsplit

import pytest

from support.processes import REPOSITORY

FORM = {"Content-Type": "application/x-www-form-urlencoded"}
VERSION = "2026-07-28"
META = {"io.modelcontextprotocol/protocolVersion": VERSION, "io.modelcontextprotocol/clientCapabilities": {}}
VERIFIER = "v" * 43
CHALLENGE = base64.urlsafe_b64encode(hashlib.sha256(VERIFIER.encode()).digest()).decode().rstrip("=")
CALLBACK = "http://127.0.0.1:1/callback"


def request(method, request_id=1, **params):
    return {"jsonrpc": "2.0", "id": request_id, "method": method, "params": params}


class Door:
    """A client of the stateless revision."""

    def __init__(self, server, secret, path="/api/mcp"):
        self.server, self.path = server, path
        self.headers = {"Authorization": f"Bearer {secret}"} if secret else {}

    def post(self, body, **headers):
        named = {name.replace("_", "-"): value for name, value in headers.items()}
        return self.server.post(self.path, body, headers=self.headers | named)

    def send(self, method, **params):
        headers = {"MCP_Protocol_Version": VERSION, "Mcp_Method": method}
        headers |= {"Mcp_Name": params["name"]} if "name" in params else {}
        return self.post(request(method, _meta=META, **params), **headers)

    @property
    def status(self):
        return self.send("tools/list").status

    @property
    def tools(self):
        return {tool["name"]: tool for tool in self.send("tools/list").json["result"]["tools"]}

    def call(self, tool, /, **arguments):
        return self.send("tools/call", name=tool, arguments=arguments).json["result"]


class Browser:
    """It is signed in with a key, and follows no redirect."""

    def __init__(self, server, key):
        self.server = server
        signed_in = server.post("/api/login", {"key": key}, headers={"Content-Type": "application/json"})
        self.headers = {"Cookie": signed_in.headers["Set-Cookie"].partition(";")[0], "Accept": "text/html"}

    def get(self, address):
        return self.server.get(address.removeprefix(self.server.url), headers=self.headers)

    def post(self, address, **fields):
        body = urlencode(fields, doseq=True).encode()
        return self.server.post(address.removeprefix(self.server.url), body, headers=self.headers | FORM)

    def submit(self, address, **changes):
        """Load a page, and send its form as it stands. Gives where that leads."""
        page = self.get(address).body.decode()
        ticked = re.findall(r'name="scope" value="([^"]*)" checked', page)
        fields = {"ticket": ticket_in(page), "decision": "approve", "scope": ticked} | changes
        reply = self.post(address, **fields)
        assert reply.status == 303, reply.body
        return reply.headers["Location"]


class Client:
    def __init__(self, server, **metadata):
        self.server = server
        self.registration = register(server, **metadata).json
        self.id = self.registration["client_id"]

    def address(self, **changes):
        query = {"client_id": self.id, "redirect_uri": CALLBACK, "response_type": "code", "state": "a b&c"}
        query |= {"code_challenge": CHALLENGE, "code_challenge_method": "S256"} | changes
        return "/api/mcp/authorize?" + urlencode({name: at for name, at in query.items() if at is not None}, True)

    def code(self, browser, **changes):
        return query_of(browser.submit(self.address(**changes)))["code"]

    def form(self, endpoint, headers=(), **fields):
        given = {name: at for name, at in ({"client_id": self.id} | fields).items() if at is not None}
        return self.server.post(f"/api/mcp/{endpoint}", urlencode(given).encode(), headers=FORM | dict(headers))

    def redeem(self, code, **changes):
        fields = {"grant_type": "authorization_code", "code_verifier": VERIFIER, "redirect_uri": CALLBACK}
        return self.form("token", **fields | {"code": code} | changes)

    def tokens(self, browser, **changes):
        return self.redeem(self.code(browser, **changes)).json

    def refresh(self, token, **changes):
        return self.form("token", grant_type="refresh_token", refresh_token=token, **changes)


def register(server, **metadata):
    return server.post("/api/mcp/register", {"redirect_uris": [CALLBACK], "client_name": "An editor"} | metadata)


def ticket_in(page):
    return html.unescape(re.search(r'name="ticket" value="([^"]*)"', page)[1])


def query_of(address):
    return dict(parse_qsl(urlsplit(address).query))


def node(script, *arguments, **options):
    """A script of tests/node, whose packages `make test` installs."""
    folder = REPOSITORY / "tests/node"
    if not shutil.which("node") or not (folder / "node_modules").is_dir():
        pytest.skip("no node on PATH, or no packages in tests/node")
    command = ["node", folder / script, *(at if isinstance(at, str) else json.dumps(at) for at in arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
