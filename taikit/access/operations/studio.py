"""The one-time link that opens the Studio signed in."""

from typing import Annotated

from msgspec.structs import replace

from taikit.access import credentials, tokens
from taikit.access.operations.entry import Identity, Presented, signed_in
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Forbidden, Unauthorized
from taikit.core.fields import NoInput, Record, Request, Secret, Timestamp
from taikit.core.operation import operation
from taikit.core.settings import Settings

LINK_SECONDS = 120


class FollowLink(Request, kw_only=True):
    token: Annotated[Presented, Secret("What follows the # of a link from `taikit studio`.")]


class StudioLink(Record, kw_only=True):
    """It works once."""

    url: str
    expires_at: Timestamp


def is_mounted(settings: Settings) -> bool:
    return settings.studio


@operation("studio", "POST /api/login/link", needs="credential", creates=True, mounted=is_mounted)
def link(ctx: Context, request: NoInput) -> StudioLink:
    """Open the Studio in a browser, signed in as you, by a link that works once.

    Example: taikit studio --print
    """
    if ctx.caller.credential not in ("key", "setting", "operator"):
        raise Forbidden("only a key, the admin token or the operator can sign a browser in")
    until = ctx.caller.secret_expires_at
    secret, expires_at = credentials.issue_under(ctx, "entry", ctx.principal, LINK_SECONDS, until=until)
    return StudioLink(url=f"{ctx.public_url}/#{secret}", expires_at=moment(expires_at))


@operation("login.follow", "POST /api/login/follow", needs=None, http_only=True, mounted=is_mounted)
def follow(ctx: Context, request: FollowLink) -> Identity:
    """Sign a browser in by a link from `taikit studio`.

    Example: curl -c cookies --json "{\\"token\\": \\"$(taikit studio --print | cut -d '#' -f 2)\\"}" http://127.0.0.1:8000/api/login/follow
    """
    token = tokens.spend(ctx.db, "entry", request.token)
    caller = token and credentials.issuer(ctx.db, ctx.settings, token, request.token, "http")
    if not token or not caller:
        raise Unauthorized("that link is used, expired or unknown: run `taikit studio` again")
    ctx.caller = replace(caller, address=ctx.caller.address, secret_expires_at=token.details.get("until"))
    return signed_in(ctx)
