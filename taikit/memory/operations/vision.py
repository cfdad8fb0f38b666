"""Say what the work is for."""

from typing import Annotated

from msgspec import UNSET, UnsetType

from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Conflict
from taikit.core.fields import About, Argument, Option, Record, Request, Shaped, Timestamp
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.core.power import GLOBAL
from taikit.memory import vision
from taikit.memory.fields import NUMBER, SCOPE, SCOPE_OPTION, DeletedMemory, LongStatement, Number, Scope, given
from taikit.memory.jobs import embed_soon
from taikit.memory.vision import StoredVision


class SetVision(Request, kw_only=True):
    text: Annotated[LongStatement, Argument("The aim, and what is out of bounds.")]
    scope: Annotated[Scope, SCOPE_OPTION] = GLOBAL


class OneVision(Request, kw_only=True):
    id: Annotated[
        Annotated[str, Shaped(f"(?:vision:)?{NUMBER}|{SCOPE}", "an id such as 3 or vision:3, or a scope")] | Number,
        Argument("Its id, such as 3 or vision:3, or its scope."),
    ]


class EditVision(OneVision, kw_only=True):
    text: Annotated[LongStatement | UnsetType, Option("A new text.")] = UNSET
    scope: Annotated[Scope | UnsetType, SCOPE_OPTION] = UNSET


class ListVision(PageRequest, kw_only=True):
    scope: Annotated[Scope | None, Option("Only this scope.")] = None


class Vision(Record, kw_only=True, tag_field="sourceType", tag="vision"):
    """What the work in one scope is for."""

    id: int
    typed_id: str
    scope: str
    text: str
    author: Annotated[str, About("The name of the principal that last wrote it.")]
    author_id: str
    created_at: Timestamp
    updated_at: Timestamp


class VisionPage(Page, kw_only=True):
    data: list[Vision]


@operation("vision.set", "POST /api/vision", needs="memory:write", creates=True, mcp=True)
def set_vision(ctx: Context, request: SetVision) -> Vision:
    """Set the vision of a scope, in place of the one that it has.

    Example: taikit vision set "A quiet homelab that can be rebuilt from git" --scope project:homelab
    """
    return _save(ctx, vision.get(ctx.db, request.scope), **given(request))


@operation("vision.list", "GET /api/vision", needs="memory:read", mcp=True, columns=("typedId", "scope", "text"))
def list_vision(ctx: Context, request: ListVision) -> VisionPage:
    """List the vision of each scope.

    Example: taikit vision list
    """
    found, meta = vision.page(ctx.db, request, request.scope)
    return VisionPage(data=list(map(shown, found)), meta=meta)


@operation("vision.get", "GET /api/vision/{id}", needs="memory:read", mcp=True)
def get_vision(ctx: Context, request: OneVision) -> Vision:
    """Show one vision.

    Example: taikit vision get project:homelab
    """
    return shown(vision.find(ctx.db, request.id))


@operation("vision.edit", "PATCH /api/vision/{id}", needs="memory:write", mcp=True)
def edit_vision(ctx: Context, request: EditVision) -> Vision:
    """Change a vision's text, or move it to another scope.

    Example: taikit vision edit project:homelab --text "A homelab that can be rebuilt in an hour"
    """
    before = vision.find(ctx.db, request.id)
    wanted = {"scope": before.scope, "text": before.text} | given(request)
    if wanted["scope"] != before.scope and vision.get(ctx.db, wanted["scope"]):
        raise Conflict("that scope has a vision: replace it with `taikit vision set`")
    return _save(ctx, before, **wanted)


@operation("vision.delete", "DELETE /api/vision/{id}", needs="memory:write", destructive=True, mcp=True)
def delete_vision(ctx: Context, request: OneVision) -> DeletedMemory:
    """Delete a vision.

    Example: taikit vision delete project:homelab
    """
    found = vision.get(ctx.db, request.id)
    if found:
        ctx.target = f"vision:{found.id}"
        vision.delete(ctx.db, found)
    return DeletedMemory(deleted=found is not None, id=found.id if found else vision.id_in(request.id))


def shown(stored: StoredVision) -> Vision:
    return Vision(
        id=stored.id,
        typed_id=f"vision:{stored.id}",
        scope=stored.scope,
        text=stored.text,
        author=stored.author_name,
        author_id=stored.author,
        created_at=moment(stored.created_at),
        updated_at=moment(stored.updated_at),
    )


def _save(ctx: Context, before: StoredVision | None, scope: str, text: str) -> Vision:
    saved = shown(vision.save(ctx.db, before, scope, text, ctx.principal))
    ctx.target = saved.typed_id
    embed_soon(ctx, saved.typed_id)
    return saved
