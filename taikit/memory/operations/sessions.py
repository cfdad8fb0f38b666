"""Keep a log of the work that was done."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.clock import moment, now, seconds
from taikit.core.fields import About, Argument, Duration, Name, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageMeta, PageRequest
from taikit.memory import sessions
from taikit.memory.fields import NUMBER, DeletedMemory, Number, Prose, Statement, given, number_of
from taikit.memory.jobs import embed_soon
from taikit.memory.sessions import StoredSession

SessionId = Annotated[
    Annotated[str, Shaped(f"(?:session:)?{NUMBER}", "a session's id, such as 9 or session:9")] | Number,
    Argument("The session's id, such as 9 or session:9."),
]
Tags = Annotated[
    list[Annotated[str, Shaped(r'[^\x00-\x1f",]{1,64}', "a tag of up to 64 characters, with no comma or quote")]],
    Meta(max_length=64),
]
Reach = Annotated[int, Meta(ge=0, le=1000)]


class SessionLabels(Request, kw_only=True):
    details: Annotated[Prose | UnsetType | None, Option("What the next one should know.")] = UNSET
    project: Annotated[Name | UnsetType | None, Option("The project that it was in.")] = UNSET
    agent: Annotated[Name | UnsetType | None, Option("The agent that did it.")] = UNSET
    machine: Annotated[Name | UnsetType | None, Option("The machine that it was on.")] = UNSET
    tags: Annotated[Tags | UnsetType, Option("A tag.", "--tag")] = UNSET


class AddSession(SessionLabels, kw_only=True):
    summary: Annotated[Statement, Argument("What was done, in a sentence or two.")]


class EditSession(SessionLabels, kw_only=True):
    id: SessionId
    summary: Annotated[Statement | UnsetType, Option("A new summary.")] = UNSET


class OneSession(Request, kw_only=True):
    id: SessionId


class ListSessions(PageRequest, kw_only=True):
    project: Annotated[Name | None, Option("Only this project.")] = None
    agent: Annotated[Name | None, Option("Only this agent.")] = None
    machine: Annotated[Name | None, Option("Only this machine.")] = None
    tags: Annotated[Tags, Option("Only those with this tag.", "--tag")] = []
    since: Annotated[Duration | None, Option("Only this far back.", metavar="DURATION")] = None


class SessionTimeline(OneSession, kw_only=True):
    before: Annotated[Reach, Option("How many earlier entries.")] = 5
    after: Annotated[Reach, Option("How many later entries.")] = 5
    project: Annotated[Name | None, Option("Only the entries of this project, around it.")] = None


class Session(Record, kw_only=True, tag_field="sourceType", tag="session"):
    """An entry of the work log."""

    id: int
    typed_id: str
    summary: str
    details: str | None
    project: str | None
    agent: str | None
    machine: str | None
    tags: list[str]
    author: Annotated[str, About("The name of the principal that last wrote it.")]
    author_id: str
    created_at: Timestamp
    updated_at: Timestamp


class SessionPage(Page, kw_only=True):
    data: list[Session]


_COLUMNS = ("typedId", "createdAt", "project", "agent", "summary")


@operation("sessions.add", "POST /api/sessions", needs="memory:write", creates=True, mcp=True)
def add_session(ctx: Context, request: AddSession) -> Session:
    """Log a piece of work, so that the next one starts from it.

    Example: taikit sessions add "Moved Postgres to the new disk" --project homelab --tag storage
    """
    return _save(ctx, replace(StoredSession(0, [], "", "", now(), 0, ""), **given(request)))


@operation("sessions.list", "GET /api/sessions", needs="memory:read", mcp=True, columns=_COLUMNS)
def list_sessions(ctx: Context, request: ListSessions) -> SessionPage:
    """List the work log, newest first.

    Example: taikit sessions list --project homelab --since 7d
    """
    tests = {"project = ?": request.project, "agent = ?": request.agent, "machine = ?": request.machine}
    since = {"created_at >= ?": request.since and now() - seconds(request.since)}
    found, meta = sessions.page(ctx.db, request, {**tests, **since}, request.tags)
    return SessionPage(data=list(map(shown, found)), meta=meta)


@operation("sessions.get", "GET /api/sessions/{id}", needs="memory:read", mcp=True)
def get_session(ctx: Context, request: OneSession) -> Session:
    """Show one entry of the work log.

    Example: taikit sessions get 1
    """
    return shown(sessions.find(ctx.db, number_of(request.id)))


@operation("sessions.timeline", "GET /api/sessions/{id}/timeline", needs="memory:read", mcp=True, columns=_COLUMNS)
def timeline(ctx: Context, request: SessionTimeline) -> SessionPage:
    """Show an entry of the work log among those just before and after it, oldest first.

    Example: taikit sessions timeline 1 --before 3
    """
    with ctx.db.snapshot():
        middle, within = sessions.find(ctx.db, number_of(request.id)), {"project = ?": request.project}
        earlier, past = sessions.page(ctx.db, PageRequest(limit=request.before + 1), {"id < ?": middle.id, **within})
        later, future = sessions.page(
            ctx.db, PageRequest(limit=request.after + 1), {"id > ?": middle.id, **within}, newest_first=False
        )
    found = [*reversed(earlier[: request.before]), middle, *later[: request.after]]
    available, limit = past.available + 1 + future.available, request.before + 1 + request.after
    meta = PageMeta(returned=len(found), available=available, truncated=len(found) < available, limit=limit)
    return SessionPage(data=list(map(shown, found)), meta=meta)


@operation("sessions.edit", "PATCH /api/sessions/{id}", needs="memory:write", mcp=True)
def edit_session(ctx: Context, request: EditSession) -> Session:
    """Change an entry of the work log. What is not given stays as it is.

    Example: taikit sessions edit 1 --details "The old disk is still mounted at /mnt/old"
    """
    return _save(ctx, replace(sessions.find(ctx.db, number_of(request.id)), **given(request)))


@operation("sessions.delete", "DELETE /api/sessions/{id}", needs="memory:write", destructive=True, mcp=True)
def delete_session(ctx: Context, request: OneSession) -> DeletedMemory:
    """Delete an entry of the work log.

    Example: taikit sessions delete 1
    """
    session_id = number_of(request.id)
    ctx.target = f"session:{session_id}"
    return DeletedMemory(deleted=sessions.delete(ctx.db, session_id), id=session_id)


def shown(stored: StoredSession) -> Session:
    return Session(
        id=stored.id,
        typed_id=f"session:{stored.id}",
        summary=stored.summary,
        details=stored.details,
        project=stored.project,
        agent=stored.agent,
        machine=stored.machine,
        tags=stored.tags,
        author=stored.author_name,
        author_id=stored.author,
        created_at=moment(stored.created_at),
        updated_at=moment(stored.updated_at),
    )


def _save(ctx: Context, session: StoredSession) -> Session:
    saved = shown(sessions.save(ctx.db, replace(session, author=ctx.principal, updated_at=now())))
    ctx.target = saved.typed_id
    embed_soon(ctx, saved.typed_id)
    return saved
