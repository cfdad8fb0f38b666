"""Store text for messages, prompts and expressions."""

from typing import Annotated, Any

from taikit.access import principals
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import Forbidden, in_use
from taikit.core.fields import About, Argument, Deleted, Name, Option, Record, Request, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.jobs import queue
from taikit.resources import stored, texts
from taikit.resources.stored import Edited, StoredResource
from taikit.resources.texts import Plain, ResourceId, Templated
from taikit.store import mentions
from taikit.store.database import among


class OneResource(Request, kw_only=True):
    id: Annotated[ResourceId, Argument("The resource's id.")]


class SetResource(OneResource, kw_only=True):
    text: Annotated[Plain, Argument("A Jinja template, or a jq expression.")]
    description: Annotated[Name | None, Option("What it is for.")] = None


class RenderResource(OneResource, kw_only=True):
    kwargs: Annotated[dict[str, Any], Option("The template's variables.")] = {}


class DeleteResource(OneResource, kw_only=True):
    force: Annotated[bool, Option("Though an automation uses it.")] = False


class Resource(Record, kw_only=True):
    id: str
    text: Annotated[str, About("As it is stored.")]
    description: str | None
    owner: str
    updated_at: Timestamp


class ResourcePage(Page, kw_only=True):
    data: list[Resource]


class Rendered(Record, kw_only=True):
    id: str
    text: str


@operation("resources.set", "POST /api/resources", needs="resources:write", creates=True)
def set_resource(ctx: Context, request: SetResource) -> Resource:
    """Store a resource, or replace your own. A new text voids the grants of the automations that use it.

    Example: taikit resources set greeting 'Hello, {{ name }}.'
    """
    before = stored.get(ctx.db, request.id)
    ctx.target = request.id
    resource = StoredResource(request.id, request.text, request.description, ctx.principal, now(), now())
    if before:
        _require_own(ctx, before)
        resource.owner, resource.created_at = before.owner, before.created_at
        resource.description = request.description or before.description
    stored.save(ctx.db, resource)
    if before is None or before.text != resource.text:
        queue.start(ctx, "resource-edited", Edited(resource.id))
    return _shown(ctx, resource)


@operation("resources.list", "GET /api/resources", needs="resources:read", columns=("id", "owner", "description"))
def list_resources(ctx: Context, request: PageRequest) -> ResourcePage:
    """List the resources.

    Example: taikit resources list
    """
    ids, meta = page_of(request, [row[0] for row in ctx.db.rows("SELECT id FROM resources ORDER BY id")])
    return ResourcePage(data=[_shown(ctx, each) for each in stored.select(ctx.db, "id IN ?", among(ids))], meta=meta)


@operation("resources.show", "GET /api/resources/{id}", needs="resources:read")
def show_resource(ctx: Context, request: OneResource) -> Resource:
    """Show a resource as it is stored.

    Example: taikit resources show greeting
    """
    return _shown(ctx, stored.find(ctx.db, request.id))


@operation("resources.get", "POST /api/resources/get", needs="resources:read", mutates=False)
def render_resource(ctx: Context, request: RenderResource) -> Rendered:
    """Render a resource, in Jinja's sandbox. A variable that is not given is an error.

    Example: taikit resources get greeting --kwargs '{"name": "world"}'
    """
    template = Templated(content=stored.find(ctx.db, request.id).text, kwargs=request.kwargs)
    return Rendered(id=request.id, text=texts.render(ctx, template, "id"))


@operation("resources.delete", "DELETE /api/resources/{id}", needs="resources:write", destructive=True)
def delete_resource(ctx: Context, request: DeleteResource) -> Deleted:
    """Delete a resource of your own.

    Example: taikit resources delete greeting
    """
    resource = stored.find(ctx.db, request.id)
    ctx.target = resource.id
    _require_own(ctx, resource)
    if not request.force and (relying := mentions.with_line(ctx.db, stored.typed_id(resource.id))):
        raise in_use("the resource", relying)
    stored.delete(ctx.db, resource.id)
    queue.start(ctx, "resource-edited", Edited(resource.id))
    return Deleted(id=resource.id, deleted=True)


def _require_own(ctx: Context, resource: StoredResource) -> None:
    if resource.owner != ctx.principal and not ctx.caller.is_admin:
        raise Forbidden("only its owner or an admin can change a resource")


def _shown(ctx: Context, resource: StoredResource) -> Resource:
    return Resource(
        id=resource.id,
        text=resource.text,
        description=resource.description,
        owner=principals.name_of(ctx.db, resource.owner),
        updated_at=moment(resource.updated_at),
    )
