"""A disk that is full, or cannot be written. It is a small tmpfs that only the test's own processes see."""

import contextlib
import subprocess
from pathlib import Path

import pytest

import taikit as library
from support.automations import add, settled
from support.processes import taikit, wait_until

pytestmark = pytest.mark.databases("sqlite")


class Disk:
    def __init__(self, holder, path):
        self.path = path
        self.under = ["nsenter", "--target", str(holder), "--user", "--mount", "--preserve-credentials"]
        self.seen_from_here = Path(f"/proc/{holder}/root{path}")

    def taikit(self, *arguments, **options):
        return taikit(*arguments, under=self.under, **options)

    def fill(self):
        with contextlib.suppress(OSError), (self.seen_from_here / "filler").open("ab", buffering=0) as filler:
            for _ in range(10_000):
                filler.write(bytes(4096))

    def free(self):
        (self.seen_from_here / "filler").unlink()

    def remount(self, mode):
        subprocess.run([*self.under, "mount", "-o", f"remount,{mode}", self.path], check=True)


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """The home is on it."""
    (path := tmp_path / "disk").mkdir()
    script = 'unshare --map-root-user --mount sh -c \'mount -t tmpfs -o size=32m tmpfs "$0" && echo $$ && cat\' "$0"'
    with subprocess.Popen(["sh", "-c", script, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        if not (process := holder.stdout.readline()):
            pytest.skip("this machine lets no process mount a file system of its own")
        monkeypatch.setenv("TAIKIT_HOME", str(path / "home"))
        yield Disk(int(process), path)


def findings(ran):
    return {each["code"] for each in ran.json["data"]["findings"] if each["status"] != "ok"} - {"index-empty"}


def test_on_a_full_disk_each_command_names_the_cause_and_nothing_is_lost(disk, write, tmp_path):
    root, backup = write({"a": "5432"}), tmp_path / "backup.db"
    disk.taikit("docs", "ingest", root)
    disk.taikit("config", "set", "audit_retention", "1y")
    disk.taikit("backup", backup)
    disk.taikit("facts", "add", "Saved before")
    write({"b": "5432"})
    disk.fill()
    for words in (
        ["facts", "add", "Refused"],
        ["impact", "5432"],
        ["config", "set", "audit_retention", "2y"],
        ["restore", backup, "--force"],
        ["serve", "--port", "0"],
    ):
        ran = disk.taikit(*words)
        assert (ran.status, "space" in ran.err) == (3, True), (words, ran)
    assert findings(disk.taikit("doctor", "--json")) == {"disk-full", "database-unreachable"}
    disk.free()
    assert [each["fact"] for each in disk.taikit("facts", "list", "--json").json["data"]] == ["Saved before"]
    assert (len(disk.taikit("impact", "5432").lines), "1y" in disk.taikit("config", "get", "audit_retention").out) == (
        2,
        True,
    )
    assert findings(disk.taikit("doctor", "--json")) == set()


@pytest.mark.parametrize("command", ["backup", "export"])
def test_a_full_target_is_named_and_keeps_its_earlier_copy(disk, home, command):
    target, elsewhere = disk.path / "copy", {"TAIKIT_HOME": str(home)}
    assert disk.taikit(command, target, **elsewhere).status == 0
    earlier = (disk.seen_from_here / "copy").read_bytes()
    disk.fill()
    ran = disk.taikit(command, target, "--force", **elsewhere)
    assert (ran.status, ran.err) == (3, f"error: cannot write {target}: No space left on device\n")
    assert {file.name for file in disk.seen_from_here.iterdir()} == {"copy", "filler"}
    assert (disk.seen_from_here / "copy").read_bytes() == earlier


def test_a_server_on_a_full_disk_reads_on_refuses_writes_and_resumes(disk, serve, upstream):
    key = disk.taikit("keys", "create", "admin", "--role", "admin").out.strip()
    server = serve("--workers", "1", under=disk.under, TMPDIR=str(disk.path))
    remote, acknowledged = library.connect(server.url, key), set()
    remote.call("tools.import", source=f"{upstream.url}/openapi.json")
    remote.call("rules.add", action="allow", tools=["box_restart"])
    add(remote, when={"topic": "go"})
    remote.upload("early", bytes(2_000_000))
    disk.fill()
    for number in range(1000):
        if (reply := server.post("/api/facts", {"fact": f"Fact {number}"}, key)).status != 201:
            break
        acknowledged.add(f"Fact {number}")
    assert (reply.status, "free some space" in reply.json["error"]) == (503, True)
    # Whatever room the log of the database has left is used up too.
    wait_until(lambda: server.post("/api/guard/unfreeze", {}, key).status == 503)
    assert [server.get(path, key).status for path in ("/api/facts", "/api/activity", "/api/tools")] == [200] * 3
    assert server.post("/api/recall", {"query": "fact"}, key).status == 200
    assert server.post("/api/tools/box_restart/call", {"args": {"name": "web"}}, key).status == 503
    assert upstream.calls == [], "a write that cannot be audited is not made"
    upload = server.post("/api/files?name=large", bytes(2_000_000), key, headers={"x-taikit-upload": "1"})
    assert (upload.status, "space" in upload.json["error"]) == (503, True)
    disk.free()
    assert {each["fact"] for each in remote.call("facts.list", limit=1000)["data"]} == acknowledged
    assert settled(remote, remote.call("emit", topic="go")["data"]["runs"][0])["status"] == "ok"
    assert findings(disk.taikit("doctor", "--json")) == set()
    assert "Traceback" not in server.log


def test_a_home_that_is_mounted_read_only_is_named_and_not_called_damaged(disk):
    disk.taikit("facts", "add", "Saved before")
    disk.remount("ro")
    for words in (["facts", "add", "Refused"], ["config", "set", "threads", "2"], ["serve", "--port", "0"]):
        ran = disk.taikit(*words)
        assert (ran.status, "internal" in ran.err) == (3, False), (words, ran)
    assert findings(disk.taikit("doctor", "--json")) == {"home-unusable", "database-unreachable"}
    disk.remount("rw")
    assert len(disk.taikit("facts", "list").lines) == 1


def test_a_home_without_write_permission_is_named_and_works_again_once_it_has_it(home, tmp_path):
    taikit("backup", tmp_path / "backup.db")
    taikit("facts", "add", "Saved before")
    for path, mode in ((home, 0o500), (home / "taikit.db", 0o400)):
        path.chmod(mode)
        for words in (["facts", "add", "Refused"], ["restore", tmp_path / "backup.db", "--force"]):
            ran = taikit(*words, unprivileged=True)
            assert (ran.status, "owner and mode" in ran.err or "Permission denied" in ran.err) == (3, True), ran
        assert "database-damaged" not in findings(taikit("doctor", "--json", unprivileged=True))
        path.chmod(mode | 0o200)
    assert findings(taikit("doctor", "--json", unprivileged=True)) == {"file-unwritable"}
    assert taikit("doctor", "--fix", unprivileged=True).status == 0
    assert taikit("facts", "add", "Saved after", unprivileged=True).status == 0
    assert len(taikit("facts", "list").lines) == 2
