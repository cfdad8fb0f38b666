import os
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from click.testing import CliRunner

from support.processes import TAIKIT, in_terminal, taikit, without_colour
from taikit.commands.main import cli
from taikit.table import table

HOSTILE = "5432 \x1b]0;title\x07 \x1b[2J \x9b1m \u202e \r[link=x]"


@pytest.mark.databases
def test_both_names_work():
    assert subprocess.check_output([Path(TAIKIT).with_name("tai"), "--version"], text=True) == taikit("--version").out


@pytest.mark.databases
def test_every_help_has_an_example():
    commands = {name for name, entry in table().entries.items() if not entry.http_only}
    commands |= {"approvals.approve", "approvals.deny", "approvals.watch"}
    names = {*commands, *table().groups, "serve", ""} - {"doctor.fix", "impact.many", "impact.scan"}
    for name in names:
        shown = CliRunner().invoke(cli, [*filter(None, name.split(".")), "--help"])
        example = shown.output.partition("Example:\n    ")[2]
        assert example.removeprefix('echo "$KEY" | ').startswith("taikit "), name


@pytest.mark.parametrize("arguments", [["--help"], ["impact", "5432"], ["keys", "list"], ["docs", "list", "--json"]])
def test_a_piped_command_loads_nothing_heavy(ingest, arguments):
    ingest({"a": "5432"})
    taikit("docs", "roots")
    imported = {
        line.split("|")[-1].strip() for line in taikit(*arguments, PYTHONPROFILEIMPORTTIME="1").err.splitlines()
    }
    assert "click" in imported
    assert not imported & {
        "rich",
        "jsonschema",
        "bottle",
        "waitress",
        "urllib3",
        "ruamel.yaml",
        "pathspec",
        "charset_normalizer",
    }
    assert arguments[0] != "keys" or "taikit.docs" not in imported


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["nosuch"], 2, "No such command"),
        (["impact"], 2, "Missing SUBJECT"),
        (["impact", ""], 2, "subject: must be one line of text"),
        (["impact", b"\xff"], 2, "valid Unicode"),
        (["impact", "x", "--limit", "10001"], 2, "limit: must be at most 10000"),
        (["impact", "x", "--limit", "many"], 2, "not a valid integer"),
        (["keys", "create", "x", "--expires", "soon"], 2, "expires: must be a duration"),
        (["keys", "create", "--file", "/no/such/file"], 2, "cannot read /no/such/file"),
        (["keys", "show", "nobody"], 2, "no key has that id or name"),
        (["keys", "list", "--url", "localhost"], 2, "--url must be an http:// or https:// address"),
        (["openapi", "--diff"], 2, "--diff takes OLD [NEW]"),
    ],
)
def test_a_mistake_is_named_on_stderr_or_in_the_envelope(arguments, status, message):
    plain, as_json = taikit(*arguments), taikit(*arguments, "--json")
    assert (plain.status, plain.out, message in plain.err) == (status, "", True)
    assert (as_json.status, message in as_json.json["error"]) == (status, True)


@pytest.mark.databases
def test_a_server_that_is_down_is_not_an_answer():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        ran = taikit("--url", f"http://127.0.0.1:{closed.getsockname()[1]}", "impact", "5432")
    assert (ran.status, "no answer from" in ran.err) == (3, True)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("text", ['{"name": "no", "role": "admin"}', "name: no\r\n\r\nrole: admin\r\n"])
def test_a_file_gives_the_input_and_options_override_it(write, encoding, text):
    file = write({"key": text.encode(encoding)}) / "key"
    for source in (file, "-"):
        key = taikit("keys", "create", "--file", source, "--role", "editor", "--json", stdin=file.read_bytes()).json[
            "data"
        ]
        assert (key["name"], key["role"]) == ("no", "editor")


def test_jq_filters_the_envelope_and_keeps_the_exit_status(ingest):
    ingest({"a": "5432"})
    ran = taikit("impact", "5432", "--jq", ".data[0].path, .meta.bySource")
    assert (ran.status, ran.lines) == (1, ["a", '{"doc":1}'])
    assert taikit("keys", "show", "nobody", "--jq", ".code").out == "not-found\n"


def test_a_slip_in_a_filter_never_costs_a_secret(kit):
    assert taikit("keys", "create", "a", "--jq", ".data.key |").status == 2
    assert kit.call("keys.list")["data"] == []
    ran = taikit("keys", "create", "a", "--jq", ".data.key.oops")
    assert (ran.status, ran.json["data"]["key"][:3]) == (2, "tk_")


@pytest.mark.parametrize(
    "arguments",
    [
        ["impact", "5432"],
        ["impact", "5432", "--json"],
        ["impact", "5432", "--jq", ".data[].snippet"],
        ["docs", "get", "1"],
        ["docs", "list"],
    ],
)
def test_stored_text_cannot_send_control_codes(ingest, arguments):
    ingest({"a\x1b[2J\n5432": ("\ufeff" + HOSTILE + "\n").encode()})
    for shown in (taikit(*arguments).out, without_colour(in_terminal(*arguments))):
        assert "5432" in shown
        assert not set(shown) & set("\x1b\x07\x9b\u202e\r")


def test_output_survives_a_terminal_that_is_not_utf8(ingest):
    ingest({"a": "5432 数据库 🎉"})
    assert taikit("impact", "5432", PYTHONIOENCODING="ascii").status == 1
    assert taikit("impact", "5432", "--json", PYTHONIOENCODING="ascii").json["data"][0]["snippet"] == "5432 数据库 🎉"


def test_a_closed_pipe_is_quiet_and_keeps_the_verdict(ingest):
    ingest({"a": "5432 and some more text\n" * 20_000})
    with subprocess.Popen([TAIKIT, "impact", "5432"], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.readline()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


@pytest.mark.databases
def test_ctrl_c_is_quiet(tmp_path):
    os.mkfifo(tmp_path / "input")
    with subprocess.Popen(
        ["env", "--default-signal=INT", TAIKIT, "impact", "--file", tmp_path / "input"], stderr=subprocess.PIPE
    ) as process:
        with (tmp_path / "input").open("w"):
            process.send_signal(signal.SIGINT)
            assert process.wait() == 130
        assert process.stderr.read().strip() == b""


@pytest.mark.parametrize(
    ("words", "expected"),
    [("k", ["keys"]), ("keys ro", ["rotate"]), ("keys create x --role e", ["editor"]), ("impact --exa", ["--exact"])],
)
@pytest.mark.databases
def test_the_shell_completes(words, expected):
    ran = taikit(_TAIKIT_COMPLETE="bash_complete", COMP_WORDS=f"taikit {words}", COMP_CWORD=str(len(words.split())))
    assert ran.lines == [f"plain,{each}" for each in expected]


def test_a_terminal_gets_a_table_and_a_pipe_gets_fields(new_key):
    new_key(name="ci")
    assert without_colour(in_terminal("keys", "list")).split()[:3] == ["Id", "Name", "Role"]
    assert taikit("keys", "list").out.split("\t")[1:5] == ["ci", "viewer", "global", "active"]
