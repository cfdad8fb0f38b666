"""A watched root is not swept, and yet no answer is behind its files."""

import contextlib
import mmap
import os
import random
import shutil
import signal
import socket
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import taikit
from support import processes
from support.processes import hung, wait_until
from taikit.core.caller import Caller
from taikit.docs import index, roots, watch_socket
from taikit.docs.stamps import settle
from taikit.docs.watching import watching

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has inotify")
on_sqlite = pytest.mark.databases("sqlite")


def vouched_for(kit):
    ctx = kit.context(Caller.operator("job"))
    stored = roots.stored(ctx.db)
    current = watch_socket.current(ctx, [root.id for root in stored])
    return [root.source for root in stored if root.id in current]


def hits(kit, subject="5432"):
    found = kit.call("impact", subject=subject, limit=1000)
    return found["meta"]["verdict"], [(hit["path"], hit["line"], hit["scope"]) for hit in found["data"]]


def paths(kit):
    return [path for path, _, _ in hits(kit)[1]]


@pytest.fixture(autouse=True)
def patient(monkeypatch):
    """A watcher that is merely slow is waited for, since a sweep would find what these tests expect to be missed."""
    monkeypatch.setattr(watch_socket, "PATIENCE", 60)


@pytest.fixture
def watch(kit):
    """Watches in this process, as a server does, and gives what the watcher announces."""

    def start(opened=kit):
        said = []
        settle()
        held.enter_context(watching(opened.context(Caller.operator("job")), said.append))
        wait_until(lambda: vouched_for(opened) or said)
        return said

    with contextlib.ExitStack() as held:
        yield start


@contextlib.contextmanager
def written_unseen(path, text):
    """A write through a mapping that stays open makes no event, so only a sweep finds it."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as mapped:
        mapped[: len(text)] = text
        yield


def holder(home):
    """The process that listens on the watcher's socket."""
    with watch_socket.new_socket() as line, watch_socket.address(str(home)) as path:
        line.connect(path)
        return struct.unpack("3i", line.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))[0]


def test_the_cli_and_the_server_skip_the_sweep_but_see_each_save(kit, ingest, serve, admin):
    root = ingest({"mapped/a.conf": "port 1111\n", "b.conf": "nothing\n"})
    server = serve()
    wait_until(lambda: vouched_for(kit))
    with written_unseen(root / "mapped/a.conf", b"port 5432"):
        (root / "b.conf").write_text("port 5432\n")
        assert processes.taikit("impact", "5432").lines == ["b.conf:1:port 5432"]
        (root / "new").mkdir()
        (root / "new/c.conf").write_text("port 5432\n")
        found = server.post("/api/impact", {"subject": "5432"}, admin).json["data"]
        assert [hit["path"] for hit in found] == ["b.conf", "new/c.conf"]
        recalled = kit.call("recall", query="5432")["data"]
        assert sorted(hit["path"] for hit in recalled) == ["b.conf", "new/c.conf"]
        server.stop()
        assert paths(kit) == ["b.conf", "mapped/a.conf", "new/c.conf"]


@on_sqlite
def test_a_hung_watcher_is_not_waited_for_and_a_dead_one_is_replaced(kit, db, home, ingest, serve, monkeypatch):
    root = ingest({"a.conf": "nothing\n"})
    serve("--workers", "2")
    wait_until(lambda: vouched_for(kit))
    first = holder(home)
    with hung([first], db), monkeypatch.context() as impatient:
        impatient.setattr(watch_socket, "PATIENCE", 0.05)
        (root / "a.conf").write_text("port 5432\n")
        assert paths(kit) == ["a.conf"]
        os.kill(first, signal.SIGKILL)
    (root / "b.conf").write_text("port 5432\n")
    assert paths(kit) == ["a.conf", "b.conf"]
    wait_until(lambda: vouched_for(kit))
    assert holder(home) != first


@on_sqlite
@pytest.mark.parametrize("seed", range(int(os.environ.get("TEST_SEEDS", "2"))))
def test_after_any_change_the_answer_is_that_of_a_sweep(kit, ingest, write, watch, tmp_path, seed):
    chance = random.Random(seed)
    root = ingest({"keep.conf": "port 5432\n", "a/x.conf": "port 5432\n", "a/b/y.conf": "\n", "c/x.conf": "\n"})
    outside = write({"x.conf": "\n", "a/y.conf": "port 5432\n"}, "outside")

    def some(kind):
        found = [each for top in (root, outside) for each in sorted(top.rglob("*")) if kind(each)]
        return chance.choice([each for each in found if each.name != "keep.conf"] or [outside / "none"])

    def unused():
        folder = chance.choice([root, some(Path.is_dir), some(Path.is_dir)])
        return folder / chance.choice(["a", "b", "c", "x.conf", "y.conf", "z.conf", "node_modules"])

    def text():
        return "\n" * chance.randrange(5) + chance.choice(["port 5432\n", "port 5432\n", "port 1111\n"])

    def fill(folder):
        (folder / "b").mkdir(parents=True)
        (folder / "b/x.conf").write_text(text())

    changes = [
        *[lambda: some(Path.is_file).write_text(text()), lambda: unused().write_text(text())] * 3,
        *[lambda: fill(unused()), lambda: some(Path.is_dir).rename(unused())] * 2,
        lambda: some(Path.is_file).rename(unused()),
        lambda: some(os.path.islink).unlink(),
        lambda: some(Path.is_file).unlink(),
        lambda: shutil.rmtree(some(Path.is_dir)),
        lambda: os.link(some(Path.is_file), unused()),
        lambda: unused().symlink_to(some(Path.is_file if seed % 2 else Path.exists)),
        lambda: (
            unused().with_name(chance.choice([".gitignore", ".taikitignore"])).write_text(chance.choice("abxy") + "*")
        ),
    ]
    watch()
    with taikit.open(tmp_path / "unwatched") as swept:
        swept.call("docs.ingest", paths=[root])
        for step in range(120):
            for change in chance.choices(changes, k=chance.randint(1, 3)):
                with contextlib.suppress(OSError):
                    change()
            assert hits(kit) == hits(swept), step
            assert vouched_for(kit) == ["infra"]


@on_sqlite
def test_what_no_event_reports_is_found_by_the_periodic_sweep(home, ingest, watch, monkeypatch):
    root = ingest({"a.conf": "port 1111\n"})
    monkeypatch.setenv("TAIKIT_SWEEP_EVERY", "1s")
    with taikit.open(home) as kit:
        watch(kit)
        with written_unseen(root / "a.conf", b"port 5432"):
            wait_until(lambda: paths(kit), pause=0.1)


@on_sqlite
def test_a_write_through_a_mapping_is_seen_when_that_is_closed(kit, ingest, watch):
    root = ingest({"a.conf": "port 1111\n"})
    watch()
    with written_unseen(root / "a.conf", b"port 5432"):
        assert paths(kit) == []
    assert paths(kit) == ["a.conf"]


@on_sqlite
def test_events_that_overflow_the_queue_lose_nothing(kit, ingest, watch):
    room = int(Path("/proc/sys/fs/inotify/max_queued_events").read_text())
    if room > 100_000:
        pytest.skip("this kernel's queue takes too long to fill")
    root = ingest({"busy/a": "", "busy/b": "", "quiet/c.conf": ""})
    watch()
    for _ in range(room // 2):
        os.utime(root / "busy/a")
        os.utime(root / "busy/b")
    (root / "quiet/c.conf").write_text("port 5432\n")
    assert paths(kit) == ["quiet/c.conf"]
    assert vouched_for(kit) == ["infra"]


@on_sqlite
def test_a_root_that_outgrows_the_watches_is_swept(home, ingest, write, watch, monkeypatch):
    ingest({"a.conf": ""})
    monkeypatch.setenv("TAIKIT_MAX_WATCHES", "4")
    with taikit.open(home) as kit:
        said = watch(kit)
        write({f"{number}.conf": "" for number in range(5)} | {"z.conf": "port 5432\n"})
        assert (paths(kit), vouched_for(kit)) == (["z.conf"], [])
    assert len(said) == 1
    assert "infra is swept for each question" in said[0]
    assert "max_watches" in said[0]


@on_sqlite
def test_a_root_that_reaches_a_file_system_without_events_is_swept(kit, ingest, watch):
    (ingest({"a.conf": ""}) / "limits").symlink_to("/proc/sys/fs/inotify")
    assert "does not report changes" in watch()[0]
    assert vouched_for(kit) == []


@on_sqlite
def test_a_root_that_is_moved_replaced_or_emptied_is_noticed(kit, ingest, write, watch, tmp_path):
    root = ingest({"a.conf": "port 1111\n"}, "above/infra")
    watch()
    (tmp_path / "above").rename(tmp_path / "elsewhere")
    assert hits(kit) == ("uncertain", [])
    write({"b.conf": "port 1111\n"}, "above/infra")
    assert (hits(kit), vouched_for(kit)) == (("clear", []), ["infra"])
    (tmp_path / "above").rename(tmp_path / "old")
    write({"c.conf": "port 5432\n"}, "above/infra")
    assert paths(kit) == ["c.conf"]
    (root / "c.conf").unlink()
    assert kit.call("docs.roots")["data"][0]["status"] == "empty"


@on_sqlite
def test_a_disk_that_is_mounted_inside_a_root_is_noticed(ingest):
    private = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.run([*private, "true"], capture_output=True, check=False).returncode:
        pytest.skip("this user may not have mounts of their own")
    root = ingest({"a.conf": "", "disk/hidden.conf": "port 5432\n"})
    script = f"""
import subprocess, sys
sys.path[:0] = {[str(Path(__file__).parent), str(Path(__file__).parent.parent)]}
from test_watcher import *
with taikit.open() as kit, watching(kit.context(Caller.operator("job")), print):
    wait_until(lambda: vouched_for(kit))
    subprocess.run("mount -t tmpfs none disk && echo port 5432 > disk/new.conf", shell=True, check=True)
    assert (paths(kit), vouched_for(kit)) == (["disk/new.conf"], ["infra"])
    subprocess.run(["umount", "disk"], check=True)
    assert paths(kit) == ["disk/hidden.conf"]
"""
    subprocess.run([*private, sys.executable, "-c", script], cwd=root, check=True, timeout=60)


@on_sqlite
@pytest.mark.parametrize("top", ["repo", "repo/infra"])
@pytest.mark.parametrize("rules", ["{top}/.gitignore", "{top}/.git/info/exclude", "user/.config/git/ignore"])
def test_ignore_files_outside_the_watched_folders_count_at_once(kit, ingest, write, watch, lanes, top, rules):
    write({f"{top}/.git/HEAD": ""}, "")
    ingest({"deep/a.conf": "port 5432\n"}, "repo/infra")
    watch()
    assert lanes() == {"deep/a.conf": "global"}
    write({rules.format(top=top): "a.conf\n"}, "")
    assert lanes()["deep/a.conf"] == "private"


@on_sqlite
def test_changes_through_links_from_outside_are_seen(kit, ingest, write, watch):
    root, outside = ingest({"hard.conf": ""}), write({"1/soft.conf": "", "2/soft.conf": "\nport 5432\n"}, "outside")
    (outside / "current").symlink_to("1")
    (root / "soft.conf").symlink_to(outside / "current/soft.conf")
    watch()
    os.link(root / "hard.conf", outside / "hard.conf")
    (outside / "hard.conf").write_text("port 5432\n")
    assert paths(kit) == ["hard.conf"]
    (outside / "current").unlink()
    (outside / "current").symlink_to("2")
    assert paths(kit) == ["hard.conf", "soft.conf"]


def test_what_another_process_does_to_the_index_is_taken_into_account(kit, db, ingest, watch):
    root = ingest({"a.conf": "port 5432\n", "inner/b.conf": "port 5432\n"})
    watch()
    kit.call("docs.ingest", paths=[root / "inner"])
    assert paths(kit) == ["a.conf", "b.conf"]
    with db.transaction():
        index.remove(db, roots.stored(db)[0], ["a.conf"])
    assert paths(kit) == ["a.conf", "b.conf"]


@on_sqlite
def test_saves_and_questions_at_the_same_time_each_see_their_own(kit, ingest, watch):
    root = ingest({f"{name}/a.conf": "" for name in "xyz"})
    watch()

    def save_and_ask(name):
        for number in range(30):
            (root / name / "a.conf").write_text(f"host {name}-{number}.lan\n")
            assert hits(kit, f"{name}-{number}.lan")[1] == [(f"{name}/a.conf", 1, "global")]

    with ThreadPoolExecutor() as threads:
        list(threads.map(save_and_ask, "xyz"))


@on_sqlite
def test_someone_with_other_git_settings_sweeps(kit, ingest, watch, tmp_path):
    root = ingest({"a.conf": "port 1111\n"})
    watch()
    with written_unseen(root / "a.conf", b"port 5432"):
        assert processes.taikit("impact", "5432", XDG_CONFIG_HOME=str(tmp_path)).status == 1


@on_sqlite
def test_a_home_with_a_long_path_is_watched_and_nothing_is_written_in_the_root(write, watch, tmp_path):
    root = write({"a.conf": ""})
    before = root.stat().st_mtime_ns
    with taikit.open(tmp_path / ("long" * 40)) as kit:
        kit.call("docs.ingest", paths=[root])
        assert watch(kit) == []
    assert root.stat().st_mtime_ns == before
