"""Baselines as they are stored: a host's own components, which its users remix."""

from typing import Any

import msgspec
from msgspec import Struct

from taikit.apps import stored
from taikit.apps.document import Design
from taikit.core.errors import NotFound
from taikit.store import mentions
from taikit.store.database import Database, as_text
from taikit.store.mentions import Mention


class StoredBaseline(Struct):
    component: str
    design: Design
    props: dict[str, Any]
    """Each that is declared, with its default."""
    review: bool
    updated_at: float

    @property
    def mention(self) -> Mention:
        text = "\n".join([self.design.name, *mentions.lines_of(self.props), *stored.lines_of(self.design)])
        tools = " ".join(self.design.tools)
        return Mention(f"baseline:{self.component}", "baseline", text, "apps:read", None, self.updated_at, tools=tools)


def select(db: Database, where: str = "true", *parameters: Any) -> list[StoredBaseline]:
    rows = db.rows(f"SELECT body FROM baselines WHERE {where} ORDER BY component", *parameters)
    return [msgspec.json.decode(row[0], type=StoredBaseline) for row in rows]


def get(db: Database, component: str | None) -> StoredBaseline | None:
    return next(iter(select(db, "component = ?", component)), None)


def find(db: Database, component: str) -> StoredBaseline:
    if found := get(db, component):
        return found
    raise NotFound("no baseline has that name: see `taikit apps baselines list`")


def save(db: Database, baseline: StoredBaseline) -> None:
    """Its remixes follow it in whether they are reviewed, and in their props."""
    db.put("baselines", {"component": baseline.component, "body": as_text(baseline)}, "component")
    mentions.write(db, baseline.mention)
    for app in stored.select(db, "component = ?", baseline.component):
        passed = {name: value for name, value in app.progress.props.items() if name in app.progress.passed}
        props = {name: passed.get(name, default) for name, default in baseline.props.items()}
        if (app.review, app.progress.props) != (baseline.review, props):
            app.review, app.progress.props = int(baseline.review), props
            stored.save(db, app)


def delete(db: Database, baseline: StoredBaseline) -> None:
    db.run("DELETE FROM baselines WHERE component = ?", baseline.component)
    mentions.erase(db, baseline.mention.typed_id)
