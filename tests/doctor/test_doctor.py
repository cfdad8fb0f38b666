import re
import shutil
import socket
import time

import pytest

from support.processes import REPOSITORY, taikit
from taikit.store import servers

DOCUMENTED = set(re.findall(r"`([a-z-]+)`", (REPOSITORY / "docs/doctor.md").read_text()))


def problems(*arguments, **more):
    """The exit status, and the status of each finding that is not ok."""
    ran = taikit("doctor", "--json", *arguments, **more)
    findings = ran.json["data"]["findings"]
    assert all((finding["fix"] is None) == (finding["status"] == "ok") for finding in findings)
    assert {finding["code"] for finding in findings} <= DOCUMENTED
    return ran.status, {finding["code"]: finding["status"] for finding in findings if finding["status"] != "ok"}


@pytest.fixture
def root(ingest):
    return ingest({"a": "5432"})


@pytest.mark.unmigrated
def test_it_creates_nothing(home, kit):
    assert (problems(), home.exists()) == ((0, {"index-empty": "warn"}), False)
    assert kit.call("db.status")["data"]["format"] == 0


@pytest.mark.databases("sqlite")
def test_it_changes_nothing_and_fix_does(kit, home, root, write):
    kit.close()
    write({"b": "new"})
    home.chmod(0o755), (home / "taikit.db").chmod(0o644)
    before = {file.name: file.read_bytes() for file in home.iterdir()}
    assert problems() == problems() == (1, {"file-mode": "fail", "root-changed": "warn"})
    assert {file.name: file.read_bytes() for file in home.iterdir()} == before
    assert problems("--fix") == problems() == (0, {})


def test_broken_settings_are_a_finding(root, write):
    assert problems(TAIKIT_PROT="1") == (1, {"settings-invalid": "fail"})
    write({"config.toml": "port ="}, "home")
    assert problems("--fix") == (1, {"settings-invalid": "fail"})


@pytest.mark.parametrize("offset", [0, 16384 * 3])
@pytest.mark.parametrize("fix", [[], ["--fix"]])
@pytest.mark.databases("sqlite")
def test_a_damaged_database_is_a_finding(kit, home, root, offset, fix):
    kit.close()
    with (home / "taikit.db").open("r+b") as file:
        file.seek(offset)
        file.write(b"\xff" * 8192)
    assert problems(*fix) == (1, {"database-damaged": "fail"})


def test_a_newer_database_is_a_finding(db, root):
    db.run("PRAGMA user_version = 999" if db.kind == "sqlite" else "INSERT INTO taikit_version VALUES (999)")
    assert problems() == (1, {"database-newer": "fail"})


@pytest.mark.parametrize("table", ["doc_text_index", "doc_name_index", "doc_texts"])
def test_a_broken_index_is_found_and_mended(db, root, places, table):
    db.run(f"DELETE FROM {table}")
    assert problems()[1]["index-broken"] == "fail"
    assert problems("--fix")[0] == 0
    assert (places("5432"), problems()) == (["a:1"], (0, {}))


def test_fix_never_prunes_a_missing_root(root, places):
    shutil.rmtree(root)
    assert problems("--fix") == (1, {"root-missing": "fail"})
    assert places("5432") == ["a:1"]


def test_expired_and_idle_keys_are_warned_of(db, root, new_key):
    for name in ("expired", "idle", "expiring", "fine"):
        new_key(name=name, expires="3d")
    db.run("UPDATE keys SET expires_at = 1 WHERE name = 'expired'")
    db.run("UPDATE keys SET last_used_at = 1 WHERE name = 'idle'")
    db.run("UPDATE keys SET last_used_at = created_at WHERE name = 'expiring'")
    assert problems() == (0, dict.fromkeys(["key-expired", "key-unused", "key-expiring"], "warn"))


def test_exposure_is_warned_of(root):
    assert problems(TAIKIT_HOST="0.0.0.0", TAIKIT_ADMIN_TOKEN="x") == (
        0,
        {"bind-exposed": "warn", "admin-token-weak": "warn"},
    )
    assert problems(TAIKIT_HOST="0.0.0.0", TAIKIT_BASE_URL="https://taikit.example") == (0, {})
    assert problems(TAIKIT_NO_AUTH="true") == (0, {"no-auth": "warn"})


def test_an_installed_contract_that_differs_from_the_code_is_a_finding(root, tmp_path):
    copy = tmp_path / "site/taikit"
    # Bytecode that another process is writing has such a name for a moment.
    unfinished = shutil.ignore_patterns("*.pyc.*")
    shutil.copytree(REPOSITORY / "taikit", copy, ignore=unfinished)
    for name in ("commands", "server", "schemas"):
        shutil.copytree(REPOSITORY / name, copy / name, ignore=unfinished)
    document = copy / "schemas/openapi.json"
    document.write_text(document.read_text().replace("/api/impact", "/api/effect"))
    assert problems(PYTHONPATH=str(copy.parent)) == (1, {"contract-drift": "fail"})


def test_with_a_url_it_checks_that_server(root, server, admin, new_key):
    assert problems("--url", server.url, TAIKIT_API_KEY=admin) == (0, {})
    assert problems("--url", server.url, TAIKIT_API_KEY=new_key()) == (1, {"server-refused": "fail"})
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        assert problems("--url", f"http://127.0.0.1:{closed.getsockname()[1]}") == (1, {"server-unreachable": "fail"})


@pytest.mark.databases("sqlite")
def test_a_database_that_cannot_be_reached_is_a_finding():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"postgresql://taikit@127.0.0.1:{closed.getsockname()[1]}/taikit"
        assert problems("--fix", TAIKIT_DATABASE_URL=url) == (1, {"database-unreachable": "fail"})


def test_jobs_that_were_given_up_and_servers_of_another_version_are_warned_of(kit, db, root):
    kit.call("tick")
    db.run("UPDATE jobs SET state = 'failed'")
    servers.report(db, servers.Server(id="a", machine="nas", url="http://nas", version="0.0.1", home="", started_at=0))
    assert problems() == (0, {"jobs-failed": "warn", "servers-mixed": "warn"})


@pytest.mark.databases("postgresql")
def test_a_clock_that_is_off_is_warned_of(kit, root, monkeypatch):
    monkeypatch.setattr("taikit.doctor.sharing.now", lambda: time.time() + 30)
    assert [each["code"] for each in kit.call("doctor")["data"]["findings"] if each["fix"]] == ["clock-skew"]
