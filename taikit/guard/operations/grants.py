"""See and revoke standing consent."""

from typing import Annotated, Literal

from taikit.access import principals
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import NotFound
from taikit.core.fields import About, Argument, Name, Option, Record, Request, Revoked, Timestamp, ToolName
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.guard import grants


class ListGrants(PageRequest, kw_only=True):
    tool: Annotated[ToolName | None, Option("Only those of this tool.")] = None


class OneGrant(Request, kw_only=True):
    id: Annotated[Name, Argument("The grant's id.")]


class Grant(Record, kw_only=True):
    """Standing consent, for one key, to a tool as it was defined then."""

    id: str
    tool: str
    reach: Literal["tool", "exact"]
    principal: str
    principal_id: str
    key: str | None
    via: Annotated[str | None, About("The OAuth client that it is for.")]
    approval_id: Annotated[str, About("The approval that it was remembered from.")]
    granted_by: str
    created_at: Timestamp
    expires_at: Timestamp | None


class GrantPage(Page, kw_only=True):
    data: list[Grant]


@operation(
    "grants.list", "GET /api/grants", needs="credential", columns=("id", "tool", "reach", "principal", "expiresAt")
)
def list_grants(ctx: Context, request: ListGrants) -> GrantPage:
    """List the grants that hold, newest first: your own, or with guard:read everyone's.

    Example: taikit grants list
    """
    found, meta = grants.page(ctx.db, request, None if ctx.caller.may("guard:read") else ctx.principal, request.tool)
    shown = [
        Grant(
            id=each.id,
            tool=each.tool,
            reach="exact" if each.args_digest else "tool",
            principal=principals.name_of(ctx.db, each.owner),
            principal_id=each.owner,
            key=each.key_id,
            via=each.via,
            approval_id=each.approval_id,
            granted_by=principals.name_of(ctx.db, each.granted_by),
            created_at=moment(each.created_at),
            expires_at=optional_moment(each.expires_at),
        )
        for each in found
    ]
    return GrantPage(data=shown, meta=meta)


@operation("grants.revoke", "DELETE /api/grants/{id}", needs="credential", destructive=True)
def revoke_grant(ctx: Context, request: OneGrant) -> Revoked:
    """Revoke a grant: your own, one that you gave, or with guard:write any.

    Example: taikit grants revoke "$(taikit grants list --jq .data[0].id)"
    """
    for grant in grants.active(ctx.db, "id = ?", request.id.removeprefix("grant:")):
        if ctx.caller.may("guard:write") or ctx.principal in (grant.owner, grant.granted_by):
            ctx.target = grant.id
            grants.revoke(ctx.db, [grant.id])
            return Revoked(id=grant.id)
    raise NotFound("no grant of yours has that id: see `taikit grants list`")
