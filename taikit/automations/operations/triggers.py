"""Make links that fire a topic, for a sender that can hold no key."""

from typing import Annotated

import msgspec
from msgspec import UNSET, UnsetType

from taikit.access import credentials, minting, principals, tokens
from taikit.access.limits import require_minter
from taikit.automations.operations.automations import mounted
from taikit.automations.operations.hooks import Topic
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import NotFound
from taikit.core.fields import About, Argument, Duration, Name, Option, Record, Request, Revoked, Timestamp
from taikit.core.ids import new_id
from taikit.core.page import Page, PageRequest, page_of

PATH = "/api/trigger-links"
LONGEST = "10y"


class CreateLink(Request, kw_only=True):
    topic: Topic
    name: Annotated[Name | None, Option("What it is for.")] = None
    ttl: Annotated[Duration, Option(f"How long it works, up to {LONGEST}.", metavar="DURATION")] = "30d"


class OneLink(Request, kw_only=True):
    id: Annotated[Name, Argument("The link's id.")]


class TriggerLink(Record, kw_only=True):
    id: str
    topic: str
    name: str | None
    owner: str
    expires_at: Timestamp
    url: Annotated[str, About("It is shown this once.")] | UnsetType = UNSET


class TriggerLinkPage(Page, kw_only=True):
    data: list[TriggerLink]


@mounted("triggers.create", f"POST {PATH}", "events:write", creates=True)
def create_link(ctx: Context, request: CreateLink) -> TriggerLink:
    """Make a link, a POST to which fires a topic as you. It ends when your key does.

    Example: taikit triggers create deployed --ttl 7d
    """
    require_minter(ctx.caller)
    ctx.target, ttl = new_id("trg"), minting.lifetime(request.ttl, LONGEST)
    secret, expires_at = credentials.issue_under(
        ctx, "trigger", ctx.principal, ttl, chain=ctx.target, topic=request.topic, name=request.name
    )
    return TriggerLink(
        id=ctx.target,
        topic=request.topic,
        name=request.name,
        owner=principals.name_of(ctx.db, ctx.principal),
        expires_at=moment(expires_at),
        url=f"{ctx.public_url}/trigger/{secret}",
    )


@mounted("triggers.list", f"GET {PATH}", "events:write", columns=("id", "topic", "name", "owner", "expiresAt"))
def list_links(ctx: Context, request: PageRequest) -> TriggerLinkPage:
    """List your links that still work; for an admin, everyone's.

    Example: taikit triggers list
    """
    page, meta = page_of(request, _links(ctx))
    return TriggerLinkPage(data=page, meta=meta)


@mounted("triggers.revoke", f"DELETE {PATH}/{{id}}", "events:write", destructive=True)
def revoke_link(ctx: Context, request: OneLink) -> Revoked:
    """Revoke a link.

    Example: taikit triggers revoke "$(taikit triggers list --jq .data[0].id)"
    """
    if not any(link.id == request.id for link in _links(ctx)):
        raise NotFound("no link of yours has that id: see `taikit triggers list`")
    ctx.target = request.id
    tokens.end_chain(ctx.db, request.id)
    return Revoked(id=request.id)


def _links(ctx: Context) -> list[TriggerLink]:
    sql = "SELECT chain, details, principal_id, expires_at FROM tokens WHERE chain IS NOT NULL AND kind = 'trigger'"
    whose = None if ctx.caller.may("automations:manage") else ctx.principal
    rows = ctx.db.rows(
        f"{sql} AND expires_at > ? AND principal_id = coalesce(?, principal_id) ORDER BY created_at", now(), whose
    )
    return [
        TriggerLink(
            id=at,
            topic=said["topic"],
            name=said["name"],
            owner=principals.name_of(ctx.db, owner),
            expires_at=moment(until),
        )
        for at, details, owner, until in rows
        for said in [msgspec.json.decode(details)]
    ]
