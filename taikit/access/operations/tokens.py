"""Let a host product's pages call as its users."""

from typing import Annotated

from taikit.access import credentials, minting, principals
from taikit.access.limits import power_of, require_holding, require_minter
from taikit.access.models import Principal, RoleName, lane_option, role_option
from taikit.access.principals import StoredPrincipal
from taikit.context import Context
from taikit.core.clock import moment, now
from taikit.core.errors import Conflict, Invalid
from taikit.core.fields import Argument, Duration, Lanes, Name, Option, Record, Request, Timestamp
from taikit.core.operation import operation

LONGEST = "1h"


class CreateToken(Request, kw_only=True):
    subject: Annotated[Name | None, Argument("What your product knows the user by.")] = None
    ephemeral: Annotated[bool, Option("For a visitor, who is a new principal that lasts as long as the token.")] = False
    role: Annotated[RoleName, role_option("What the token may do.")] = "viewer"
    lanes: Annotated[Lanes, lane_option("A lane that the token holds.")] = []
    ttl: Annotated[Duration, Option(f"How long it works, up to {LONGEST}.", metavar="DURATION")] = "15m"

    def declared_lanes(self) -> list[str]:
        return self.lanes


class NewToken(Record, kw_only=True):
    """A short-lived credential for a page. It is shown this once."""

    token: str
    expires_at: Timestamp
    principal: Principal


@operation("tokens.create", "POST /api/auth/tokens", needs="tokens:write", creates=True)
def create_token(ctx: Context, request: CreateToken) -> NewToken:
    """Mint a short-lived token for one of your own users, who becomes a principal on first sight.

    It never does more than the key that minted it, and stops when that key does.

    Example: taikit tokens create user-42 --ttl 10m
    """
    ttl = minting.lifetime(request.ttl, LONGEST)
    user = user_for(ctx, request, ttl)
    token, expires_at = credentials.issue_under(ctx, "token", user.id, ttl, role=request.role, lanes=request.lanes)
    return NewToken(token=token, expires_at=moment(expires_at), principal=Principal.of(user))


def user_for(ctx: Context, request: CreateToken, ttl: float) -> StoredPrincipal:
    """The user that the caller may be given such a token for."""
    if request.subject is None and not request.ephemeral:
        raise Invalid.field("subject", "is required, unless the user is ephemeral", "required")
    require_minter(ctx.caller)
    require_holding(ctx.caller, power_of(ctx.db, minting.known_role(ctx.db, request.role), request.lanes))
    user = _user(ctx, request, ttl)
    ctx.target = user.id
    if user.disabled_at is not None:
        raise Conflict("that user is disabled: an admin can run `taikit principals enable`")
    return user


def _user(ctx: Context, request: CreateToken, ttl: float) -> StoredPrincipal:
    """A subject is looked up among the host's own users alone, so it can never name anyone else."""
    host = principals.find(ctx.db, ctx.principal)
    subject = None if request.ephemeral else request.subject
    user = principals.of_host(ctx.db, host.id, subject) if subject else None
    if user is None:
        user = principals.new(f"{host.name}/{request.subject or 'visitor'}"[:100], "human")
        if request.ephemeral or principals.is_taken(ctx.db, user.name):
            user.name += f" ({user.id})"
        user.host_id, user.subject, user.expires_at = host.id, subject, now() + ttl if request.ephemeral else None
        principals.save(ctx.db, user)
    return user
