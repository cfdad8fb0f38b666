"""Apps as they are stored, with their histories."""

import functools
from collections.abc import Iterator
from typing import Any, Literal

import msgspec
from msgspec import Struct

from taikit.apps.document import Design
from taikit.core.clock import now
from taikit.core.ids import new_id
from taikit.store import mentions
from taikit.store.database import Database, Row, as_text
from taikit.store.mentions import Mention
from taikit.store.versions import History

Status = Literal["pending", "ready", "failed"]

KEPT_VERSIONS = 50


class Lineage(Struct, frozen=True):
    """How a remix came from its baseline."""

    baseline: str
    """That one's digest at the time."""
    instructions: list[str] = []
    by_hand: bool = False
    """It was also changed in a way that cannot be replayed."""


class Snapshot(Struct, frozen=True):
    design: Design
    number: int = 0
    author: str | None = None
    lineage: Lineage | None = None


class Approval(Struct):
    snapshot: Snapshot
    by: str
    at: float


class Rejection(Struct):
    digest: str
    note: str
    by: str
    at: float


class Setback(Struct):
    """Why the latest build or edit from words saved nothing."""

    reason: str
    retryable: bool


class Progress(Struct, omit_defaults=True):
    """All that changes without making a version."""

    wishes: list[str] = []
    """What it was to be built from, until it has been."""
    setback: Setback | None = None
    unapplied: dict[str, str] = {}
    """The instructions that the latest reseeding could not replay, and why."""
    props: dict[str, Any] = {}
    passed: list[str] = []
    """The props that are the page's, and not the baseline's defaults."""
    rejection: Rejection | None = None


class StoredApp(Struct, kw_only=True):
    id: str
    owner: str
    name: str
    component: str | None = None
    review: int = 0
    """As its baseline says, or last said."""
    forked_from: str | None = None
    job_id: int | None = None
    created_at: float
    updated_at: float
    latest: Snapshot | None = None
    approval: Approval | None = None
    progress: Progress = msgspec.field(default_factory=Progress)
    is_building: bool = False
    """A process holds its job."""

    @classmethod
    def new(cls, owner: str, name: str, **rest: Any) -> "StoredApp":
        return cls(id=new_id("app"), owner=owner, name=name, created_at=now(), updated_at=now(), **rest)

    @property
    def served(self) -> Snapshot | None:
        approved = self.approval.snapshot if self.approval else None
        return approved if self.review else self.latest

    @property
    def version(self) -> int:
        return self.latest.number if self.latest else 0

    @property
    def setback(self) -> Setback:
        return self.progress.setback or Setback("the process that was building it stopped", True)

    @property
    def review_state(self) -> Literal["waiting", "approved", "rejected"] | None:
        """Of its latest version."""
        if not self.review or self.latest is None:
            return None
        digest, rejection = self.latest.design.digest, self.progress.rejection
        if self.approval and self.approval.snapshot.design.digest == digest:
            return "approved"
        return "rejected" if rejection and rejection.digest == digest else "waiting"

    @property
    def status(self) -> Status:
        if self.served:
            return "ready"
        return "pending" if self.is_building or self.review_state == "waiting" else "failed"


HISTORY = History("app", Snapshot)

_PLAIN = StoredApp.__struct_fields__[:9]
_LEASE = "SELECT due_at FROM jobs WHERE jobs.id = job_id AND kind = 'app-build' AND state = 'running'"
COLUMNS = f"position, {', '.join(_PLAIN)}, latest, approval, progress, ({_LEASE})"


def select(db: Database, where: str, *parameters: Any) -> list[StoredApp]:
    return list(map(from_row, db.rows(f"SELECT {COLUMNS} FROM apps WHERE {where}", *parameters)))


def get(db: Database, app_id: str) -> StoredApp | None:
    return next(iter(select(db, "id = ?", app_id)), None)


def save(db: Database, app: StoredApp) -> None:
    """It is known by the name that it serves under."""
    app.name = app.served.design.name if app.served else app.name
    values = {name: getattr(app, name) for name in _PLAIN} | {"progress": as_text(app.progress)}
    values |= {"latest": app.latest and as_text(app.latest), "approval": app.approval and as_text(app.approval)}
    values["awaits_review"] = int(app.review_state == "waiting")
    db.put("apps", values)
    mentions.write(db, mention_of(db, app))


def add_version(db: Database, app: StoredApp, design: Design, lineage: Lineage | None, note: str, author: str) -> None:
    """Inside a transaction, with a design that has been checked."""
    app.latest = Snapshot(design, app.version + 1, author, lineage)
    app.updated_at, app.progress.wishes, app.progress.setback = now(), [], None
    save(db, app)
    HISTORY.add(db, app.id, app.latest, note, author)
    HISTORY.keep_last(db, app.id, KEPT_VERSIONS)


def delete(db: Database, app: StoredApp) -> None:
    db.run("DELETE FROM apps WHERE id = ?", app.id)
    HISTORY.erase(db, app.id)
    mentions.erase(db, f"app:{app.id}")


def mention_of(db: Database, app: StoredApp) -> Mention:
    """What serves and what waits for review both rely on their tools."""
    designs = {each.design.digest: each.design for each in (app.latest, app.served) if each}.values()
    roles = [f"role:{row[0]}" for row in db.rows("SELECT role FROM app_shares WHERE app_id = ? AND role <> ''", app.id)]
    lines = [app.name, *roles, *[f"baseline:{app.component}"] * bool(app.component)]
    lines += [*mentions.lines_of(app.progress.props), *(line for design in designs for line in lines_of(design))]
    tools = " ".join(sorted({tool for design in designs for tool in design.tools}))
    text = "\n".join(lines)
    return Mention(f"app:{app.id}", "app", text, "apps:manage", None, app.updated_at, tools=tools, owner=app.owner)


def lines_of(design: Design) -> Iterator[str]:
    """Without the kit's own words, which every app has."""
    structure = ("type:", "style:", "tone: ", "direction:", "kind:", "required:")
    yield from filter(None, [design.description, *design.tools])
    for part in (*(call.args for call in design.calls.values()), design.view):
        is_view = part is design.view
        lines = mentions.lines_of(msgspec.to_builtins(part))
        yield from (line for line in lines if not (is_view and (line.endswith(":") or line.startswith(structure))))


def from_row(row: Row) -> StoredApp:
    *plain, latest, approval, progress, leased_until = row[1:]
    return StoredApp(
        **dict(zip(_PLAIN, plain, strict=True)),
        latest=latest and _snapshot(latest),
        approval=approval and _approval(approval),
        progress=msgspec.json.decode(progress, type=Progress),
        is_building=(leased_until or 0) > now(),
    )


# Kept by their whole text, so that a design's program is made once and can never be stale.
_snapshot = functools.lru_cache(maxsize=128)(functools.partial(msgspec.json.decode, type=Snapshot))
_approval = functools.lru_cache(maxsize=32)(functools.partial(msgspec.json.decode, type=Approval))
