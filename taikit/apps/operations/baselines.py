"""Register the components that a host's users may remix."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict

from taikit.apps import baselines, checking
from taikit.apps.baselines import StoredBaseline
from taikit.apps.document import Description, Design, Node, Queries, Query
from taikit.apps.operations.apps import DESCRIPTION, QUERIES, VIEW, mounted
from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import in_use
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Shaped, Timestamp
from taikit.core.page import Page, PageRequest, page_of

Component = Annotated[
    str,
    Shaped("[A-Za-z0-9][A-Za-z0-9_.-]{0,63}", "a name of up to 64 letters, digits and _ . -"),
    Argument("The baseline's name."),
]


class OneBaseline(Request, kw_only=True):
    component: Component


class SetBaseline(OneBaseline, kw_only=True):
    name: Annotated[Name | None, Option("Its title; by default its name.")] = None
    description: Annotated[Description | None, DESCRIPTION] = None
    queries: Annotated[Queries, QUERIES] = {}
    view: Annotated[Node, VIEW]
    props: Annotated[dict[str, Any], Meta(max_length=100), Option("Each prop that it takes, with its default.")] = {}
    review: Annotated[
        bool | UnsetType, Option("Its remixes serve only what a reviewer approves; by default, as before.")
    ] = UNSET


class DeleteBaseline(OneBaseline, kw_only=True):
    force: Annotated[bool, Option("Though it has remixes. They go on serving, and cannot be reseeded.")] = False


class Baseline(Record, kw_only=True):
    component: str
    name: str
    description: str | None
    queries: dict[str, Query]
    view: Node
    props: dict[str, Any]
    review: bool
    hash: Annotated[str, About("A remix whose seed has another can be reseeded.")]
    updated_at: Timestamp


class BaselinePage(Page, kw_only=True):
    data: list[Baseline]


class DeletedBaseline(Record, kw_only=True):
    component: str
    deleted: bool


@mounted("apps.baselines.set", "PUT /api/baselines/{component}", "apps:manage", batched=True)
def set_baseline(ctx: Context, request: SetBaseline) -> Baseline:
    """Register a baseline, or replace it. Its remixes stay as they are until each is reseeded.

    Example: taikit apps baselines set search --file examples/apps/search.yaml
    """
    name = request.name or request.component
    design = Design(name=name, description=request.description, queries=request.queries, view=request.view)
    checking.check(ctx, design)
    checking.check_props(request.props)
    with trail.change(ctx):
        ctx.target, before = request.component, baselines.get(ctx.db, request.component)
        review = bool(before and before.review) if request.review is UNSET else request.review
        baseline = StoredBaseline(request.component, design, request.props, review, now())
        baselines.save(ctx.db, baseline)
    return _shown(baseline)


@mounted("apps.baselines.list", "GET /api/baselines", "apps:read", columns=("component", "name", "review", "updatedAt"))
def list_baselines(ctx: Context, request: PageRequest) -> BaselinePage:
    """List the baselines.

    Example: taikit apps baselines list
    """
    page, meta = page_of(request, baselines.select(ctx.db))
    return BaselinePage(data=list(map(_shown, page)), meta=meta)


@mounted("apps.baselines.delete", "DELETE /api/baselines/{component}", "apps:manage", destructive=True)
def delete_baseline(ctx: Context, request: DeleteBaseline) -> DeletedBaseline:
    """Delete a baseline.

    Example: taikit apps baselines delete search --force
    """
    baseline = baselines.find(ctx.db, request.component)
    ctx.target = baseline.component
    remixes = ctx.db.rows("SELECT id FROM apps WHERE component = ? ORDER BY position", baseline.component)
    if remixes and not request.force:
        raise in_use("the baseline", [f"app:{row[0]}" for row in remixes])
    baselines.delete(ctx.db, baseline)
    return DeletedBaseline(component=baseline.component, deleted=True)


def _shown(baseline: StoredBaseline) -> Baseline:
    return Baseline(
        component=baseline.component,
        **asdict(baseline.design),
        props=baseline.props,
        review=baseline.review,
        hash=baseline.design.digest,
        updated_at=moment(baseline.updated_at),
    )
