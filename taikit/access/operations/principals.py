"""Manage the people and services that own keys."""

from typing import Annotated

from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from taikit.access import keys, minting, principals, roles, tokens
from taikit.access.limits import (
    keeping_an_admin,
    power_of,
    require_above,
    require_holding,
    require_may_replace,
    require_unconditional,
)
from taikit.access.models import Principal, RoleName, lane_option, role_option
from taikit.access.principals import Kind, StoredPrincipal
from taikit.access.roles import StoredRole
from taikit.context import Context
from taikit.core.caller import OPERATOR
from taikit.core.clock import now
from taikit.core.errors import Conflict, Invalid, in_use
from taikit.core.fields import About, Argument, Deleted, Lanes, Name, Option, Record, Request
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest
from taikit.store import mentions

_ROLE = role_option("The most that its keys can do.")
_LANES = lane_option("A lane that its keys can hold, beside its role's.")


class CreatePrincipal(Request, kw_only=True):
    name: Annotated[Name, Argument("A name that no other principal has.")]
    kind: Annotated[Kind, Option("A person, or a script or agent.")] = "human"
    role: Annotated[RoleName, _ROLE] = "viewer"
    lanes: Annotated[Lanes, _LANES] = []


class ListPrincipals(PageRequest, kw_only=True):
    kind: Annotated[Kind | None, Option("Only this kind.")] = None


class OnePrincipal(Request, kw_only=True):
    id: Annotated[Name, Argument("The principal's id or name.", metavar="PRINCIPAL")]


class EditPrincipal(OnePrincipal, kw_only=True):
    name: Annotated[Name | UnsetType, Option("A new name.")] = UNSET
    role: Annotated[RoleName | UnsetType | None, _ROLE] = UNSET
    lanes: Annotated[Lanes | UnsetType, _LANES] = UNSET
    disabled: Annotated[bool | UnsetType, Option("Stop its keys and tokens. False lets its keys work again.")] = UNSET


class DeletePrincipal(OnePrincipal, kw_only=True):
    force: Annotated[bool, Option("Though it has keys, grants or connections, which then end.")] = False


class PrincipalPage(Page, kw_only=True):
    data: list[Principal]


class SignedOut(Record, kw_only=True):
    id: str
    ended: Annotated[int, About("How many logins, tokens and unclaimed links were ended.")]


@operation("principals.create", "POST /api/auth/principals", needs="principals:write", creates=True)
def create_principal(ctx: Context, request: CreatePrincipal) -> Principal:
    """Create a principal. `keys invite` or `keys create --principal` then gives it a key.

    Example: taikit principals create deploy-bot --kind service --role editor
    """
    role = minting.known_role(ctx.db, request.role)
    require_holding(ctx.caller, power_of(ctx.db, role, request.lanes))
    principal = principals.new(request.name, request.kind, role, list(dict.fromkeys(request.lanes)))
    principals.save(ctx.db, principal)
    ctx.target = principal.id
    return Principal.of(principal)


@operation(
    "principals.list",
    "GET /api/auth/principals",
    needs="principals:read",
    columns=("id", "name", "kind", "role", "lanes", "disabled"),
)
def list_principals(ctx: Context, request: ListPrincipals) -> PrincipalPage:
    """List principals, oldest first, without the ephemeral ones.

    Example: taikit principals list
    """
    found, meta = principals.page(ctx.db, request, request.kind)
    return PrincipalPage(data=list(map(Principal.of, found)), meta=meta)


@operation("principals.show", "GET /api/auth/principals/{id}", needs="principals:read")
def show_principal(ctx: Context, request: OnePrincipal) -> Principal:
    """Show one principal.

    Example: taikit principals show deploy-bot
    """
    return Principal.of(principals.find(ctx.db, request.id))


@operation("principals.edit", "PUT /api/auth/principals/{id}", needs="principals:write")
def edit_principal(ctx: Context, request: EditPrincipal) -> Principal:
    """Change a principal. What is not given stays as it is. Its keys follow from their next request on.

    Example: taikit principals edit deploy-bot --role viewer --lane ops
    """
    before = _changeable(ctx, request.id)
    principal = replace(before, name=request.name or before.name)
    if request.role is not UNSET:
        principal.role = request.role and minting.known_role(ctx.db, request.role)
        principal.lanes = principal.lanes if principal.role else []
    if request.lanes is not UNSET:
        principal.lanes = list(dict.fromkeys(request.lanes))
    if principal.lanes and principal.role is None:
        raise Invalid.field("lanes", "add to a role's, and this principal has no role: give one too")
    if (principal.role, principal.lanes) != (before.role, before.lanes):
        require_may_replace(ctx, _bound(ctx, before), _bound(ctx, principal), lambda key: key.owner.id == before.id)
    if principal.name != before.name or (request.disabled is False and before.disabled_at):
        # Conditions read the name, and the keys that come back would not be bound by the caller's.
        require_unconditional(ctx.caller, "rename or enable a principal")
    if request.disabled is not UNSET:
        principal.disabled_at = (before.disabled_at or now()) if request.disabled else None
    if request.disabled:
        tokens.end_all_but_keys(ctx.db, principal.id)
    with keeping_an_admin(ctx):
        principals.save(ctx.db, principal)
    return Principal.of(principal)


@operation(
    "principals.disable", "POST /api/auth/principals/{id}/disable", needs="principals:write", member_action="disable"
)
def disable(ctx: Context, request: OnePrincipal) -> Principal:
    """Stop a principal's keys at once, and end its logins, tokens and links.

    Example: taikit principals disable deploy-bot
    """
    return edit_principal(ctx, EditPrincipal(id=request.id, disabled=True))


@operation(
    "principals.enable", "POST /api/auth/principals/{id}/enable", needs="principals:write", member_action="enable"
)
def enable(ctx: Context, request: OnePrincipal) -> Principal:
    """Let a disabled principal's keys work again.

    Example: taikit principals enable deploy-bot
    """
    return edit_principal(ctx, EditPrincipal(id=request.id, disabled=False))


@operation(
    "principals.sign-out", "POST /api/auth/principals/{id}/sign-out", needs="principals:write", member_action="sign-out"
)
def sign_out(ctx: Context, request: OnePrincipal) -> SignedOut:
    """Sign a principal out everywhere. Its keys go on working.

    Its logins end, and so do the tokens and links that are for it or from it.

    Example: taikit principals sign-out deploy-bot
    """
    principal = _beneath_caller(ctx, request.id)
    return SignedOut(id=principal.id, ended=tokens.end_all_but_keys(ctx.db, principal.id))


@operation("principals.delete", "DELETE /api/auth/principals/{id}", needs="principals:write", destructive=True)
def delete_principal(ctx: Context, request: DeletePrincipal) -> Deleted:
    """Delete a principal for good. What it wrote stays, and still names it.

    Example: taikit principals delete deploy-bot --force
    """
    principal = _changeable(ctx, request.id)
    held = keys.unrevoked(ctx.db, principal_id=principal.id)
    owned = mentions.owned_by(ctx.db, principal.id)
    relying = [*(f"key:{key.id}" for key in held), *owned, *mentions.naming(ctx.db, principal.id)]
    if relying and not request.force:
        raise in_use("the principal", list(dict.fromkeys(relying)))
    with keeping_an_admin(ctx):
        for key in held:
            keys.revoke(ctx.db, key)
        tokens.end_all_but_keys(ctx.db, principal.id)
        principals.delete(ctx.db, principal)
        # An app goes on serving those whom it is shared with.
        for typed_id in (each for each in owned if not each.startswith("app:")):
            mentions.erase(ctx.db, typed_id)
    return Deleted(id=principal.id, deleted=True)


def _beneath_caller(ctx: Context, reference: str) -> StoredPrincipal:
    principal = principals.find(ctx.db, reference)
    ctx.target = principal.id
    require_above(ctx.db, ctx.caller, principal)
    return principal


def _changeable(ctx: Context, reference: str) -> StoredPrincipal:
    principal = _beneath_caller(ctx, reference)
    if principal.id == OPERATOR:
        raise Conflict("the operator is whoever can open the home, and cannot be changed")
    return principal


def _bound(ctx: Context, principal: StoredPrincipal) -> StoredRole | None:
    if principal.role is None:
        return None
    return replace(roles.get_or_empty(ctx.db, principal.role), power=power_of(ctx.db, principal.role, principal.lanes))
