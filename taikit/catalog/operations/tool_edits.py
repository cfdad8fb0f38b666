"""Changing a tool."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from taikit.access.limits import require_reaching
from taikit.catalog import changes
from taikit.catalog.operations.sources import Description
from taikit.catalog.operations.tools import FILTER, OneTool, Tool, shown
from taikit.context import Context
from taikit.core.errors import Conflict
from taikit.core.fields import Option, given_for
from taikit.core.operation import operation
from taikit.tools import stored
from taikit.tools.definition import Risk
from taikit.tools.stored import StoredTool


class EditTool(OneTool, kw_only=True):
    description: Annotated[Description | UnsetType | None, Option("In place of its source's.")] = UNSET
    risk: Annotated[Risk | UnsetType | None, Option("In place of its source's.")] = UNSET
    confirm_each: Annotated[bool | UnsetType, Option("Ask about every call, whatever is granted.")] = UNSET
    filter: Annotated[
        Annotated[str, Meta(min_length=1, max_length=8192)] | UnsetType | None,
        Option("Trim its output.", metavar="JQ"),
        FILTER,
    ] = UNSET


@operation("tools.edit", "PATCH /api/tools/{name}", needs="tools:write")
def edit_tool(ctx: Context, request: EditTool) -> Tool:
    """Change a tool. Edits outlast a reload, and a new description or risk voids its grants.

    Example: taikit tools edit disk-use --filter .stdout
    """
    before = stored.find(ctx, request.name)
    ctx.target = before.name
    require_reaching(ctx.caller, [before.name])
    if before.source.kind == "built-in":
        raise Conflict("taikit's own tools cannot be changed: use `taikit rules add`")
    if request.filter:
        ctx.jq.require_program(request.filter, "filter")
    given = given_for(request, stored.Edits)
    pair = before, StoredTool(before.name, before.source, before.draft, replace(before.edits, **given))
    changes.apply(ctx, [pair], changes.describe(ctx, [pair]), force=True)
    return shown(pair[1])
