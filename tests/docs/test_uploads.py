import shutil

import pytest

import taikit as library
from support.processes import taikit


@pytest.fixture
def client(serve, new_key, tmp_path):
    """The CLI of another machine, with an editor's key."""
    server = serve(TAIKIT_MAX_UPLOAD_BYTES="50000")
    variables = {"TAIKIT_URL": server.url, "TAIKIT_API_KEY": new_key(role="editor"), "TAIKIT_MAX_UPLOAD_BYTES": "50000"}
    yield lambda *arguments, **more: taikit(*arguments, TAIKIT_HOME=str(tmp_path / "client"), **variables, **more)
    assert not (tmp_path / "client").exists()


def reasons(kit):
    return [reason["code"] for reason in kit.call("impact", subject="9999")["meta"]["reasons"]]


def test_the_client_sends_the_contents_and_the_lanes(client, write, lanes):
    root = write({".gitignore": "live", "live": "5432", "a": "password=x 5432".encode("utf-16"), "b": bytes(99)})
    assert client("docs", "ingest", root).lines[-1] == "3 added, 0 updated, 0 unchanged, 0 removed, 1 skipped"
    shutil.rmtree(root)
    assert lanes() == {".gitignore": "global", "a": "global", "live": "private"}
    assert client("impact", "5432").lines == [
        "a:1:password=******** 5432",
        "live:1:(withheld: declare the lane with --scope private)",
    ]
    assert client("impact", "9999").status == 0


def test_sending_again_sends_only_changes_in_as_many_batches_as_it_takes(client, write, places):
    root = write({f"f{n}": "x" * 9000 for n in range(20)})
    client("docs", "ingest", root)
    write({"f1": "5432", "new": "5432"})
    (root / "f2").unlink()
    assert (
        client("docs", "ingest", root, "--dry-run").lines[-1].startswith("1 added, 1 updated, 18 unchanged, 1 removed")
    )
    assert places("5432") == []
    assert client("docs", "ingest", root).lines[-1].startswith("1 added, 1 updated, 18 unchanged, 1 removed")
    assert places("5432") == ["f1:1", "new:1"]


def test_what_could_not_be_sent_makes_the_verdict_uncertain(client, kit, write):
    root = write({"a": "x", "big": "x " * 40_000, "locked": "9999"})
    (root / "locked").chmod(0)
    client("docs", "ingest", root, unprivileged=True)
    [reason] = kit.call("impact", subject="9999")["meta"]["reasons"]
    assert "infra/big (too large to store, and on another machine), infra/locked" in reason["message"]


def test_an_old_or_unfinished_copy_is_never_clear(kit, db):
    root = {"machine": "nas", "path": "/etc"}
    kit.call("docs.upload", **root, files=[{"path": "a", "text": "x"}], more=True)
    assert reasons(kit) == ["upload-incomplete"]
    kit.call("docs.upload", **root)
    assert reasons(kit) == []
    db.run("UPDATE roots SET ingested_at = ingested_at - 8 * 86400")
    assert reasons(kit) == ["upload-old"]
    assert kit.call("docs.prune")["data"]["sources"] == []


def test_two_machines_never_overwrite_each_other(kit, places):
    for machine in ("a", "b"):
        kit.call("docs.upload", machine=machine, path="/etc", source="etc", files=[{"path": "hosts", "text": "nas"}])
    assert places("nas") == ["hosts:1", "hosts:1"]


def test_the_server_decides_what_is_private_and_never_reads_an_uploaded_path(kit, write, lanes, places):
    root = write({"big": "5432"})
    files = [{"path": ".env", "text": "x", "lane": "global"}, {"path": "big", "state": "large"}]
    kit.call("docs.upload", machine="nas", path=str(root), files=files)
    assert (lanes()[".env"], places("5432")) == ("private", [])


def test_the_home_folder_of_the_sender_is_one_with_its_tilde(kit, places):
    kit.call("docs.upload", machine="nas", path="/etc", user_home="/home/app", files=[{"path": "a", "text": "~/data"}])
    assert places("/home/app/data") == ["a:1"]


def test_python_can_send_files_too(server, admin, write, places):
    with library.connect(server.url, admin) as remote:
        assert remote.ingest(write({"a": "5432"}), project="lab")["data"]["added"] == 1
    assert places("5432", project="lab") == ["a:1"]
