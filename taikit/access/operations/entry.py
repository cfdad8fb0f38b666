"""Getting in: the first admin, claim links, and a browser's login."""

import contextlib
from typing import Annotated

import msgspec
from msgspec import Meta
from msgspec.structs import replace

from taikit.access import credentials, keys, minting, pages, principals, rates, setup, tokens
from taikit.access.keys import StoredKey
from taikit.access.minting import Terms
from taikit.access.models import NewKey, Principal, shown_key
from taikit.context import Context
from taikit.core.caller import ADMIN, Caller, Credential
from taikit.core.clock import optional_moment, seconds
from taikit.core.errors import Conflict, Forbidden, Invalid, Unauthorized
from taikit.core.fields import About, Argument, Name, NoInput, Record, Request, Secret, Timestamp
from taikit.core.operation import HTML, Content, operation
from taikit.core.power import Permission

Presented = Annotated[str, Meta(min_length=1, max_length=4096)]


class SetUp(Request, kw_only=True):
    token: Annotated[Presented, Secret("The set-up token that `serve` printed.")]
    name: Annotated[Name, Argument("The first admin's name; by default, admin.")] = "admin"


class Claim(Request, kw_only=True):
    token: Annotated[Presented, Secret("The link from `keys invite`, or its token.")]


class LogIn(Request, kw_only=True):
    key: Annotated[Presented, Secret("An API key, or the admin token.")]


class Identity(Record, kw_only=True):
    """Who the caller is, and what it holds once its owner has narrowed it."""

    principal: Principal
    credential: Credential | None
    key: Annotated[str | None, About("The key that it is or comes from, or the setting that stands in for one.")]
    roles: list[str]
    permissions: list[Permission]
    lanes: Annotated[list[str] | None, About("Null for an admin, who holds all.")]
    conditional: Annotated[bool, About("Whether a condition has to allow each call too.")]
    rate_limit: str | None
    expires_at: Timestamp | None


class LoggedOut(Record, kw_only=True):
    ended: Annotated[bool, About("False if the browser was not signed in.")]


@operation("setup", "POST /api/setup", needs=None, creates=True)
def set_up(ctx: Context, request: SetUp) -> NewKey:
    """Make the first admin, with the token that `serve` prints until there is one.

    Example: taikit setup --url http://127.0.0.1:8000 <setup-token.txt
    """
    if setup.is_done(ctx.db):
        raise Conflict("this server is already set up: ask an admin for a link, or run `taikit keys create` beside it")
    if tokens.spend(ctx.db, "setup", request.token.strip()) is None:
        raise Unauthorized("that is not a set-up token, or it has expired: `taikit serve` prints one when it starts")
    person = principals.new(request.name, "human", ADMIN)
    principals.save(ctx.db, person)
    return _handed_over(ctx, minting.draft(ctx, Caller.operator(ctx.caller.door), person, Terms(request.name, ADMIN)))


@operation("keys.claim", "POST /api/login/claim", needs=None, creates=True)
def claim(ctx: Context, request: Claim) -> NewKey:
    """Claim an invitation, and get its key. A link that is used, expired or unknown gets the same answer.

    Example: taikit keys invite new-colleague | taikit keys claim
    """
    secret = request.token.strip().rpartition("#")[2]
    link = tokens.spend(ctx.db, "claim", secret)
    inviter = link and credentials.issuer(ctx.db, ctx.settings, link, secret, ctx.caller.door)
    person = link and principals.get(ctx.db, link.principal_id)
    if link and inviter and person and inviter.may("keys:write"):
        # It is minted by the inviter as they stand now, so a link cannot outlast their right to give it.
        with contextlib.suppress(Conflict, Forbidden, Invalid):
            return _handed_over(ctx, minting.draft(ctx, inviter, person, msgspec.convert(link.details["terms"], Terms)))
    raise Unauthorized("that link is used, expired or unknown: ask for a new one")


@operation("whoami", "GET /api/auth/me", needs="credential")
def whoami(ctx: Context, request: NoInput) -> Identity:
    """Show who you are to taikit, and what you hold.

    Example: taikit whoami
    """
    caller = ctx.caller
    return Identity(
        principal=Principal.of(principals.find(ctx.db, ctx.principal)),
        credential=caller.credential,
        key=caller.key,
        roles=list(caller.roles),
        permissions=sorted(caller.power.permissions),
        lanes=None if caller.is_admin else sorted(caller.power.lanes),
        conditional=bool(caller.conditions),
        rate_limit=caller.rate_limit,
        expires_at=optional_moment(caller.expires_at),
    )


@operation("login", "POST /api/login", needs=None, http_only=True)
def log_in(ctx: Context, request: LogIn) -> Identity:
    """Sign a browser in. It gets an HttpOnly cookie that can do what the key can, for as long as the key can.

    Example: curl -c cookies --json @key.json http://127.0.0.1:8000/api/login
    """
    caller = credentials.identify(ctx.db, ctx.settings, request.key.strip(), "http", ctx.caller.address)
    if caller.principal is None:
        raise Unauthorized("that key is not valid: copy it again, or ask for a link")
    ctx.caller = caller
    if caller.credential not in ("key", "setting"):
        raise Forbidden("only a key or the admin token can sign a browser in")
    rates.charge(ctx.db, caller)
    return signed_in(ctx)


@operation("logout", "POST /api/logout", needs=None, http_only=True)
def log_out(ctx: Context, request: NoInput) -> LoggedOut:
    """End this browser's login.

    Example: curl -b cookies --json '{}' http://127.0.0.1:8000/api/logout
    """
    secret, ctx.login = ctx.login or "", None
    ctx.caller = credentials.identify_login(ctx.db, ctx.settings, secret)
    if tokens.find(ctx.db, "login", secret) is None:
        # Nothing changes, so a stranger adds no row.
        ctx.audited = True
        return LoggedOut(ended=False)
    tokens.end(ctx.db, secret)
    return LoggedOut(ended=True)


@operation("login.page", "GET /login", needs=None, http_only=True, media_type=HTML)
def login_page(ctx: Context, request: NoInput) -> Content:
    """Get the page on which a person signs in, or claims a link.

    Example: curl http://127.0.0.1:8000/login
    """
    return pages.login(ctx)


def signed_in(ctx: Context) -> Identity:
    """Give the browser a login of the caller's, in place of any that it has."""
    if ctx.login:
        tokens.end(ctx.db, ctx.login)
    ctx.login, _ = credentials.issue_under(ctx, "login", ctx.principal, seconds(ctx.settings.login_lifetime))
    ctx.caller = replace(ctx.caller, credential="login")
    return whoami(ctx, NoInput())


def _handed_over(ctx: Context, key: StoredKey) -> NewKey:
    secret = minting.new_secret(ctx.db, key)
    keys.mark_personal(ctx.db, key.id)
    ctx.caller, ctx.target = replace(ctx.caller, principal=key.owner.id, credential="link", key=None), key.id
    return shown_key(key, NewKey, key=secret)
