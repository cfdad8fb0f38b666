import pytest

from taikit.core.errors import Invalid
from taikit.core.sources import Sources, load_settings

pytestmark = pytest.mark.databases()


def test_options_beat_variables_which_beat_the_file_which_beats_defaults(write, monkeypatch):
    write({"config.toml": 'port = 1\nthreads = 2\nhost = "::1"'}, "home")
    monkeypatch.setenv("TAIKIT_PORT", "3")
    monkeypatch.setenv("TAIKIT_THREADS", "4")
    settings = Sources(port=5, host=None).valid().settings()
    assert (settings.port, settings.threads, settings.host, settings.max_body_depth) == (5, 4, "::1", 64)
    assert settings.public_url == "http://[::1]:5"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_file_as_windows_saves_it_reads_the_same(write, encoding):
    write({"config.toml": "# café\r\n\r\nPort = 81\r\n".encode(encoding)}, "home")
    assert load_settings().port == 81


@pytest.mark.parametrize(
    ("file", "variables", "message"),
    [
        ("prot = 1", {}, r"prot in .*config.toml is not a setting: did you mean port\?"),
        ("", {"TAIKIT_NOPE": "1"}, "TAIKIT_NOPE is not a setting"),
        ("", {"TAIKIT_PORT": "eighty"}, "TAIKIT_PORT is not valid"),
        ("port = 70000", {}, "port in .* is not valid"),
        ("port = ", {}, "config.toml is not valid TOML"),
        ('home = "/x"', {}, "home cannot be set"),
        ("", {"TAIKIT_UPLOAD_MAX_AGE": "week"}, "TAIKIT_UPLOAD_MAX_AGE must be a duration"),
        ("", {"TAIKIT_JQ_ENGINE": "gojq"}, "TAIKIT_JQ_ENGINE must be jq or pyjq"),
        ("no_auth = true", {"TAIKIT_HOST": "0.0.0.0"}, "loopback only"),
        ("no_auth = true", {"TAIKIT_ADMIN_TOKEN": "x"}, "contradicts admin_token"),
        ("no_auth = true", {"TAIKIT_BASE_URL": "https://taikit.example"}, "contradicts a base_url"),
    ],
)
def test_a_wrong_setting_is_named(write, monkeypatch, file, variables, message):
    write({"config.toml": file}, "home")
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    with pytest.raises(Invalid, match=message):
        load_settings()


def test_an_empty_variable_is_unset(monkeypatch):
    monkeypatch.setenv("TAIKIT_ADMIN_TOKEN", "")
    assert load_settings().admin_token is None
