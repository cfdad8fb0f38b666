"""Create and manage API keys."""

from typing import Annotated, Any

from msgspec import UNSET, Meta, UnsetType

from taikit.access import credentials, keys, minting, permit, principals, standing, tokens
from taikit.access.keys import StoredKey
from taikit.access.limits import keeping_an_admin, require_say_over, require_within
from taikit.access.minting import Terms
from taikit.access.models import (
    CONDITION,
    JQ_CONDITION,
    ConditionText,
    Key,
    NewKey,
    Principal,
    RoleName,
    lane_option,
    role_option,
    shown_key,
)
from taikit.access.permit import Step
from taikit.access.principals import StoredPrincipal
from taikit.context import Context
from taikit.core.caller import OPERATOR
from taikit.core.clock import moment, seconds
from taikit.core.errors import Conflict, Invalid, Malformed, MethodNotAllowed, NotFound
from taikit.core.fields import (
    About,
    Argument,
    Duration,
    Expiry,
    Lanes,
    Name,
    Option,
    Rate,
    Record,
    Request,
    Timestamp,
    ToolPatterns,
)
from taikit.core.operation import Operation, operation
from taikit.core.page import Page, PageRequest

LONGEST_INVITATION = "7d"

KeyReference = Annotated[Name, Argument("The key's id or name.", metavar="KEY")]

_ROLE = role_option("What the key may do: admin, editor, viewer or a role of your own.")
_LANES = lane_option("A lane that the key holds. Every key can read global.")
_EXPIRES = Option("When the key stops working: a duration from now, or a date in UTC.", metavar="WHEN")
_TOOLS = Option("Of its role's tools, only these, such as docker_*.", "--tool", metavar="PATTERN")
_RATE = Option("The most calls in a second, minute, hour or day, such as 60/m.", metavar="RATE")


class KeyLimits(Request, kw_only=True):
    lanes: Annotated[Lanes, _LANES] = []
    condition: Annotated[ConditionText | None, CONDITION, JQ_CONDITION] = None
    expires: Annotated[Expiry | None, _EXPIRES] = None
    rate_limit: Annotated[Rate | None, _RATE] = None
    tools: Annotated[ToolPatterns | None, _TOOLS] = None

    def terms(self, name: str, role: str, lanes: list[str]) -> Terms:
        return Terms(name, role, lanes, self.condition, self.expires, self.rate_limit, self.tools)


class CreateKey(KeyLimits, kw_only=True):
    name: Annotated[Name, Argument("What the key is for.")]
    role: Annotated[RoleName, _ROLE] = "viewer"
    principal: Annotated[Name | None, Option("Its owner, by id or name; by default, the one named as the key.")] = None


class Invite(KeyLimits, kw_only=True):
    name: Annotated[Name, Argument("The person: a principal's id or name, or the name of a new one.")]
    role: Annotated[RoleName | None, role_option("By default the principal's own, or viewer.")] = None
    ttl: Annotated[Duration, Option(f"How long the link works, up to {LONGEST_INVITATION}.", metavar="DURATION")] = "1h"


class ListKeys(PageRequest, kw_only=True):
    principal: Annotated[Name | None, Option("Only the keys of this principal, by id or name.")] = None
    revoked: Annotated[bool, Option("List revoked keys too.")] = False


class OneKey(Request, kw_only=True):
    id: KeyReference


class EditKey(OneKey, kw_only=True):
    name: Annotated[Name | UnsetType, Option("A new name.")] = UNSET
    role: Annotated[RoleName | UnsetType, _ROLE] = UNSET
    lanes: Annotated[Lanes | UnsetType, _LANES] = UNSET
    condition: Annotated[ConditionText | UnsetType | None, CONDITION, JQ_CONDITION] = UNSET
    expires: Annotated[Expiry | UnsetType | None, _EXPIRES] = UNSET
    rate_limit: Annotated[Rate | UnsetType | None, _RATE] = UNSET
    tools: Annotated[ToolPatterns | UnsetType | None, _TOOLS] = UNSET


class RotateKey(OneKey, kw_only=True):
    overlap: Annotated[Duration, Option("How long the old secret goes on working.", metavar="DURATION")] = "0s"


class CheckKey(OneKey, kw_only=True):
    operation: Annotated[
        str,
        Meta(min_length=1, max_length=4096),
        Argument("An operation's name, such as docs.list, or a method and path, such as 'GET /api/docs'."),
    ]
    body: Annotated[dict[str, Any], Option("The call's input.")] = {}
    condition: Annotated[
        ConditionText | None,
        Option("Try this condition in place of the key's own, without saving it.", metavar="JQ"),
        JQ_CONDITION,
    ] = None


class KeyPage(Page, kw_only=True):
    data: list[Key]


class Invitation(Record, kw_only=True):
    """A link that mints a key, once. It is shown this once."""

    url: Annotated[str, About("The token is in its fragment, which a browser sends to no server's log.")]
    token: str
    role: Annotated[str, About("Of the key that it mints.")]
    expires_at: Timestamp
    principal: Principal


class Explanation(Record, kw_only=True):
    """Whether a key could make a call."""

    allowed: bool
    operation: str
    reason: Annotated[str, About("The first step that failed, or that all passed.")]
    steps: list[Step]
    input: Annotated[dict[str, Any], About("The document that a condition sees for this call.")]


@operation("keys.create", "POST /api/auth/api-keys", needs="keys:write", creates=True)
def create_key(ctx: Context, request: CreateKey) -> NewKey:
    """Create a key, and show its secret this once.

    A key that is minted by another key inherits that key's conditions, and by default its expiry and rate limit.

    Example: taikit keys create ci --condition '.operation == "impact"' --expires 30d
    """
    terms = request.terms(request.name, request.role, request.lanes)
    key = minting.draft(ctx, ctx.caller, _owner(ctx, request), terms)
    ctx.target = key.id
    secret = minting.new_secret(ctx.db, key)
    return shown_key(key, NewKey, key=secret)


@operation("keys.invite", "POST /api/auth/invitations", needs="keys:write", creates=True, member_action="invite")
def invite(ctx: Context, request: Invite) -> Invitation:
    """Make a single-use link by which a person gets a key. The key is minted when the link is claimed.

    Example: taikit keys invite new-colleague --role editor --ttl 1d
    """
    person = principals.get_or_add(ctx.db, request.name, "human", request.role or "viewer", request.lanes)
    ctx.target = person.id
    role, lanes = request.role or person.role or "viewer", request.lanes or person.lanes
    terms = request.terms(person.name[:128], role, lanes)
    minting.draft(ctx, ctx.caller, person, terms)
    ttl = minting.lifetime(request.ttl, LONGEST_INVITATION)
    token, expires_at = credentials.issue_under(ctx, "claim", person.id, ttl, terms=terms)
    url = f"{ctx.public_url}/login#{token}"
    return Invitation(url=url, token=token, role=role, expires_at=moment(expires_at), principal=Principal.of(person))


@operation(
    "keys.list",
    "GET /api/auth/api-keys",
    needs="keys:read",
    columns=("id", "name", "role", "lanes", "status", "lastUsedAt"),
)
def list_keys(ctx: Context, request: ListKeys) -> KeyPage:
    """List keys, oldest first.

    Example: taikit keys list
    """
    owner = request.principal and _named(ctx, request.principal).id
    found, meta = keys.page(ctx.db, request, owner, revoked_too=request.revoked)
    return KeyPage(data=[shown_key(key, Key) for key in found], meta=meta)


@operation("keys.show", "GET /api/auth/api-keys/{id}", needs="keys:read")
def show_key(ctx: Context, request: OneKey) -> Key:
    """Show one key.

    Example: taikit keys show ci
    """
    return shown_key(keys.find(ctx.db, request.id), Key)


@operation("keys.edit", "PATCH /api/auth/api-keys/{id}", needs="keys:write")
def edit_key(ctx: Context, request: EditKey) -> Key:
    """Change a key. What is not given stays as it is, and null removes a condition, an expiry or a rate limit.

    Example: taikit keys edit ci --lane private --no-expires
    """
    key = _unrevoked(ctx, request.id)
    if request.name is not UNSET:
        key.name = request.name
    if request.role is not UNSET:
        key.role = minting.known_role(ctx.db, request.role)
    if request.lanes is not UNSET:
        key.lanes = minting.lanes_of(request.lanes)
    if request.condition is not UNSET:
        key.condition = minting.compiled(ctx, request.condition)
    if request.expires is not UNSET:
        key.expires_at = minting.expiry(request.expires)
    if request.rate_limit is not UNSET:
        key.rate_limit = request.rate_limit
    if request.tools is not UNSET:
        key.tools = request.tools
    require_within(ctx.db, ctx.caller, key)
    with keeping_an_admin(ctx):
        minting.save(ctx.db, key)
    return shown_key(key, Key)


@operation("keys.rotate", "POST /api/auth/api-keys/{id}/rotate", needs="keys:write")
def rotate_key(ctx: Context, request: RotateKey) -> NewKey:
    """Give a key a new secret. The old one stops at once, or after the overlap, and so do its logins and links.

    Example: taikit keys rotate ci --overlap 1h
    """
    key = _unrevoked(ctx, request.id)
    if key.status == "expired":
        raise Conflict("this key has expired: give it a new expiry with `taikit keys edit` first")
    require_within(ctx.db, ctx.caller, key)
    if ctx.caller.key:
        keys.note_rotation(ctx.db, key.id, ctx.caller.key)
    tokens.retire(ctx.db, key.id, after=seconds(request.overlap))
    secret = minting.new_secret(ctx.db, key)
    return shown_key(key, NewKey, key=secret)


@operation("keys.check", "POST /api/auth/api-keys/{id}/check", needs="keys:read", mutates=False)
def check_key(ctx: Context, request: CheckKey) -> Explanation:
    """Explain whether a key could make a call, without making it.

    Example: taikit keys check ci impact --body '{"subject": "5432"}'
    """
    key = keys.find(ctx.db, request.id)
    key.condition = minting.compiled(ctx, request.condition) or key.condition
    called, parameters = _operation_named(ctx, request.operation)
    try:
        call = ctx.table.accept(called, request.body | parameters)
    except Invalid as error:
        raise Invalid.field("body", f"not an input of {called.name} ({error.message})") from None
    caller = standing.of_key(ctx.db, key)
    steps = [
        Step(check="status", passed=key.status == "active", detail=f"the key is {key.status}"),
        *permit.for_caller(caller, called),
        *permit.for_request(ctx, caller, called, call),
    ]
    failed = next((step for step in steps if not step.passed), None)
    return Explanation(
        allowed=failed is None,
        operation=called.name,
        reason=failed.detail if failed else "every check passed",
        steps=steps,
        input=permit.condition_input(key.under(""), called, call),
    )


@operation("keys.revoke", "DELETE /api/auth/api-keys/{id}", needs="keys:write", destructive=True)
def revoke_key(ctx: Context, request: OneKey) -> Key:
    """Revoke a key for good. It is refused from the next request on, by every process.

    Example: taikit keys revoke ci
    """
    key = _beneath_caller(ctx, request.id)
    with keeping_an_admin(ctx):
        keys.revoke(ctx.db, key)
    return shown_key(key, Key)


def _owner(ctx: Context, request: CreateKey) -> StoredPrincipal:
    """Unless told otherwise, a limited caller mints for itself, and an admin for a principal named as the key."""
    caller = ctx.caller
    if request.principal:
        return _named(ctx, request.principal)
    if not caller.is_admin or caller.conditions or caller.expires_at:
        return principals.find(ctx.db, ctx.principal)
    owner = principals.get_or_add(ctx.db, request.name, "service")
    if owner.id == OPERATOR:
        raise Invalid.field("name", "is the operator's: choose another, or give --principal")
    return owner


def _named(ctx: Context, reference: str) -> StoredPrincipal:
    if found := principals.get(ctx.db, reference):
        return found
    raise Invalid.field("principal", "must be the id or name of a principal: see `taikit principals list`")


def _beneath_caller(ctx: Context, reference: str) -> StoredKey:
    key = keys.find(ctx.db, reference)
    ctx.target = key.id
    require_say_over(ctx.db, ctx.caller, key)
    return key


def _unrevoked(ctx: Context, reference: str) -> StoredKey:
    key = _beneath_caller(ctx, reference)
    if key.status == "revoked":
        raise Conflict("this key is revoked, and stays so: create a new one")
    return key


def _operation_named(ctx: Context, text: str) -> tuple[Operation, dict[str, str]]:
    method, _, path = text.strip().partition(" ")
    try:
        if path.lstrip().startswith("/"):
            return ctx.table.find(method.upper(), path.strip())
        return ctx.table.load(".".join(text.split())), {}
    except (NotFound, MethodNotAllowed, Malformed):
        rule = "must be an operation's name, or a method and a path with no query"
        raise Invalid.field("operation", rule) from None
