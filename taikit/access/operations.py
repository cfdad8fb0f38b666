"""Create and manage API keys."""

import re
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec

from taikit.access import keys, permit, principals, tokens
from taikit.access.keys import StoredKey
from taikit.access.limits import keeping_an_admin, require_within
from taikit.access.models import (
    CheckKey,
    CreateKey,
    EditKey,
    Explanation,
    Key,
    KeyPage,
    ListKeys,
    NewKey,
    OneKey,
    Principal,
    RotateKey,
)
from taikit.context import Context
from taikit.core.caller import GLOBAL
from taikit.core.clock import DURATION, moment, now, optional_moment, seconds
from taikit.core.errors import Conflict, Invalid, Malformed, MethodNotAllowed, NotFound
from taikit.core.ids import new_id
from taikit.core.jq.pool import JqError
from taikit.core.operation import Operation, operation

Shown = TypeVar("Shown", bound=Key)

HINT_LENGTH = 9
LATEST_EXPIRY = datetime(9999, 1, 1, tzinfo=UTC).timestamp()


@operation("keys.create", "POST /api/auth/api-keys", needs="keys:write", creates=True)
def create_key(ctx: Context, request: CreateKey) -> NewKey:
    """Create a key, and show its secret this once.

    A key that is minted by another key inherits that key's conditions, and by default its expiry.

    Example: taikit keys create ci --condition '.operation == "impact"' --expires 30d
    """
    owner_id, owner_name, owner_kind = principals.owner_of_new_key(ctx.db, ctx.caller, request.name)
    key = StoredKey(
        id=new_id("key"),
        name=request.name,
        role=request.role,
        lanes=_lanes(request.lanes),
        condition=_compiled(ctx, request.condition),
        inherited=list(ctx.caller.conditions),
        expires_at=_expiry(request.expires) or ctx.caller.expires_at,
        principal_id=owner_id,
        principal_name=owner_name,
        principal_kind=owner_kind,
        minted_by=ctx.caller.key,
        hint="",
        created_at=now(),
    )
    ctx.target = key.id
    return _with_new_secret(ctx, key)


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
    found, meta = keys.page(ctx.db, request, revoked_too=request.revoked)
    return KeyPage(data=[_shown(key, Key) for key in found], meta=meta)


@operation("keys.show", "GET /api/auth/api-keys/{id}", needs="keys:read")
def show_key(ctx: Context, request: OneKey) -> Key:
    """Show one key.

    Example: taikit keys show ci
    """
    return _shown(keys.find(ctx.db, request.id), Key)


@operation("keys.edit", "PATCH /api/auth/api-keys/{id}", needs="keys:write")
def edit_key(ctx: Context, request: EditKey) -> Key:
    """Change a key. What is not given stays as it is, and null removes a condition or an expiry.

    Example: taikit keys edit ci --lane private --no-expires
    """
    key = _unrevoked(ctx, request.id)
    if request.name is not msgspec.UNSET:
        key.name = request.name
    if request.role is not msgspec.UNSET:
        key.role = request.role
    if request.lanes is not msgspec.UNSET:
        key.lanes = _lanes(request.lanes)
    if request.condition is not msgspec.UNSET:
        key.condition = _compiled(ctx, request.condition)
    if request.expires is not msgspec.UNSET:
        key.expires_at = _expiry(request.expires)
    require_within(ctx.caller, key)
    with keeping_an_admin(ctx):
        keys.save(ctx.db, key)
    return _shown(key, Key)


@operation("keys.rotate", "POST /api/auth/api-keys/{id}/rotate", needs="keys:write")
def rotate_key(ctx: Context, request: RotateKey) -> NewKey:
    """Give a key a new secret. The old one stops at once, or after the overlap.

    Example: taikit keys rotate ci --overlap 1h
    """
    key = _unrevoked(ctx, request.id)
    if key.status == "expired":
        raise Conflict("this key has expired: give it a new expiry with `taikit keys edit` first")
    tokens.retire(ctx.db, key.id, after=seconds(request.overlap))
    return _with_new_secret(ctx, key)


@operation("keys.check", "POST /api/auth/api-keys/{id}/check", needs="keys:read", mutates=False)
def check_key(ctx: Context, request: CheckKey) -> Explanation:
    """Explain whether a key could make a call, without making it.

    Example: taikit keys check ci impact --body '{"subject": "5432"}'
    """
    key = keys.find(ctx.db, request.id)
    key.condition = _compiled(ctx, request.condition) or key.condition
    called, parameters = _operation_named(ctx, request.operation)
    try:
        call = ctx.table.accept(called, request.body | parameters)
    except Invalid as error:
        raise Invalid.field("body", f"not an input of {called.name} ({error.message})") from None
    caller = key.as_caller("http")
    steps = [
        permit.Step(check="status", passed=key.status == "active", detail=f"the key is {key.status}"),
        *permit.standing(caller, called),
        *permit.for_request(caller, called, call, ctx.jq),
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
    key = keys.find(ctx.db, request.id)
    ctx.target = key.id
    key.revoked_at = key.revoked_at or now()
    with keeping_an_admin(ctx):
        tokens.retire(ctx.db, key.id)
        keys.save(ctx.db, key)
    return _shown(key, Key)


def _unrevoked(ctx: Context, reference: str) -> StoredKey:
    key = keys.find(ctx.db, reference)
    ctx.target = key.id
    if key.status == "revoked":
        raise Conflict("this key is revoked, and stays so: create a new one")
    return key


def _with_new_secret(ctx: Context, key: StoredKey) -> NewKey:
    require_within(ctx.caller, key)
    secret = tokens.issue(ctx.db, "key", key.principal_id, family=key.id)
    key.hint = secret[:HINT_LENGTH]
    keys.save(ctx.db, key)
    return _shown(key, NewKey, key=secret)


def _lanes(lanes: list[str]) -> list[str]:
    return list(dict.fromkeys(lanes)) or [GLOBAL]


def _compiled(ctx: Context, condition: str | None) -> str | None:
    if condition is not None:
        try:
            ctx.jq.compile(condition)
        except JqError as error:
            raise Invalid.field("condition", f"does not compile as jq: {error}", "jq") from None
    return condition


def _expiry(when: str | None) -> float | None:
    if when is None:
        return None
    if re.fullmatch(DURATION, when):
        expiry = now() + seconds(when)
    else:
        try:
            date = datetime.fromisoformat(when)
            expiry = date.replace(tzinfo=date.tzinfo or UTC).timestamp()
        except ValueError:
            raise Invalid.field("expires", "must be a date that exists", "format") from None
    if not now() < expiry < LATEST_EXPIRY:
        raise Invalid.field("expires", "must be in the future, and before the year 9999")
    return expiry


def _operation_named(ctx: Context, text: str) -> tuple[Operation, dict[str, str]]:
    method, _, path = text.strip().partition(" ")
    try:
        if path.lstrip().startswith("/"):
            return ctx.table.find(method.upper(), path.strip())
        return ctx.table.load(".".join(text.split())), {}
    except (NotFound, MethodNotAllowed, Malformed):
        rule = "must be an operation's name, or a method and a path with no query"
        raise Invalid.field("operation", rule) from None


def _shown(stored: StoredKey, kind: type[Shown], **more: Any) -> Shown:
    return kind(
        id=stored.id,
        name=stored.name,
        role=stored.role,
        lanes=stored.lanes,
        condition=stored.condition,
        inherited_conditions=[condition.expression for condition in stored.inherited],
        status=stored.status,
        hint=stored.hint,
        principal=Principal(id=stored.principal_id, name=stored.principal_name, kind=stored.principal_kind),
        created_at=moment(stored.created_at),
        expires_at=optional_moment(stored.expires_at),
        last_used_at=optional_moment(stored.last_used_at),
        revoked_at=optional_moment(stored.revoked_at),
        **more,
    )
