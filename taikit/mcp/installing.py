"""The configuration by which each MCP client reaches taikit, and where the client keeps it."""

import os
import re
import sys
from typing import Any

from msgspec import Struct

from taikit.core.fields import SLUG

KEY_VARIABLE = "TAIKIT_API_KEY"
DATABASE_VARIABLE = "TAIKIT_DATABASE_URL"


class Client(Struct):
    section: str
    in_project: str
    reference: str = ""
    """How its file names an environment variable, which stands in for %s."""

    @property
    def is_toml(self) -> bool:
        return self.in_project.endswith(".toml")


CLIENTS = {
    "claude-code": Client("mcpServers", ".mcp.json", "${%s}"),
    "cursor": Client("mcpServers", ".cursor/mcp.json", "${env:%s}"),
    "codex": Client("mcp_servers", ".codex/config.toml"),
    "vscode": Client("servers", ".vscode/mcp.json", "${env:%s}"),
}


def users_file(name: str) -> str:
    settings = (
        "~/Library/Application Support" if sys.platform == "darwin" else os.getenv("XDG_CONFIG_HOME") or "~/.config"
    )
    places = {
        "claude-code": f"{os.getenv('CLAUDE_CONFIG_DIR') or '~'}/.claude.json",
        "cursor": "~/.cursor/mcp.json",
        "codex": f"{os.getenv('CODEX_HOME') or '~/.codex'}/config.toml",
        "vscode": f"{settings}/Code/User/mcp.json",
    }
    return os.path.expanduser(places[name])


def parts_of(url: str) -> tuple[str, str | None]:
    """A server's own address, and the slug, from that address or the door's or a sub-server's."""
    found = re.fullmatch(f"(.*?)(?:/api(?:/mcp(?:/({SLUG}))?)?)?/*", url, re.DOTALL)
    assert found
    return found[1], found[2]


def over_stdio(client: Client, command: list[str], home: str) -> dict[str, Any]:
    """A client passes few of its variables on, and without these two the agent would open another database."""
    entry: dict[str, Any] = {"command": command[0], "args": command[1:]}
    variables = {"TAIKIT_HOME": home} if os.getenv("TAIKIT_HOME") else {}
    # It may hold a password, so it is named and not written.
    if os.getenv(DATABASE_VARIABLE) and client.is_toml:
        entry["env_vars"] = [DATABASE_VARIABLE]
    elif os.getenv(DATABASE_VARIABLE):
        variables[DATABASE_VARIABLE] = client.reference % DATABASE_VARIABLE
    return ({} if client.is_toml else {"type": "stdio"}) | entry | ({"env": variables} if variables else {})


def over_http(client: Client, url: str, *, with_key: bool) -> dict[str, Any]:
    """No secret is written: the client signs in by OAuth, or takes the key from its environment."""
    if client.is_toml:
        return {"url": url} | ({"bearer_token_env_var": KEY_VARIABLE} if with_key else {})
    entry: dict[str, Any] = {"type": "http", "url": url}
    return entry | ({"headers": {"Authorization": f"Bearer {client.reference % KEY_VARIABLE}"}} if with_key else {})
