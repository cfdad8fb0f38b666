"""Search, fetch and embed."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from taikit.context import Context
from taikit.core.errors import Forbidden, Unavailable, Unimplemented
from taikit.core.fields import About, Argument, Lanes, Name, Option, Record, Request, Shaped
from taikit.core.operation import operation
from taikit.core.page import Limit, Page, PageMeta, PageRequest, page_meta
from taikit.core.power import Permission
from taikit.docs.models import DocText, GetDoc
from taikit.docs.operations.looking import get_doc
from taikit.memory.fields import NUMBER
from taikit.memory.operations.facts import Fact, OneFact, get_fact
from taikit.memory.operations.sessions import OneSession, Session, get_session
from taikit.memory.operations.vision import OneVision, Vision, get_vision
from taikit.memory.recall.reach import reach_of
from taikit.memory.recall.search import Card, search
from taikit.store.mentions import RecalledType

Query = Annotated[str, Meta(max_length=4096)]


class Recall(PageRequest, kw_only=True):
    query: Annotated[Query, Argument("A question or some words. Any text will do.")]
    limit: Limit = 10
    sources: Annotated[list[RecalledType], Meta(max_length=16), Option("Only this type of source.", "--source")] = []
    project: Annotated[Name | None, Option("Only the roots of this project, and no other project's records.")] = None
    scopes: Annotated[
        Lanes,
        Option("A lane to search; by default global, or all for the operator.", "--scope", "--lane", metavar="LANE"),
    ] = []
    lexical_only: Annotated[bool, Option("By words alone, though an embedding provider is set.")] = False

    def declared_lanes(self) -> Sequence[str]:
        return self.scopes


class Get(Request, kw_only=True):
    typed_id: Annotated[
        str,
        Meta(max_length=4096),
        Shaped(f"(?:fact|session|vision):{NUMBER}|doc:[^\\x00]+", "a typed id such as fact:7 or doc:3, or a citation"),
        Argument("Such as fact:7, session:9, vision:1 or doc:3, or a doc's citation.", metavar="ID"),
    ]


class Embed(Request, kw_only=True):
    seconds: Annotated[Annotated[int, Meta(ge=1, le=86_400)] | None, Option("Stop after about this long.")] = None
    retry: Annotated[bool, Option("Try again what the provider has refused.")] = False


class RecallMeta(PageMeta, kw_only=True):
    by_source: Annotated[dict[RecalledType, int], About("The available matches by sourceType.")]
    hybrid: Annotated[bool, About("Whether vectors were searched too.")]
    unembedded: Annotated[bool, About("They would have been, but the provider's model has embedded nothing yet.")]


class RecallPage(Page, kw_only=True):
    data: list[Card]
    meta: RecallMeta


class Embedded(Record, kw_only=True):
    model: str
    embedded: Annotated[int, About("The records and docs that this call embedded.")]
    refused: Annotated[int, About("Those of which the provider refused a part. They are still found by their words.")]
    remaining: Annotated[int, About("What is left for another call.")]


@operation("recall", "POST /api/recall", needs="memory:read", mutates=False, mcp=True)
def recall(ctx: Context, request: Recall) -> RecallPage:
    """Find the facts, sessions, vision and files that best answer a question, each with its citation.

    It searches by words, and with an embedding provider by meaning too. Files are read as they are now.

    Example: taikit recall "when do backups run"
    """
    reach = reach_of(ctx, request.sources, request.project, request.scopes)
    hybrid = ctx.settings.embed_provider != "none" and not request.lexical_only and bool(request.query.strip())
    try:
        if hybrid:
            from taikit.memory.embedding import nearest, provider

            [vector] = provider.embed(ctx.settings, [request.query])
    except (Unavailable, Unimplemented) as error:
        raise type(error)(f"{error.message}; to search by words alone, send lexicalOnly (--lexical-only)") from None
    with ctx.db.snapshot():
        unembedded = hybrid and not nearest.is_calibrated(ctx)
        hybrid = hybrid and not unembedded
        cards, by_source = search(
            ctx.db, reach, request.query, request, nearest.nearest(ctx, vector, reach) if hybrid else None
        )
    available, end = sum(by_source.values()), request.position + len(cards)
    meta = page_meta(request, len(cards), available, end if end < available else None)
    return RecallPage(
        data=cards, meta=RecallMeta(**asdict(meta), by_source=by_source, hybrid=hybrid, unembedded=unembedded)
    )


@operation("get", "GET /api/get/{typedId:path}", needs="credential", mcp=True)
def get(ctx: Context, request: Get) -> Fact | Session | Vision | DocText:
    """Fetch whatever a typed id or a citation names.

    Example: taikit get fact:1
    """
    name, kind = request.typed_id, request.typed_id.partition(":")[0]
    needs: Permission = "docs:read" if kind == "doc" else "memory:read"
    if not ctx.caller.may(needs):
        raise Forbidden(f"the caller lacks {needs}, which that needs")
    match kind:
        case "fact":
            return get_fact(ctx, OneFact(id=name))
        case "session":
            return get_session(ctx, OneSession(id=name))
        case "vision":
            return get_vision(ctx, OneVision(id=name))
    return get_doc(ctx, GetDoc(id=name))


@operation("embed", "POST /api/embed", needs="system:write", batched=True)
def embed(ctx: Context, request: Embed) -> Embedded:
    """Embed the records and docs that have no vector yet. It is safe to stop and run again.

    A server does this by itself. Text in the private lane is never sent to a provider's address.

    Example: taikit embed --retry
    """
    from taikit.memory.embedding import backlog, provider

    ctx.target = model = provider.model_of(ctx.settings)
    if request.retry:
        with ctx.db.transaction(durable=False):
            ctx.db.run("DELETE FROM vectors WHERE model = ? AND refusal IS NOT NULL", model)
    return Embedded(model=model, **asdict(backlog.work_off(ctx, request.seconds, verify=True)))
