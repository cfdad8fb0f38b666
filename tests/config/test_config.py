import socket
import stat

import pytest

from support.processes import taikit

pytestmark = pytest.mark.databases("sqlite")


@pytest.fixture
def closed_port():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        yield closed.getsockname()[1]


def test_set_keeps_comments_and_spelling_and_unset_takes_it_out(write, home):
    write({"config.toml": "# mine\r\nPort = 81  # the old one\r\nthreads = 2\r\n".encode("utf-16")}, "home")
    assert taikit("config", "set", "port", "82").status == 0
    assert taikit("config", "set", "cors-origins", "https://a.example, https://b.example").status == 0
    assert taikit("config", "unset", "threads").out == "threads: 8\n"
    expected = '# mine\nPort = 82  # the old one\ncors_origins = ["https://a.example", "https://b.example"]\n'
    assert (home / "config.toml").read_text() == expected
    assert (taikit("config", "get", "port").out, taikit("config", "get", "base_url").out) == ("82\n", "")
    assert stat.S_IMODE((home / "config.toml").stat().st_mode) == 0o600


def test_show_says_where_each_comes_from_and_masks_secrets(write):
    write({"config.toml": 'port = 81\nthreads = 2\nadmin_token = "hunter2"'}, "home")
    rows = [line.split("\t") for line in taikit("config", "show", TAIKIT_THREADS="3").lines]
    assert [row for row in rows if row[2] != "default" and row[0] != "home"] == [
        ["port", "81", "file"],
        ["admin_token", "********", "file"],
        ["threads", "3", "environment"],
    ]


@pytest.mark.parametrize(
    ("arguments", "told"),
    [
        (["prot", "1"], "did you mean port?"),
        (["port", "eighty"], "port is not valid"),
        (["cors_origins", "app.example"], "origins such as"),
        (["base_url", "http://[x"], "an http://"),
        (["audit_retention", "0s"], "above zero"),
        (["home", "/x"], "TAIKIT_HOME"),
        (["no_auth", "true"], "loopback only"),
        (["admin_token", "hunter2"], "is a secret"),
    ],
)
def test_a_wrong_value_changes_nothing(write, home, arguments, told):
    write({"config.toml": 'host = "0.0.0.0"'}, "home")
    ran = taikit("config", "set", *arguments)
    assert (ran.status, told in ran.err, (home / "config.toml").read_text()) == (2, True, 'host = "0.0.0.0"')


def test_check_lists_every_problem_and_set_and_unset_can_mend_them(write):
    write({"config.toml": 'port = "eighty"\nthreads = 0\nprot = 1'}, "home")
    ran = taikit("config", "check")
    assert (ran.status, [line.split()[0] for line in ran.lines]) == (1, ["port", "threads", "prot"])
    taikit("config", "set", "port", "80"), taikit("config", "unset", "threads"), taikit("config", "unset", "prot")
    assert taikit("config", "check").status == 0


def test_a_file_that_does_not_parse_is_not_overwritten(write, home):
    write({"config.toml": "port ="}, "home")
    assert (taikit("config", "set", "port", "1").status, (home / "config.toml").read_text()) == (2, "port =")


def test_a_database_that_cannot_be_reached_can_be_set_right(closed_port):
    assert taikit("config", "set", "database_url", stdin=b"postgresql://127.0.0.1:%d/none\n" % closed_port).status == 0
    assert taikit("keys", "list").status == 3
    assert taikit("config", "unset", "database_url").status == 0
    assert taikit("keys", "list").status == 0


def test_a_url_in_the_file_can_be_taken_out_again(closed_port):
    taikit("config", "set", "url", f"http://127.0.0.1:{closed_port}")
    assert (taikit("config", "unset", "url").status, taikit("keys", "list").status) == (0, 0)
