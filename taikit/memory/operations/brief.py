"""Brief an agent that is starting work."""

from collections.abc import Sequence
from typing import Annotated, Literal

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict, replace

from taikit.context import Context
from taikit.core.fields import About, FilePath, Lanes, Name, Option, Record, Request
from taikit.core.operation import operation
from taikit.core.page import Page, PageMeta, PageRequest
from taikit.core.power import GLOBAL
from taikit.memory import facts, projects, sessions, vision
from taikit.memory.briefing import SUMMARY, Briefing
from taikit.memory.facts import StoredFact
from taikit.memory.fields import number_of
from taikit.memory.operations import facts as fact_operations
from taikit.memory.operations import sessions as session_operations
from taikit.memory.operations import vision as vision_operations
from taikit.memory.operations.facts import Fact
from taikit.memory.operations.recall import Query
from taikit.memory.operations.sessions import SessionPage
from taikit.memory.operations.vision import VisionPage
from taikit.memory.recall.reach import Reach, facts_in, reach_of
from taikit.memory.recall.search import Card, search
from taikit.store.mentions import clipped

RECENT_SESSIONS = 5
RELATED_DOCS = 3
RELATED_FACTS = 20
NAMED_DROPPED = 20
# No line of a fact takes fewer tokens.
SHORTEST_LINE = 6


class GetBrief(Request, kw_only=True):
    agent: Annotated[Name | None, Option("Add the facts of agent:NAME.", metavar="NAME")] = None
    project: Annotated[
        Name | None, Option("Add those of project:NAME; by default the git root's name.", metavar="NAME")
    ] = None
    machine: Annotated[Name | None, Option("Add those of machine:NAME.", metavar="NAME")] = None
    cwd: Annotated[FilePath | None, Option("The working folder, which tells the project.", metavar="PATH")] = None
    query: Annotated[Query | None, Option("The task at hand. It picks the docs, and puts its facts first.")] = None
    budget: Annotated[int, Meta(ge=20, le=100_000), Option("The most tokens.")] = 2000
    format: Annotated[Literal["json", "markdown"], Option("With markdown, the reply has its text too.")] = "json"
    scopes: Annotated[Lanes, Option("A lane of the docs; by default global.", "--scope", "--lane", metavar="LANE")] = []
    skip_docs: Annotated[bool, Option("Leave docs out, and so look at no file.")] = False

    def declared_lanes(self) -> Sequence[str]:
        return self.scopes


class IndexLine(Record, kw_only=True):
    """A fact in short."""

    typed_id: str
    line: str


class BriefFactsMeta(PageMeta, kw_only=True):
    indexed: Annotated[int, About("The facts that are index lines. They are neither returned nor dropped.")]
    dropped: Annotated[int, About("The facts that found no room.")]


class BriefFacts(Page, kw_only=True):
    data: list[Fact]
    index: list[IndexLine]
    meta: BriefFactsMeta


class CardPage(Page, kw_only=True):
    data: list[Card]


class Brief(Record, kw_only=True):
    startup_note: str
    project: str | None
    vision: Annotated[VisionPage, About("A long text is cut.")]
    recent_sessions: Annotated[SessionPage, About("Without their details.")]
    facts: BriefFacts
    related_docs: CardPage
    dropped_items: Annotated[list[str], About(f"The typed ids of the first {NAMED_DROPPED} facts that found no room.")]
    tokens: Annotated[int, About("How much of the budget its Markdown takes.")]
    text: Annotated[str, About("With the format markdown.")] | UnsetType = UNSET


@operation("brief", "POST /api/brief", needs="memory:read", mutates=False, mcp=True)
def brief(ctx: Context, request: GetBrief) -> Brief:
    """Get what to know before starting work: vision, facts, recent sessions and related docs, within a budget.

    Example: taikit brief --project homelab --budget 1000
    """
    project = request.project or _project_at(ctx, request.cwd)
    named = {"project": project, "agent": request.agent, "machine": request.machine}
    scopes = [GLOBAL, *(f"{kind}:{name}" for kind, name in named.items() if name)]
    wants_docs = not request.skip_docs and (request.query or project)
    doc_reach = reach_of(ctx, ["doc"], _with_roots(ctx, project), request.scopes or [GLOBAL]) if wants_docs else {}
    with ctx.db.snapshot():
        ranked, available = _ranked(ctx, request, scopes), facts.count(ctx.db, scopes)
        visions = vision.of_scopes(ctx.db, scopes)
        recent, logged = sessions.page(
            ctx.db, PageRequest(limit=RECENT_SESSIONS), {"coalesce(project = ?, true)": project}
        )
        cards, related = _related(
            ctx, doc_reach, request.query or " ".join([project or "", *(at.summary for at in recent[:1])])
        )
    note = _note(scopes)
    briefing = Briefing(request.budget, note, ranked, available)
    shown_vision = [replace(vision_operations.shown(each), text=text) for each, text in briefing.add_vision(visions)]
    shown_sessions = [
        replace(session_operations.shown(each), summary=clipped(each.summary, SUMMARY), details=None)
        for each in briefing.add_sessions(recent)
    ]
    cards = briefing.add_docs(cards)
    briefing.add_facts()
    counts = asdict(_meta(len(briefing.full), available, len(briefing.full)))
    return Brief(
        startup_note=note,
        project=project,
        vision=VisionPage(data=shown_vision, meta=_meta(len(shown_vision), len(visions), len(scopes))),
        recent_sessions=SessionPage(
            data=shown_sessions, meta=_meta(len(shown_sessions), logged.available, RECENT_SESSIONS)
        ),
        facts=BriefFacts(
            data=list(map(fact_operations.shown, briefing.full)),
            index=[IndexLine(typed_id=fact.typed_id, line=line) for fact, line in briefing.indexed],
            meta=BriefFactsMeta(**counts, indexed=len(briefing.indexed), dropped=briefing.dropped_count),
        ),
        related_docs=CardPage(data=cards, meta=_meta(len(cards), related, RELATED_DOCS)),
        dropped_items=[fact.typed_id for fact in briefing.dropped[:NAMED_DROPPED]],
        tokens=briefing.spent,
        text=briefing.markdown if request.format == "markdown" else UNSET,
    )


def _project_at(ctx: Context, cwd: str | None) -> str | None:
    """Only the operator may have the server's own folders looked at."""
    if cwd is None:
        return None
    return (projects.of_checkout(cwd) if ctx.caller.is_operator else None) or projects.named_in(ctx.db, cwd)


def _with_roots(ctx: Context, project: str | None) -> str | None:
    """A project that has no roots of its own draws on all."""
    return project if ctx.db.row("SELECT 1 FROM roots WHERE project = ?", project) else None


def _ranked(ctx: Context, request: GetBrief, scopes: list[str]) -> list[StoredFact]:
    """The pinned first, then those that the query finds, then by importance, and among equals the newest."""
    most = request.budget // SHORTEST_LINE + NAMED_DROPPED
    found = [fact for scope in scopes for fact in facts.foremost(ctx.db, scope, most)]
    places: dict[int, int] = {}
    if request.query:
        cards, _ = search(ctx.db, facts_in(scopes), request.query, PageRequest(limit=RELATED_FACTS))
        places = {number_of(card.typed_id): at for at, card in enumerate(cards)}
        found += facts.by_ids(ctx.db, list(places))
    return sorted(
        {fact.id: fact for fact in found}.values(),
        key=lambda at: (
            not at.content.pinned,
            places.get(at.id, len(places)),
            -at.content.importance,
            -at.updated_at,
            -at.id,
        ),
    )[:most]


def _related(ctx: Context, reach: Reach, query: str) -> tuple[list[Card], int]:
    cards, by_source = search(ctx.db, reach, query, PageRequest(limit=RELATED_DOCS)) if reach else ([], {})
    return cards, sum(by_source.values())


def _note(scopes: list[str]) -> str:
    return (
        f"taikit's memory for {', '.join(scopes)}. Ask `impact` before you stop, remove or rename anything."
        " `recall` finds more, and `get` opens an id. Record what you learn with `facts add`, and what you did with"
        " `sessions add`."
    )


def _meta(returned: int, available: int, limit: int) -> PageMeta:
    return PageMeta(returned=returned, available=available, truncated=returned < available, limit=limit)
