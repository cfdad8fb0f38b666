"""Record what is true."""

from typing import Annotated, Any, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import (
    About,
    Argument,
    EarlierVersion,
    Expiry,
    Name,
    Option,
    Record,
    Request,
    Shaped,
    Timestamp,
    time_of,
)
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.core.power import GLOBAL
from taikit.memory import facts
from taikit.memory.facts import HISTORY, Content, Status, StoredFact
from taikit.memory.fields import NUMBER, SCOPE_OPTION, DeletedMemory, Number, Prose, Scope, Statement, given, number_of
from taikit.memory.jobs import embed_soon

Outcome = Literal["created", "unchanged", "updated", "superseded"]
FactId = Annotated[
    Annotated[str, Shaped(f"(?:fact:)?{NUMBER}", "a fact's id, such as 7 or fact:7")] | Number,
    Argument("The fact's id, such as 7 or fact:7."),
]


class FactLabels(Request, kw_only=True):
    detail: Annotated[Prose | UnsetType | None, Option("The why and the how.")] = UNSET
    category: Annotated[Name | UnsetType | None, Option("Such as convention or decision.")] = UNSET
    topic_key: Annotated[
        Name | UnsetType | None,
        Option("What it is about. A scope has one fact on each topic.", "--topic-key", "--topic"),
    ] = UNSET
    pinned: Annotated[bool | UnsetType, Option("Put it first in every brief of its scope.")] = UNSET
    importance: Annotated[Annotated[float, Meta(ge=0, le=1)] | UnsetType, Option("From 0 to 1; at first 0.5.")] = UNSET
    status: Annotated[Literal["active", "archived"] | UnsetType, Option("An archived fact is kept, but not found.")] = (
        UNSET
    )
    expires_at: Annotated[
        Expiry | UnsetType | None,
        Option(
            "When it stops being true: a duration from now, or a date in UTC.",
            "--expires",
            "--expires-at",
            metavar="WHEN",
        ),
    ] = UNSET


class AddFact(FactLabels, kw_only=True):
    fact: Annotated[Statement, Argument("The rule or truth, in one sentence.")]
    scope: Annotated[Scope, SCOPE_OPTION] = GLOBAL


class EditFact(FactLabels, kw_only=True):
    id: FactId
    fact: Annotated[Statement | UnsetType, Option("A new text.")] = UNSET
    scope: Annotated[Scope | UnsetType, SCOPE_OPTION] = UNSET


class OneFact(Request, kw_only=True):
    id: FactId


class RestoreFact(OneFact, kw_only=True):
    version: EarlierVersion


class ListFacts(PageRequest, kw_only=True):
    scope: Annotated[Scope | None, Option("Only this scope.")] = None
    category: Annotated[Name | None, Option("Only this category.")] = None
    topic_key: Annotated[Name | None, Option("Only this topic.", "--topic-key", "--topic")] = None
    pinned: Annotated[bool, Option("Only the pinned ones.")] = False
    status: Annotated[Literal["active", "archived", "expired", "all"], Option("Only this status.")] = "active"


class ListFactVersions(PageRequest, kw_only=True):
    id: FactId


class FactContents(Record, kw_only=True):
    fact: str
    detail: str | None
    scope: str
    category: str | None
    topic_key: str | None
    pinned: bool
    importance: float
    status: Annotated[Status, About("Only an earlier version is `superseded`.")]
    expires_at: Timestamp | None
    version: int
    author: Annotated[str, About("The name of the principal that wrote this version.")]
    author_id: str
    updated_at: Timestamp


class Fact(FactContents, kw_only=True, tag_field="sourceType", tag="fact"):
    """Something that is true."""

    id: int
    typed_id: str
    created_at: Timestamp


class AddedFact(Fact, kw_only=True):
    outcome: Annotated[Outcome, About("All but `created` mean that the fact was there, and keeps its id.")]


class FactVersion(FactContents, kw_only=True):
    note: Annotated[str, About("How it came about.")]


class FactPage(Page, kw_only=True):
    data: list[Fact]


class FactVersionPage(Page, kw_only=True):
    data: list[FactVersion]


@operation("facts.add", "POST /api/facts", needs="memory:write", creates=True, mcp=True)
def add_fact(ctx: Context, request: AddFact) -> AddedFact:
    """Record a fact that later briefs and searches should know.

    One with the same scope and topic key is superseded: it keeps its id, pin, importance and category, and its old
    text goes to its history. Saying the same thing again makes no second fact.

    Example: taikit facts add "Backups read /srv/data at 02:00" --topic-key backups --pinned
    """
    changes = _changes(request)
    content = Content(**changes)
    before = (facts.on_topic(ctx.db, content) if content.topic_key else None) or facts.twin(ctx.db, content)
    outcome: Outcome = "created"
    if before:
        old = before.content
        is_same = old.fact == content.fact
        fresh: dict[str, Any] = {"archived": False} | ({} if is_same else {"detail": None})
        fresh |= {} if is_same and old.status != "expired" else {"expires_at": None}
        content = replace(old, **fresh | changes | {"topic_key": content.topic_key or old.topic_key})
        outcome = "unchanged" if content == old else "updated" if is_same else "superseded"
    return AddedFact(outcome=outcome, **_shown(_save(ctx, before, content, outcome)))


@operation(
    "facts.list",
    "GET /api/facts",
    needs="memory:read",
    mcp=True,
    columns=("typedId", "scope", "topicKey", "pinned", "fact"),
)
def list_facts(ctx: Context, request: ListFacts) -> FactPage:
    """List facts, newest first.

    Example: taikit facts list --scope global
    """
    having = {"scope": request.scope, "category": request.category, "topic_key": request.topic_key}
    found, meta = facts.page(ctx.db, request, request.status, pinned=request.pinned or None, **having)
    return FactPage(data=list(map(shown, found)), meta=meta)


@operation("facts.get", "GET /api/facts/{id}", needs="memory:read", mcp=True)
def get_fact(ctx: Context, request: OneFact) -> Fact:
    """Show one fact.

    Example: taikit facts get 1
    """
    return shown(facts.find(ctx.db, number_of(request.id)))


@operation("facts.edit", "PATCH /api/facts/{id}", needs="memory:write", mcp=True)
def edit_fact(ctx: Context, request: EditFact) -> Fact:
    """Change a fact, as a new version. What is not given stays as it is.

    Example: taikit facts edit 1 --importance 0.9 --no-pinned
    """
    before = facts.find(ctx.db, number_of(request.id))
    content = replace(before.content, **_changes(request))
    moved = (content.scope, content.fact) != (before.content.scope, before.content.fact)
    if moved and (twin := facts.twin(ctx.db, content)) and twin.content.status == "active":
        raise Conflict(f"{twin.typed_id} says that already: delete or archive one of them")
    return shown(_save(ctx, before, content, "edited"))


@operation(
    "facts.history",
    "GET /api/facts/{id}/history",
    needs="memory:read",
    mcp=True,
    columns=("version", "updatedAt", "author", "status", "fact"),
)
def fact_history(ctx: Context, request: ListFactVersions) -> FactVersionPage:
    """List a fact's versions, newest first.

    Example: taikit facts history 1
    """
    with ctx.db.snapshot():
        fact = facts.find(ctx.db, number_of(request.id))
        found, meta = HISTORY.page(ctx.db, str(fact.id), request)
    versions = [
        FactVersion(
            **_contents(each.body, superseded=each.number != fact.version),
            version=each.number,
            note=each.note,
            author=each.author_name or "",
            author_id=each.author or "",
            updated_at=moment(each.created_at),
        )
        for each in found
    ]
    return FactVersionPage(data=versions, meta=meta)


@operation("facts.restore", "POST /api/facts/{id}/restore", needs="memory:write", mcp=True)
def restore_fact(ctx: Context, request: RestoreFact) -> Fact:
    """Restore an earlier version of a fact, as a new one.

    Example: taikit facts restore 1 1
    """
    before = facts.find(ctx.db, number_of(request.id))
    earlier = HISTORY.get(ctx.db, str(before.id), request.version)
    if earlier is None:
        raise Invalid.field("version", f"must be one of the fact's, from 1 to {before.version}")
    return shown(_save(ctx, before, earlier.body, f"restored {earlier.number}"))


@operation("facts.delete", "DELETE /api/facts/{id}", needs="memory:write", destructive=True, mcp=True)
def delete_fact(ctx: Context, request: OneFact) -> DeletedMemory:
    """Delete a fact and its history. To keep it but not find it, edit its status to archived.

    Example: taikit facts delete 1
    """
    fact_id = number_of(request.id)
    ctx.target = f"fact:{fact_id}"
    return DeletedMemory(deleted=facts.delete(ctx.db, fact_id), id=fact_id)


def shown(stored: StoredFact) -> Fact:
    return Fact(**_shown(stored))


def _changes(request: FactLabels) -> dict[str, Any]:
    changes = given(request)
    if "status" in changes:
        changes["archived"] = changes.pop("status") == "archived"
    if changes.get("expires_at"):
        changes["expires_at"] = time_of(changes["expires_at"], "expiresAt")
    return changes


def _save(ctx: Context, before: StoredFact | None, content: Content, note: str) -> StoredFact:
    if before is None or content != before.content:
        if before and (other := facts.on_topic(ctx.db, content)) and other.id != before.id:
            raise Conflict(
                f"{other.typed_id} has that scope and topic key: edit that one, or supersede it with `facts add`"
            )
        before = facts.save(ctx.db, before, content, note, ctx.principal)
        embed_soon(ctx, before.typed_id)
    ctx.target = before.typed_id
    return before


def _contents(content: Content, *, superseded: bool = False) -> dict[str, Any]:
    plain = ("fact", "detail", "scope", "category", "topic_key", "pinned", "importance")
    return {name: getattr(content, name) for name in plain} | {
        "status": "superseded" if superseded else content.status,
        "expires_at": optional_moment(content.expires_at),
    }


def _shown(stored: StoredFact) -> dict[str, Any]:
    return _contents(stored.content) | {
        "id": stored.id,
        "typed_id": stored.typed_id,
        "version": stored.version,
        "author": stored.author_name,
        "author_id": stored.author,
        "created_at": moment(stored.created_at),
        "updated_at": moment(stored.updated_at),
    }
