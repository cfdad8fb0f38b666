import json
import subprocess

import pytest

from support.processes import REPOSITORY, in_terminal, taikit, without_colour
from taikit.core.documents import parse_document

COMPOSE = """services:
  db:
    image: x
    ports: ["5432:5432"]
  cache:
    image: y
  app:
    depends_on: [db, cache]
"""


def test_hits_sort_by_kind_and_then_by_match(kit, ingest):
    ingest(
        {
            **dict.fromkeys(["README.md", "a.log", "yarn.lock", "a.svg", "a.min.js"], "5432"),
            "a.py": "x = 1  # 5432\nurl = 'a #5432'\n",
            "z.conf": "; no\n-p5432 # 5432\nPORT=5432\n#5432\nuse $PORT\n",
        }
    )
    reply = kit.call("impact", subject="5432")
    assert [(hit["path"], hit["line"], hit["kind"], hit["match"]) for hit in reply["data"]][:7] == [
        ("z.conf", 3, "config", "exact"),
        ("z.conf", 2, "config", "partial"),
        ("z.conf", 5, "config", "indirect"),
        ("a.py", 2, "code", "exact"),
        ("a.py", 1, "comment", "exact"),
        ("z.conf", 4, "comment", "exact"),
        ("README.md", 1, "doc", "exact"),
    ]
    assert reply["meta"]["byKind"] == {"config": 3, "code": 1, "comment": 2, "doc": 1, "generated": 4}


def test_within_names_the_enclosing_block(kit, ingest):
    ingest(
        {
            "a.service": "ExecStart=x 5432",
            "a.tf": 'resource "rule" "db" {\n  in {\n    port = 5432\n  }\n}',
            "compose.yml": COMPOSE,
            "crontab": "@daily x 5432",
            "k.yaml": "kind: Service\nspec:\n  port: 5432\nmetadata:\n  name: sql\n",
            "nginx.conf": "server {\n  location / {\n    proxy_pass http://x:5432;\n  }\n  server_name a.lan;\n}",
        }
    )
    hits = kit.call("impact", subject="5432", direct=True)["data"]
    assert [hit["within"] for hit in hits] == ["a.service", "rule.db", "db", "crontab at @daily", "sql", "a.lan"]


@pytest.mark.parametrize(
    ("options", "status", "listed", "aside"),
    [
        ([], 1, 2, [0, 1, 0, 0]),
        (["--fail-on", "config"], 0, 2, [0, 1, 0, 2]),
        (["--fail-on", "config,code"], 1, 2, [0, 1, 0, 1]),
        (["--exclude", "tests/", "--exclude", "*.md"], 0, 0, [2, 1, 0, 0]),
        (["--exclude", "tests/**", "--fail-on", "code"], 0, 1, [1, 1, 0, 1]),
        (["--exclude", "infra/tests/*"], 1, 1, [1, 1, 0, 0]),
    ],
)
def test_what_is_set_aside_does_not_decide_but_is_counted(ingest, options, status, listed, aside):
    ingest({"README.md": "5432", "tests/deep/a.py": "5432", "a.conf": "port 5432  # taikit:ignore"})
    ran = taikit("impact", "5432", *options, "--json")
    assert (ran.status, len(ran.json["data"]), list(ran.json["meta"]["setAside"].values())) == (status, listed, aside)


def test_a_gate_never_turns_doubt_into_clear(ingest):
    ingest({"README.md": "postgres", "a.conf": "postgresql"})
    assert taikit("impact", "postgres", "--fail-on", "config").status == 3
    assert taikit("impact", "postgres", "--fail-on", "configs").status == 2
    assert taikit("impact", "postgres", "--exclude", "!a").status == 2


@pytest.mark.parametrize(
    ("subjects", "status"), [("1111\n2222", 0), ("1111\nredi", 3), ("redi\n\n 5432 \n5432", 1), ("\n", 2)]
)
def test_the_worst_verdict_of_many_subjects_wins(ingest, subjects, status):
    root = ingest({"a": "5432 redis"})
    for paths in ([], [root]):
        assert (
            taikit("impact", "--stdin", *paths, stdin=subjects.replace("\n", "\r\n").encode("utf-16")).status == status
        )


@pytest.fixture
def repository(write):
    root = write(
        {
            "compose.yml": COMPOSE,
            ".env": "NAS=10.0.0.5\nDATA=/srv/data\nDB_PASSWORD=9999\n",
            "bin/backup.sh": "psql -p 5432 -h nas.lan\nls /srv/data $NAS\nsleep 9999\n",
            "cron": "@daily bin/backup.sh\n",
            "README.md": "Port 5432.\n",
            "other/compose.yml": "services:\n  db:\n    image: z\n    ports: [7000-7003:7000-7003]\n    environment: {}\n  b:\n    depends_on: [db]\n",
            "other/ping.sh": "curl localhost:7003\n",
            "chart/values.yaml": "img:\n  tag: a\n",
            "chart/templates/a.yaml": "a: {{ .Values.img.tag }}\n",
            "group_vars/all.yml": "ntp: a\nlist:\n  - a\n  - b\n",
            "a.j2": "{{ ntp }} {{ list }}\n",
            "a.tf": "locals {\n  nm = 1\n}\nx = local.nm\n",
        }
    )
    for command in (
        ["init", "-q"],
        ["add", "."],
        ["-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "a"],
    ):
        subprocess.run(["git", *command], cwd=root, check=True)
    return root


def verdicts(repository, *arguments):
    ran = taikit("impact", "--json", "--diff", *arguments, cwd=repository / "bin")
    return ran.status, {each["subject"]: each["verdict"] for each in ran.json["meta"]["subjects"]}


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("compose.yml", '"5432:5432"', '"5433:5432"', (1, {"5432": "dependents"})),
        ("compose.yml", "  cache:\n    image: y\n", "", (1, {"cache": "dependents"})),
        ("compose.yml", "image: y", "image: y:16", (0, {})),
        (".env", "NAS=", "NAS_HOST=", (1, {"NAS": "dependents"})),
        (".env", "10.0.0.5", "10.0.0.6", (0, {"10.0.0.5": "clear"})),
        (".env", "/srv/data", "/mnt/data", (1, {"/srv/data": "dependents"})),
        (".env", "9999", "8888", (0, {})),
        (".env", "NAS=10.0.0.5\nDATA=/srv/data", "DATA=/srv/data\r\nNAS=10.0.0.5", (0, {})),
        ("bin/backup.sh", "nas.lan", "nas2.lan", (0, {"nas.lan": "clear"})),
        ("compose.yml", "db", "db-main", (0, {"db": "clear"})),
        ("other/compose.yml", "7003", "7002", (1, {"7003": "dependents"})),
        ("chart/values.yaml", "tag", "version", (1, {".Values.img.tag": "dependents"})),
        ("group_vars/all.yml", "ntp: a\n", "", (1, {"ntp": "dependents"})),
        ("group_vars/all.yml", "  - b\n", "", (0, {})),
        ("a.tf", "  nm", "  name", (1, {"local.nm": "dependents"})),
        ("README.md", "5432", "", (0, {})),
    ],
)
def test_a_diff_asks_about_what_it_takes_away(repository, home, path, old, new, expected):
    (repository / path).write_text((repository / path).read_text().replace(old, new))
    assert (verdicts(repository), home.exists()) == (expected, False)


def test_a_diff_knows_revisions_and_moved_files(repository, tmp_path):
    subprocess.run(["git", "mv", "bin/backup.sh", "bin/nightly.sh"], cwd=repository, check=True)
    subprocess.run(
        ["git", "-c", "user.name=a", "-c", "user.email=a@example.com", "commit", "-qm", "b"], cwd=repository, check=True
    )
    assert verdicts(repository) == (0, {})
    assert (
        verdicts(repository, "HEAD~1") == verdicts(repository, "HEAD~1...HEAD") == (1, {"bin/backup.sh": "dependents"})
    )
    assert taikit("impact", "--diff", "nosuch", cwd=repository).status == 2
    assert taikit("impact", "--diff", cwd=tmp_path / "user", GIT_CEILING_DIRECTORIES=str(tmp_path)).status == 2


def test_the_pre_commit_hook_fails_a_change_that_breaks_something(repository):
    [hook] = parse_document((REPOSITORY / ".pre-commit-hooks.yaml").read_text(), "hooks")
    command = [*hook["entry"].split()[1:], *hook["args"]]
    assert taikit(*command, cwd=repository).status == 0
    (repository / "compose.yml").write_text(COMPOSE.replace("5432", "5433"))
    ran = taikit(*command, cwd=repository)
    assert (ran.status, ran.lines[0]) == (1, "bin/backup.sh:1:psql -p 5432 -h nas.lan")


@pytest.fixture
def chain(ingest):
    return ingest({"a, b/compose.yml": COMPOSE, 'x"].md': "5432 100% [a](b) {0}\n"})


def test_a_terminal_opens_with_the_verdict_draws_chains_and_folds_docs(chain):
    assert without_colour(in_terminal("impact", "5432")).splitlines() == [
        "5432: 2 services and 1 other file depend on it",
        "",
        "a, b/compose.yml",
        '└── 4  ports: ["5432:5432"]  in db',
        "    └── 8  depends_on: [db, cache]  in app  via service db",
        "",
        "Also 1 hit in docs: a pipe or --json lists them.",
        "3 hits in 2 files searched.",
    ]


def test_mermaid_gives_the_graph_with_names_as_text(chain):
    assert taikit("impact", "5432", "--format", "mermaid").lines == [
        "flowchart LR",
        '    s0(["5432"])',
        '    s0 --> h0["db<br>a#44; b/compose.yml:4"]',
        '    h0 -.->|"service db"| h1["app<br>a#44; b/compose.yml:8"]',
        '    s0 --> h2["x#34;#93;.md:1"]',
    ]


def test_github_annotations_name_files_from_the_working_folder(chain):
    ran = taikit("impact", "5432", "--format", "github", "--fail-on", "config", cwd=chain.parent)
    assert (ran.status, ran.lines[1:]) == (
        1,
        [
            "::error file=infra/a%2C b/compose.yml,line=8,title=taikit impact 5432::app depends on 5432 through"
            " service db (infra/a, b/compose.yml:4): depends_on: [db, cache]",
            '::notice file=infra/x"].md,line=1,title=taikit impact 5432::This line depends on 5432: 5432 100%25 [a](b) {0}',
        ],
    )


def test_sarif_has_a_rule_and_a_place_for_each_hit(chain):
    [run] = json.loads(taikit("impact", "5432", ".", "--format", "sarif", cwd=chain).out)["runs"]
    rules = {rule["id"] for rule in run["tool"]["driver"]["rules"]}
    assert [result["ruleId"] for result in run["results"] if result["ruleId"] in rules] == [
        "literal",
        "service",
        "literal",
    ]
    assert run["results"][1]["relatedLocations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "a%2C%20b/compose.yml"},
        "region": {"startLine": 4},
    }
    assert run["results"][2]["message"]["text"].endswith("\\[a\\](b) {{0}}")


def test_exclude_takes_a_path_as_it_was_typed(write, tmp_path):
    write({"a/x": "5432", "b/x": "1"}, "deep/infra")
    assert taikit("impact", "5432", "deep/infra", "--exclude", "deep/infra/a", cwd=tmp_path).status == 0
