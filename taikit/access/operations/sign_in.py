"""Signing a browser in through a plugin's provider.

A provider only says who someone is. What they may do is a key's, which has that identity in place of a secret. So the
login is in that key's family, and ends with it as any other does.
"""

from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from taikit.access import credentials, keys, minting, pages, principals, providers, rates, tokens
from taikit.access.models import Key, RoleName, role_option, shown_key
from taikit.access.operations.entry import Identity, signed_in
from taikit.access.operations.keys import KeyLimits
from taikit.access.tokens import Token
from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Conflict, Invalid, Unauthorized
from taikit.core.fields import PRINTABLE, About, Argument, Name, Option, Record, Request, Sent, Shaped
from taikit.core.operation import HTML, Content, operation
from taikit.plugins import installed

ProviderName = Annotated[Name, Argument("A sign-in provider of a plugin.")]


class LinkKey(KeyLimits, kw_only=True):
    name: Annotated[Name, Argument("The person: a principal's id or name, or the name of a new one.")]
    provider: ProviderName
    subject: Annotated[
        str, Shaped(f"{PRINTABLE}{{1,255}}", "one line of 1 to 255 characters"), Argument("The provider's id of them.")
    ]
    role: Annotated[RoleName, role_option("It is viewer unless you say otherwise, whatever the principal's.")] = (
        "viewer"
    )


class BeginSignIn(Request, kw_only=True):
    provider: ProviderName


class FinishSignIn(BeginSignIn, kw_only=True):
    query: Annotated[
        dict[str, Annotated[str, Meta(max_length=16_384)]],
        Meta(max_length=32),
        Option("What the browser came back with."),
    ]


class Returned(Sent, kw_only=True):
    provider: Annotated[str, About("The provider that sent the browser here.")]


class Departure(Record, kw_only=True):
    url: Annotated[str, About("Where the browser goes next.")]


@operation("keys.link", "POST /api/auth/linked-keys", needs="keys:write", creates=True)
def link(ctx: Context, request: LinkKey) -> Key:
    """Give a person a key that has no secret, and that a browser gets by signing in with a plugin's provider.

    Revoking or rotating the key ends the link and its logins.

    Example: taikit keys link on-call gitea 42 --role editor
    """
    if request.provider not in installed.names_at("providers"):
        raise Invalid.field("provider", "must be a sign-in provider that `taikit plugins list` shows")
    person = principals.get_or_add(ctx.db, request.name, "human", request.role, request.lanes)
    terms = request.terms(f"{request.provider}:{request.subject}"[:128], request.role, request.lanes)
    key = minting.draft(ctx, ctx.caller, person, terms)
    identity = providers.identity(request.provider, request.subject)
    if earlier := tokens.find(ctx.db, "identity", identity):
        raise Conflict(f"that identity already opens {earlier.family}: revoke that key first")
    key.hint, ctx.target = request.provider, key.id
    minting.save(ctx.db, key)
    # One that a rotation has ended stays until it is pruned.
    tokens.end(ctx.db, identity)
    tokens.issue(ctx.db, "identity", Token(person.id, key.id), identity)
    return shown_key(key, Key)


@operation("login.begin", "POST /api/login/begin", needs=None, http_only=True, mutates=False)
def begin(ctx: Context, request: BeginSignIn) -> Departure:
    """Begin to sign in with a provider. The browser gets a cookie that proves nobody, and ties the attempt to it.

    Example: curl -c cookies --json '{"provider": "gitea"}' http://127.0.0.1:8000/api/login/begin
    """
    provider = providers.find(request.provider)
    if ctx.login and credentials.identify_login(ctx.db, ctx.settings, ctx.login).principal:
        raise Conflict("this browser is signed in already: sign out first")
    ctx.login = providers.new_pending()
    return Departure(url=provider.begin(ctx, providers.attempt_of(ctx, request.provider)))


@operation("login.return", "GET /login/{provider}", needs=None, protocol="page", media_type=HTML)
def return_page(ctx: Context, request: Returned) -> Content:
    """Get the page that a provider sends a browser back to. It hands its query on to /api/login/finish.

    Example: curl "http://127.0.0.1:8000/login/gitea?code=$CODE&state=$STATE"
    """
    providers.find(request.provider)
    return pages.login(ctx, came_from=request.provider)


@operation("login.finish", "POST /api/login/finish", needs=None, http_only=True, batched=True)
def finish(ctx: Context, request: FinishSignIn) -> Identity:
    """Sign in the browser that began the attempt, with the key that is linked to whoever the provider says it is.

    Example: curl -b cookies -c cookies --json @returned.json http://127.0.0.1:8000/api/login/finish
    """
    provider, attempt = providers.find(request.provider), providers.attempt_of(ctx, request.provider)
    if not credentials.same(request.query.get("state", ""), attempt.state):
        raise providers.not_begun()
    subject = provider.prove(ctx, attempt, request.query)
    with trail.change(ctx):
        is_named = isinstance(subject, str) and subject
        linked = tokens.find(ctx.db, "identity", providers.identity(request.provider, subject)) if is_named else None
        caller = linked and credentials.of_key(ctx.db, keys.by_id(ctx.db, linked.family), "http")
        if not linked or not caller:
            how = f"taikit keys link NAME {request.provider} {subject}"
            raise Unauthorized(f"no working key is linked to that account: an admin links one with `{how}`")
        keys.mark_personal(ctx.db, linked.family)
        ctx.caller = replace(caller, address=ctx.caller.address, secret_expires_at=linked.expires_at)
        ctx.target = request.provider
        rates.charge(ctx.db, ctx.caller)
        return signed_in(ctx)
