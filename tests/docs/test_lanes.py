import random
import subprocess

import pytest

from taikit.docs.secret_names import holds_secrets


@pytest.mark.parametrize(
    "path",
    ".env .env.local prod.env a/.ENV .envs/django tls.key a.pem id_rsa id_ed25519_work .pgpass .netrc credentials"
    " gcp-credentials.json secrets.yaml secrets/db .ssh/config terraform.tfstate prod.env.bak secrets.yml~".split(),
)
def test_a_secret_holding_name_is_private(path):
    assert holds_secrets(path)


@pytest.mark.parametrize(
    "path", ["environment.md", "id_rsa.pub", "keyboard.conf", "secretary.txt", "secrets.py", "env"]
)
def test_a_name_that_only_looks_like_one_is_not(path):
    assert not holds_secrets(path)


def test_git_ignored_files_are_read_and_private(ingest, lanes, places):
    ingest({".gitignore": "\ufefflive/\r\n*.local\r\n!\r\n", "live/a": "5432", "b.local": "5432", "c": "5432"})
    assert len(places("5432")) == 3
    assert lanes() == {".gitignore": "global", "live/a": "private", "b.local": "private", "c": "global"}


def test_a_new_ignore_rule_holds_from_the_next_question(ingest, write, lanes):
    ingest({"deep/a": "1"})
    write({".gitignore": "a"})
    assert lanes()["deep/a"] == "private"
    write({".gitignore": "b"})
    assert lanes()["deep/a"] == "global"


def test_rules_above_the_root_and_outside_the_work_tree_count(kit, write, lanes):
    write({".gitconfig": "[core]\n\texcludesFile = ~/ignore\n", "ignore": "by-user"}, "user")
    names = ["above", "by-repository", "by-user", "plain"]
    repository = write({".gitignore": "above", ".git/info/exclude": "by-repository"} | {f"etc/{n}": "1" for n in names})
    kit.call("docs.ingest", paths=[repository / "etc"])
    assert [path for path, lane in lanes().items() if lane == "global"] == ["plain"]


@pytest.mark.parametrize("seed", range(25))
def test_private_files_are_those_that_git_ignores(ingest, lanes, seed):
    chance = random.Random(seed)
    patterns = "* */ a b/ /a x *.y a/x /x **/b a/** a/* b/*.y ? [xz] a/**/x".split()
    files = {
        "/".join([*chance.choices("ab", k=chance.randrange(4)), chance.choice(["x", "z", "x.y"])]): "1"
        for _ in range(25)
    }
    for folder in ("", "a/", "b/a/"):
        files[f"{folder}.gitignore"] = "\n".join(
            chance.choice(["", "", "!"]) + each for each in chance.sample(patterns, 3)
        )
    root = ingest(files)
    subprocess.run(["git", "init", "-q"], cwd=root, check=True)
    ignored = subprocess.check_output(["git", "ls-files", "-oi", "--exclude-standard"], cwd=root, text=True).split()
    assert {path for path, lane in lanes().items() if lane == "private"} == set(ignored)


def test_a_link_is_no_more_readable_than_its_target(kit, write, ingest, lanes):
    outside, team = write({"a": "1"}, "outside"), ingest({"t": "1"}, "team", scope="team")
    root = write({".env": "1", ".gitignore": "live", "live": "1", "plain": "1", ".git/config": "1"})
    targets = {
        "to-env": ".env",
        "to-live": "live",
        "to-git": ".git/config",
        "to-outside": outside / "a",
        "out": outside,
    }
    for name, target in (targets | {"to-plain": "plain", "to-team": team / "t"}).items():
        (root / name).symlink_to(target)
    kit.call("docs.ingest", paths=[root])
    found = lanes()
    assert {found[name] for name in ("to-env", "to-live", "to-git", "to-outside", "out/a")} == {"private"}
    assert (found["to-plain"], found["to-team"]) == ("global", "team")
    write({".gitignore": "plain"})
    assert lanes()["to-plain"] == "private"


@pytest.mark.parametrize(
    ("text", "lane", "noticed"),
    [
        ("---\nscope: ops\n---\n", "ops", False),
        ("\ufeff\r\n--- \r\nScope: 'Ops' # why\r\n---\r\n", "ops", False),
        ('+++\nscope = "ops"\n+++\n', "ops", False),
        ("---\ntitle: x\ndate: 2027-13-45\n---\n", "global", False),
        ("---\n\nA rule, and no front matter.\n", "global", False),
        ("---\nscope: [ops\n---\n", "private", True),
        ("---\nscope: ops\n", "private", True),
        ("---\nscope:ops\n---\n", "private", True),
        ("---\nscope: [a, b]\n---\n", "private", True),
        ("---\nscope: ops\nscope: global\n---\n", "private", True),
    ],
)
def test_front_matter_sets_the_lane_or_fails_closed(kit, write, lanes, text, lane, noticed):
    notices = kit.call("docs.ingest", paths=[write({"a.md": text})])["data"]["notices"]
    assert (lanes()["a.md"], bool(notices)) == (lane, noticed)


def test_front_matter_never_moves_a_file_out_of_private(ingest, lanes):
    opened = "---\nscope: global\n---\n"
    ingest({".gitignore": "a.md", "a.md": opened, "secrets/b.md": opened})
    ingest({"c.md": opened}, "vault", scope="private")
    assert [path for path, lane in lanes().items() if lane != "private"] == [".gitignore"]


def test_out_of_lane_text_is_given_by_no_route(server, new_key, ingest):
    ingest({"a.md": "---\nscope: ops\n---\n# Zebra\nquartz 5432\n", ".env": "quartz=5432", "b": "5432"})
    key = new_key(role="editor")
    reply = server.post("/api/impact", {"subject": "5432"}, key)
    hidden = [hit for hit in reply.json["data"] if not hit["inScope"]]
    assert [(hit["path"], hit["scope"], hit["title"], hit["snippet"]) for hit in hidden] == [
        (".env", "private", None, None),
        ("a.md", "ops", None, None),
    ]
    assert (reply.json["meta"]["available"], reply.json["meta"]["withheld"]) == (3, 2)
    refused = [
        server.request(method, f"/api/docs/{hit['typedId']}", key=key) for hit in hidden for method in ("GET", "DELETE")
    ]
    refused += [
        server.post("/api/impact", {"subject": "x", "scopes": ["ops"]}, key),
        server.get("/api/docs?scopes=ops", key),
    ]
    assert {each.status for each in refused} == {403}
    others = [
        server.get("/api/docs", key),
        server.get("/api/docs/roots", key),
        server.post("/api/impact", {"subject": "quar"}, key),
    ]
    assert others[0].json["meta"]["available"] == 1
    assert not any(b"Zebra" in each.body or b"quartz" in each.body for each in [reply, *refused, *others])


def test_a_key_declares_global_unless_it_names_the_lanes_that_it_holds(server, new_key, admin, ingest, kit):
    ingest({".env": "5432", "b": "5432"})

    def shown(key, **more):
        return [
            hit["path"]
            for hit in server.post("/api/impact", {"subject": "5432"} | more, key).json["data"]
            if hit["inScope"]
        ]

    for key in (new_key(lanes=["private"]), admin):
        assert (shown(key), shown(key, scopes=["private"])) == (["b"], [".env"])
        assert shown(key, scopes=["global", "private"]) == [".env", "b"]
    assert shown(server.operator_key) == [".env", "b"]


def test_front_matter_holds_for_a_link_and_a_backup(kit, write, lanes):
    root = write(dict.fromkeys(["notes.md", "notes.md~", "notes.md.bak"], "---\nscope: private\n---\n"))
    (root / "README").symlink_to("notes.md")
    kit.call("docs.ingest", paths=[root])
    assert list(lanes().values()) == ["private"] * 4


def test_an_editor_cannot_remove_or_list_what_is_in_a_lane_that_it_lacks(server, new_key, ingest, lanes):
    ingest({".env": "x", "a": "x"})
    owner, other, root = new_key(role="editor"), new_key(role="editor"), {"machine": "m", "path": "/etc"}
    assert server.post("/api/docs/upload", root | {"files": [{"path": "b.env"}]}, owner).status == 200
    refused = [server.request("DELETE", f"/api/docs/{source}", key=other) for source in ("infra", "etc")]
    refused += [server.post("/api/docs/upload", root | {"removed": ["b.env"]}, other)]
    refused += [server.get("/api/docs/stamps?machine=m&path=/etc", other)]
    assert ({reply.status for reply in refused}, len(lanes())) == ({403}, 3)
    assert server.request("DELETE", "/api/docs/etc", key=owner).status == 200
