"""The configuration by which each MCP client reaches taikit, and merging it into the client's own file."""

import os
import stat
import sys
from collections.abc import Mapping, MutableMapping
from typing import Any

from msgspec import Struct

from taikit.core import jsonc
from taikit.core.errors import Invalid
from taikit.core.files import replacing
from taikit.core.text import read_text

KEY_VARIABLE = "TAIKIT_API_KEY"
DATABASE_VARIABLE = "TAIKIT_DATABASE_URL"
# How a client reaches a server. An entry keeps all else that it has, such as a timeout.
_WAYS = ("type", "command", "args", "url", "bearer_token_env_var")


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


def merged(client: Client, text: str, name: str, entry: dict[str, Any]) -> str:
    """Raises ValueError for a text that is not the client's configuration."""
    if not client.is_toml:
        text = text if jsonc.has_value(text) else f"{text.rstrip()}\n{{}}\n".lstrip()
        kept = _earlier(jsonc.parse(text), client, name)
        _update(kept, entry)
        return jsonc.with_value(text, [client.section, name], kept)
    import tomlkit

    document = tomlkit.parse(text.replace("\r\n", "\n"))
    _earlier(document, client, name)
    section = document.setdefault(client.section, tomlkit.table(is_super_table=True))
    if name in section:
        _update(section[name], entry)
    else:
        section[name] = entry
    written = tomlkit.dumps(document)
    if tomlkit.parse(written).unwrap() != document.unwrap():
        raise ValueError("its tables are laid out in a way that cannot be added to")
    return written.replace("\n", "\r\n") if "\r\n" in text else written


def write(client: Client, path: str, name: str, entry: dict[str, Any]) -> bool:
    """Gives whether the file changed."""
    exists = os.path.exists(path)
    before = read_text(path) if exists else ""
    try:
        after = merged(client, before, name, entry)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"{path} was left as it is, since it cannot be read as configuration: {error}") from None
    if after == before:
        return False
    try:
        os.makedirs(os.path.dirname(os.path.realpath(path)), exist_ok=True)
        with replacing(path) as draft:
            with open(draft, "wb") as file:
                file.write(after.encode(errors="surrogateescape"))
            if exists:
                os.chmod(draft, stat.S_IMODE(os.stat(path).st_mode))
    except OSError as error:
        raise Invalid(f"cannot write {path}: {error.strerror}") from None
    return True


def _earlier(document: Any, client: Client, name: str) -> Any:
    found = document
    for part in (client.section, name, None):
        if not isinstance(found, Mapping):
            raise ValueError(f"it, {client.section} and {name} each have to be an object")
        found = found.get(part, {}) if part else found
    return found


def _update(kept: MutableMapping[str, Any], entry: dict[str, Any]) -> None:
    others = ("env", "env_vars", "cwd") if "url" in entry else ("headers", "http_headers", "env_http_headers")
    for key in [key for key in (*_WAYS, *others) if key in kept and key not in entry]:
        del kept[key]
    for key, value in entry.items():
        if isinstance(value, dict) and isinstance(kept.get(key), MutableMapping):
            kept[key].update(value)
        elif key == "env_vars" and isinstance(kept.get(key), list):
            kept[key].extend(name for name in value if name not in kept[key])
        elif kept.get(key) != value:
            kept[key] = value
