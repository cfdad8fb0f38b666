import contextlib
import itertools
import os

import pytest

import taikit
from support import postgres
from support.embedder import Embedder
from support.holding import Hold
from support.processes import Server
from support.upstream import Upstream

# Models are fetched once, though each test has a user of its own.
os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))

DATABASES = ("sqlite", "postgresql")


def pytest_generate_tests(metafunc):
    """Every test runs on both databases, unless a `databases` mark names fewer."""
    mark = metafunc.definition.get_closest_marker("databases")
    if kinds := mark.args if mark else DATABASES:
        metafunc.parametrize("database", kinds, indirect=True)


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: item.get_closest_marker("long") is None)


def pytest_terminal_summary(terminalreporter):
    if not postgres.URL:
        terminalreporter.write_line(f"The PostgreSQL half of the suite was skipped, as there is {postgres.MISSING}")


@pytest.fixture(autouse=True)
def database(request, home, new_database, recycled_schema, monkeypatch):
    """The kind of database that the test's home uses. On PostgreSQL it has its tables, unless marked `unmigrated`."""
    kind = getattr(request, "param", "sqlite")
    if kind == "postgresql":
        # The store's own tests are about making those tables.
        is_unmigrated = request.node.get_closest_marker("unmigrated") or request.path.parent.name == "store"
        is_recycled = postgres.URL and not is_unmigrated
        monkeypatch.setenv("TAIKIT_DATABASE_URL", recycled_schema.fresh() if is_recycled else new_database(kind))
    return kind


@pytest.fixture(scope="session")
def recycled_schema():
    with contextlib.closing(postgres.Recycled()) as recycled:
        yield recycled


@pytest.fixture
def new_database(tmp_path):
    """Gives the address of an unused database of either kind."""
    numbers = itertools.count()

    def make(kind):
        if kind == "sqlite":
            return f"sqlite://{tmp_path}/other{next(numbers)}.db"
        if not postgres.URL:
            pytest.skip(postgres.MISSING)
        return made.enter_context(postgres.schema())

    with contextlib.ExitStack() as made:
        yield make


@pytest.fixture
def home(tmp_path, monkeypatch):
    """Every test has a user and a taikit home of its own, and none of the developer's settings."""
    for name in [name for name in os.environ if name.startswith(("TAIKIT_", "XDG_", "GIT_"))]:
        monkeypatch.delenv(name)
    (tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "user"))
    monkeypatch.setenv("TAIKIT_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def kit(home):
    with taikit.open(home) as opened:
        yield opened


@pytest.fixture
def db(kit):
    return kit.store.database()


@pytest.fixture
def write(tmp_path):
    """Write files into a folder, by default `infra`, and give the folder."""

    def write_files(files, folder="infra"):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            path = tmp_path / folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return tmp_path / folder

    return write_files


@pytest.fixture
def ingest(kit, write):
    def write_and_ingest(files, folder="infra", **labels):
        root = write(files, folder)
        kit.call("docs.ingest", paths=[root], **labels)
        return root

    return write_and_ingest


@pytest.fixture
def hold_at(tmp_path, monkeypatch):
    """Each process that is started from then on waits when it comes to this file, until the hold is released."""

    def hold(file):
        monkeypatch.setenv("PYTHONPATH", str(tmp_path / "hold"))
        return held.enter_context(Hold(tmp_path / "hold", file))

    with contextlib.ExitStack() as held:
        yield hold


@pytest.fixture
def places(kit):
    """`path:line` of each hit for a subject."""

    def find(subject, **options):
        return [f"{hit['path']}:{hit['line']}" for hit in kit.call("impact", subject=subject, **options)["data"]]

    return find


@pytest.fixture
def lanes(kit):
    """The lane of each doc, by path."""
    return lambda: {doc["path"]: doc["scope"] for doc in kit.call("docs.list", limit=10_000)["data"]}


@pytest.fixture
def new_key(kit):
    numbers = itertools.count(1)
    return lambda **fields: kit.call("keys.create", **{"name": f"key{next(numbers)}"} | fields)["data"]["key"]


@pytest.fixture
def serve(tmp_path):
    """A server has TEST_WORKERS workers unless its test says. With one, a run does not depend on who accepts."""
    started = []

    def start(*arguments, **variables):
        variables = {"TAIKIT_WORKERS": os.environ.get("TEST_WORKERS", "1")} | variables
        started.append(Server(tmp_path / f"server{len(started)}.log", *arguments, **variables))
        return started[-1]

    yield start
    for each in started:
        each.stop()


@pytest.fixture
def server(serve):
    return serve()


@pytest.fixture
def admin(new_key):
    return new_key(name="admin", role="admin")


@pytest.fixture
def remember(kit):
    return lambda fact, **fields: kit.call("facts.add", fact=fact, **fields)["data"]


@pytest.fixture
def embedder(monkeypatch):
    """The provider of whatever is opened or started from now on."""
    with Embedder() as running:
        monkeypatch.setenv("TAIKIT_EMBED_PROVIDER", running.url)
        monkeypatch.setenv("TAIKIT_EMBED_KEY", "a-provider-key")
        yield running
        running.shutdown()


@pytest.fixture
def upstream():
    with Upstream() as running:
        yield running


@pytest.fixture
def box(kit, upstream):
    """That upstream, imported as `box`."""
    kit.call("tools.import", source=f"{upstream.url}/openapi.json")
    return upstream


@pytest.fixture
def agent(server, new_key):
    return taikit.connect(server.url, new_key(name="agent", role="editor"))


@pytest.fixture
def model(request, monkeypatch):
    """The model of whatever is opened or started from now on. A parameter of `anthropic:` makes it that API's."""
    from support.model import Model

    with Model() as running:
        monkeypatch.setenv("TAIKIT_MODEL", getattr(request, "param", "") + "scripted")
        monkeypatch.setenv("TAIKIT_MODEL_URL", running.url)
        monkeypatch.setenv("TAIKIT_MODEL_KEY", "a-model-key")
        yield running


@pytest.fixture
def carrier(model, monkeypatch):
    """It takes the texts of whatever is opened or started from now on."""
    with Upstream() as running:
        for name, value in {"SECRET": "a-secret-of-some-length", "NUMBER": "+15550100", "URL": running.url}.items():
            monkeypatch.setenv(f"TAIKIT_TEXT_{name}", value)
        yield running
