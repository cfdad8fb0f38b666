import os
import shutil

import pytest

from support.processes import in_terminal, taikit, without_colour


def verdict(*arguments, **more):
    ran = taikit("impact", *arguments, "--json", **more)
    return ran.status, ran.json["meta"]["verdict"], [reason["code"] for reason in ran.json["meta"]["reasons"]]


def test_a_hit_says_where_and_what(kit, ingest):
    ingest({"etc/app.conf": "\n   host = db:5432\n"})
    reply = kit.call("impact", subject=" 5432 ")
    assert reply["data"] == [
        {
            "subject": "5432",
            "sourceType": "doc",
            "typedId": "doc:1",
            "title": "app.conf",
            "source": "infra",
            "path": "etc/app.conf",
            "line": 2,
            "citation": "doc:infra/etc/app.conf#chunk0",
            "match": "exact",
            "snippet": "host = db:5432",
            "highlight": [10, 14],
            "scope": "global",
            "inScope": True,
            "kind": "config",
            "within": None,
            "via": None,
        }
    ]
    assert reply["meta"] == {
        "returned": 1,
        "available": 1,
        "truncated": False,
        "limit": 50,
        "verdict": "dependents",
        "withheld": 0,
        "bySource": {"doc": 1},
        "searched": 1,
        "copies": [],
        "reasons": [],
        "nearMisses": [],
        "byKind": {"config": 1},
        "setAside": {"excluded": 0, "ignored": 0, "unaffected": 0, "kind": 0},
        "failOn": ["config", "code", "record", "comment", "doc", "generated"],
        "subjects": [
            {
                "subject": "5432",
                "verdict": "dependents",
                "available": 1,
                "dependents": {"file": 1},
                "mentions": {"file": 1},
            }
        ],
    }


def test_names_and_link_targets_are_hits_but_the_roots_own_path_is_not(kit, write, places):
    disk, root = write({"x": ""}, "disk7"), write({"redis/a.conf": "x", "data/b": "x"})
    (root / "store").symlink_to(disk)
    kit.call("docs.ingest", paths=[root])
    assert (places("redis"), places("infra"), places(str(root))) == (["redis/a.conf:None"], [], [])
    assert (places(str(root / "data")), places(str(disk))) == (["data/b:None"], ["store:None"])


def test_exact_hits_come_first_and_pages_cover_every_hit_once(kit, ingest, places):
    ingest({"a": "-p5432\n" * 70, "b": "5432\n" * 70})
    everything, paged, cursor = places("5432", limit=10_000), [], None
    assert everything == [f"{name}:{line}" for name in "ba" for line in range(1, 71)]
    for _ in range(3):
        paged += places("5432", cursor=cursor)
        meta = kit.call("impact", subject="5432", cursor=cursor)["meta"]
        cursor = meta.get("cursor")
        assert (meta["available"], meta["truncated"]) == (140, cursor is not None)
    assert (paged, cursor) == (everything, None)


def test_a_pipe_gets_every_hit_here_and_from_a_server(ingest, server, admin):
    ingest({"a": "5432\n" * 10_050})
    every = [f"a:{line}:5432" for line in range(1, 10_051)]
    assert (
        taikit("impact", "5432").lines
        == taikit("impact", "5432", "--url", server.url, TAIKIT_API_KEY=admin).lines
        == every
    )
    assert taikit("impact", "5432", "--limit", "2").lines == every[:2]
    assert len(taikit("impact", "5432", "--json").json["data"]) == 50


def test_it_answers_from_the_files_as_they_are_now(ingest, write, places):
    root = ingest({"edited": "1111", "deleted": "5432", "moved/a": "5432"})
    write({"edited": "5432", "new/deep/b": "5432"})
    (root / "deleted").unlink()
    (root / "moved").rename(root / "here")
    assert places("5432") == ["edited:1", "here/a:1", "new/deep/b:1"]


def test_an_edit_that_keeps_the_size_and_the_time_is_seen(ingest, places):
    file = ingest({"a": "0000"}) / "a"
    for port in range(1000, 1200):
        before = file.stat()
        file.write_text(str(port))
        os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
        assert places(str(port)) == ["a:1"]


def test_a_root_that_is_a_link_follows_it(kit, write, tmp_path, places):
    link = tmp_path / "current"
    link.symlink_to(write({"a": "x"}, "v1"))
    kit.call("docs.ingest", paths=[link])
    link.unlink()
    link.symlink_to(write({"a": "5432"}, "v2"))
    assert places("5432") == ["a:1"]


def test_with_paths_only_they_are_searched_and_nothing_is_created(write, home, tmp_path):
    write({"a": "5432"}, "x/etc"), write({"a": "5432", "b": "5432"}, "y/etc")
    ran = taikit("impact", "5432", "x/etc/", "y/etc/a", "x/etc", cwd=tmp_path)
    assert (ran.status, sorted(ran.lines), home.exists()) == (1, ["x/etc/a:1:5432", "y/etc/a:1:5432"], False)
    assert taikit("impact", "5432", "nowhere").status == 2


def test_a_project_narrows_the_search(ingest, places):
    ingest({"a": "5432"}, "one", project="one"), ingest({"b": "5432"}, "two", project="two")
    assert places("5432", project="two") == ["b:1"]
    assert taikit("impact", "5432").lines == ["one/a:1:5432", "two/b:1:5432"]
    assert verdict("5432", "--project", "typo") == (3, "uncertain", ["nothing-to-search"])


def test_the_exit_status_is_the_verdict(ingest):
    ingest({"a": "postgresql 15432 feedback redis"})
    assert verdict("redis") == (1, "dependents", [])
    assert verdict("5432") == verdict("db") == verdict("postgres", "--exact") == (0, "clear", [])
    assert verdict("postgres") == (3, "uncertain", ["near-misses"])
    ran = taikit("impact", "postgres")
    assert (ran.out, "a:1:postgresql" in ran.err) == ("", True)


def test_with_nothing_to_search_it_is_uncertain(write):
    assert verdict("5432") == (3, "uncertain", ["nothing-to-search"])
    assert verdict("5432", write({"a": bytes(99)})) == (3, "uncertain", ["nothing-to-search"])


def test_a_vanished_root_is_uncertain_though_others_are_clear(ingest):
    ingest({"a": "x"}, "other")
    root = ingest({"a": "x"})
    shutil.rmtree(root)
    assert verdict("5432") == (3, "uncertain", ["root-missing"])
    root.mkdir()
    assert verdict("5432") == (3, "uncertain", ["root-empty"])


@pytest.mark.parametrize(
    ("locked", "code"), [("b", "file-unreadable"), ("d", "file-unreadable"), (".", "root-unreadable")]
)
@pytest.mark.parametrize("on_the_spot", [False, True])
def test_what_cannot_be_read_is_uncertain_until_it_can(ingest, write, locked, code, on_the_spot):
    root = ingest({"a": "x"})
    write({"b": "x", "d/c": "x"})
    arguments = ["5432", *([root] if on_the_spot else [])]
    (root / locked).chmod(0)
    for _ in range(2):
        status, _, codes = verdict(*arguments, unprivileged=True)
        assert (status, code in codes) == (3, True)
    (root / locked).chmod(0o755)
    assert verdict(*arguments, unprivileged=True) == (0, "clear", [])


def test_a_terminal_gets_hits_by_file_with_the_match_marked(ingest):
    ingest({"a.conf": "port 5432\n[bold]x[/] :smile: -p5432\n"})
    shown = in_terminal("impact", "5432")
    assert "\x1b[1;31m5432\x1b[0m" in shown
    assert [line.strip() for line in without_colour(shown).splitlines()] == [
        "5432: 1 file depends on it",
        "",
        "a.conf",
        "├── 1  port 5432",
        "└── 2  [bold]x[/] :smile: -p5432  partial",
        "",
        "2 hits in 1 file searched.",
    ]
