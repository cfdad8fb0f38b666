import json
import os
import random
import subprocess
import tomllib

import pytest

from support.door import request
from support.processes import taikit
from taikit.core import jsonc

pytestmark = pytest.mark.databases("sqlite")

FILES = {
    "claude-code": (".mcp.json", "mcpServers"),
    "cursor": (".cursor/mcp.json", "mcpServers"),
    "vscode": (".vscode/mcp.json", "servers"),
    "codex": ("user/.codex/config.toml", "mcp_servers"),
}
COMMENTED = """// Mine.
{
\t"inputs": [], /* "servers": { */
\t"servers": {
\t\t"other": {"url": "https://a.example//b"}, // Keep this.
\t},
}
"""


@pytest.mark.parametrize("client", FILES)
def test_what_is_printed_is_what_is_written_and_it_starts_taikit(client, kit, tmp_path):
    (name, section), parse = FILES[client], tomllib.loads if client == "codex" else json.loads
    printed = parse(taikit("mcp", "install", client, cwd=tmp_path).out)
    assert not (tmp_path / name).exists()
    taikit("mcp", "install", client, "--write", cwd=tmp_path)
    assert parse((tmp_path / name).read_text()) == printed
    entry, listing = printed[section]["taikit"], json.dumps(request("tools/list")).encode()
    done = subprocess.run([entry["command"], *entry["args"]], env=entry["env"], input=listing, capture_output=True)
    assert (b'"impact"' in done.stdout, [key["name"] for key in kit.call("keys.list")["data"]]) == (True, [client])


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_comments_other_servers_the_mode_and_a_link_are_kept(write, encoding, newline):
    folder = write({"real.json": COMMENTED.replace("\n", newline).encode(encoding)})
    (folder / "real.json").chmod(0o640)
    (folder / "link.json").symlink_to("real.json")
    command = ("mcp", "install", "vscode", "--write", "--path", folder / "link.json")
    assert "now in" in taikit(*command).err
    text = (folder / "real.json").read_bytes().decode()
    assert all(line in text for line in COMMENTED.splitlines())
    assert (list(jsonc.parse(text)["servers"]), text.count(newline)) == (["other", "taikit"], text.count("\n"))
    assert ("already in" in taikit(*command).err, os.stat(folder / "real.json").st_mode & 0o777) == (True, 0o640)


def test_a_second_install_changes_the_way_in_keeps_the_rest_and_writes_no_secret(write):
    before = 'model = "x" # Mine.\n\n[mcp_servers.taikit]\ncommand = "old"\ntool_timeout_sec = 9\n\n[tui]\na = 1\n'
    path = write({"config.toml": before}) / "config.toml"
    options = ("--write", "--path", path, "--url", "https://kit.example/api/mcp", "--with-key")
    taikit("mcp", "install", "codex", *options, TAIKIT_API_KEY="tk_secret")
    taikit(
        "mcp", "install", "codex", "--write", "--path", path, "--url", "https://kit.example/api/mcp/ops/", "--with-key"
    )
    entry = {"url": "https://kit.example/api/mcp", "bearer_token_env_var": "TAIKIT_API_KEY"}
    servers = {"taikit": entry | {"tool_timeout_sec": 9}, "taikit-ops": entry | {"url": entry["url"] + "/ops"}}
    assert tomllib.loads(path.read_text()) == {"model": "x", "mcp_servers": servers, "tui": {"a": 1}}
    assert "# Mine." in path.read_text()


@pytest.mark.parametrize(
    ("client", "text"),
    [
        ("cursor", "{"),
        ("cursor", "[]"),
        ("cursor", '{"mcpServers": []}'),
        ("codex", "a ="),
        ("codex", "mcp_servers = 1"),
    ],
)
def test_a_file_that_is_not_configuration_is_left_alone(write, client, text):
    path = write({"file": text}) / "file"
    ran = taikit("mcp", "install", client, "--write", "--path", path)
    assert (ran.status, "left as it is" in ran.err, path.read_text()) == (2, True, text)


def test_setting_a_value_changes_nothing_else_in_any_layout():
    chance = random.Random(3)

    def gap():
        return chance.choice(["", " ", "\n  ", '/* "}, */', '// ], "\n'])

    def value(depth):
        if depth == 0 or chance.random() < 0.3:
            return chance.choice([1, None, 'a\\"//b', "/*", "{", [], [{"a": "]"}, 2]])
        return {name: value(depth - 1) for name in chance.sample(["x", "y", "}", "é"], chance.randint(0, 3))}

    def typed(item):
        if not isinstance(item, dict):
            return json.dumps(item)
        members = [f"{gap()}{json.dumps(name)}{gap()}:{gap()}{typed(at)}{gap()}" for name, at in item.items()]
        return "{" + ",".join(members) + chance.choice(["", ","] if members else [""]) + gap() + "}"

    for _ in range(1000):
        inner = {"m": value(1)} | chance.choice([{}, {"b": value(2)}])
        document = {"k": value(2)} | chance.choice([{}, {"a": {}}, {"a": inner}]) | chance.choice([{}, {"z": 1}])
        text = gap() + typed(document) + gap()
        assert jsonc.parse(text) == document
        expected = document | {"a": document.get("a", {}) | {"b": {"new": [1]}}}
        assert jsonc.parse(jsonc.with_value(text, ["a", "b"], {"new": [1]})) == expected, text
        gone = chance.choice(list(document))
        assert jsonc.parse(jsonc.without(text, [gone])) == {at: document[at] for at in document if at != gone}, text


def test_an_entry_that_is_there_loses_nothing_unasked_and_no_key_follows_to_another_address(write):
    narrowed = '{"mcpServers": {"taikit": {\n// Mine.\n"command": "old", "args": ["mcp", "stdio", "--as", "narrow"]}}}'
    keyed = '{"mcpServers": {"taikit": {"url": "https://old.example", "headers": {"Authorization": "Bearer tk_old"}}}}'
    folder = write({"a": narrowed, "b": keyed, "c": '{"a": "S\xe3o"}'.encode("cp1252")})
    command = ("mcp", "install", "cursor", "--write", "--path")
    taikit(*command, folder / "a")
    text = (folder / "a").read_text()
    assert ("// Mine." in text, '"old"' in text, jsonc.parse(text)["mcpServers"]["taikit"]["args"][-1]) == (
        True,
        False,
        "narrow",
    )
    moved = (*command, folder / "b", "--url", "https://new.example")
    assert (taikit(*moved).status, (folder / "b").read_text(), taikit(*moved, "--force").status) == (2, keyed, 0)
    assert json.loads((folder / "b").read_text())["mcpServers"]["taikit"] == {
        "type": "http",
        "url": "https://new.example/api/mcp",
    }
    assert "not UTF-8" in taikit(*command, folder / "c").err
    assert taikit(*command, folder / "d", "--server", "none").status == 2
