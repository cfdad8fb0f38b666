"""Define what keys and principals may do."""

from typing import Annotated, Any, get_args

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import asdict, replace

from taikit.access import keys, minting, principals, roles
from taikit.access.limits import require_holding, require_may_replace
from taikit.access.models import CONDITION, JQ_CONDITION, ConditionText, RoleName, lane_option
from taikit.access.roles import BUILT_IN, HISTORY, Definition, StoredRole
from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import Conflict, Invalid, in_use
from taikit.core.fields import (
    PRINTABLE,
    About,
    Argument,
    EarlierVersion,
    Lanes,
    Option,
    Record,
    Request,
    Shaped,
    Timestamp,
    ToolPatterns,
    given_for,
)
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.core.power import Permission
from taikit.jobs import queue
from taikit.store import mentions

Permissions = Annotated[list[Permission], Meta(max_length=256)]
Description = Annotated[str, Shaped(f"{PRINTABLE}{{0,500}}", "one line of up to 500 characters")]
RoleReference = Annotated[RoleName, Argument("The role's name.")]

_DESCRIPTION = Option("What the role is for.")
_PERMISSIONS = Option(f"What it may do: {', '.join(get_args(Permission))}.", "--permission", metavar="PERMISSION")
_LANES = lane_option("A lane that it holds. Every role can read global.")
_TOOLS = Option("The tools that it reaches, such as docker_*.", "--tool", metavar="PATTERN")


class OneRole(Request, kw_only=True):
    name: RoleReference


class CreateRole(OneRole, kw_only=True):
    description: Annotated[Description, _DESCRIPTION] = ""
    permissions: Annotated[Permissions, _PERMISSIONS] = []
    lanes: Annotated[Lanes, _LANES] = []
    tools: Annotated[ToolPatterns, _TOOLS] = []
    condition: Annotated[ConditionText | None, CONDITION, JQ_CONDITION] = None


class EditRole(OneRole, kw_only=True):
    description: Annotated[Description | UnsetType, _DESCRIPTION] = UNSET
    permissions: Annotated[Permissions | UnsetType, _PERMISSIONS] = UNSET
    lanes: Annotated[Lanes | UnsetType, _LANES] = UNSET
    tools: Annotated[ToolPatterns | UnsetType, _TOOLS] = UNSET
    condition: Annotated[ConditionText | UnsetType | None, CONDITION, JQ_CONDITION] = UNSET


class ChangePermissions(OneRole, kw_only=True):
    add: Annotated[Permissions, Option("A permission to give.", metavar="PERMISSION")] = []
    remove: Annotated[Permissions, Option("A permission to take away.", metavar="PERMISSION")] = []


class RollBackRole(OneRole, kw_only=True):
    version: EarlierVersion


class ListRoleVersions(PageRequest, kw_only=True):
    name: RoleReference


class DeleteRole(OneRole, kw_only=True):
    force: Annotated[bool, Option("Though keys or principals have it, which then hold nothing.")] = False


class RoleContents(Record, kw_only=True):
    version: int
    description: str
    permissions: list[Permission]
    lanes: Annotated[list[str], About("Every role also holds global, and admin every lane.")]
    tools: list[str]
    condition: Annotated[str | None, JQ_CONDITION]


class Role(RoleContents, kw_only=True):
    name: str
    built_in: bool
    updated_at: Timestamp | None


class RoleVersion(RoleContents, kw_only=True):
    note: Annotated[str, About("How it came about.")]
    author: Annotated[str | None, About("A principal's id.")]
    created_at: Timestamp


class RolePage(Page, kw_only=True):
    data: list[Role]


class RoleVersionPage(Page, kw_only=True):
    data: list[RoleVersion]


class DeletedRole(Record, kw_only=True):
    name: str
    deleted: bool


@operation("roles.create", "POST /api/auth/roles", needs="roles:write", creates=True)
def create_role(ctx: Context, request: CreateRole) -> Role:
    """Create a role.

    Example: taikit roles create auditor --permission docs:read,keys:read --lane ops
    """
    ctx.target = request.name
    if roles.get(ctx.db, request.name):
        raise Conflict("a role already has that name: edit it, or choose another")
    definition = _changed(ctx, Definition(), given_for(request, Definition))
    role = StoredRole.of(request.name, definition)
    require_holding(ctx.caller, role.power)
    if holders_of(ctx, role.name):
        require_may_replace(
            ctx, roles.get_or_empty(ctx.db, role.name), role, lambda key: role.name in (key.role, key.owner.role)
        )
    return _shown(roles.save(ctx.db, request.name, definition, "created", ctx.caller.principal))


@operation(
    "roles.list",
    "GET /api/auth/roles",
    needs="roles:read",
    columns=("name", "version", "permissions", "lanes", "tools"),
)
def list_roles(ctx: Context, request: PageRequest) -> RolePage:
    """List the built-in roles, and then yours by name.

    Example: taikit roles list
    """
    found, meta = page_of(request, roles.every(ctx.db))
    return RolePage(data=list(map(_shown, found)), meta=meta)


@operation("roles.show", "GET /api/auth/roles/{name}", needs="roles:read")
def show_role(ctx: Context, request: OneRole) -> Role:
    """Show one role.

    Example: taikit roles show editor
    """
    return _shown(roles.find(ctx.db, request.name))


@operation("roles.edit", "PUT /api/auth/roles/{name}", needs="roles:write")
def edit_role(ctx: Context, request: EditRole) -> Role:
    """Change a role, as a new version. What is not given stays as it is. It holds from the next request on.

    Example: taikit roles edit auditor --condition '.request.method == "GET"'
    """
    role = _editable(ctx, request.name)
    return _save(ctx, role, _changed(ctx, role.definition, given_for(request, Definition)), "edited")


@operation("roles.grants", "POST /api/auth/roles/{name}/grants", needs="roles:write")
def change_permissions(ctx: Context, request: ChangePermissions) -> Role:
    """Give or take away single permissions, as a new version.

    Example: taikit roles grants auditor --add roles:read --remove keys:read
    """
    role = _editable(ctx, request.name)
    if not request.add and not request.remove:
        raise Invalid.field("add", "or remove is required", "required")
    if set(request.add) & set(request.remove):
        raise Invalid.field("remove", "contradicts add")
    permissions = [each for each in (*role.definition.permissions, *request.add) if each not in request.remove]
    note = " ".join([*(f"+{each}" for each in request.add), *(f"-{each}" for each in request.remove)])
    return _save(ctx, role, _changed(ctx, role.definition, {"permissions": permissions}), note)


@operation(
    "roles.history",
    "GET /api/auth/roles/{name}/versions",
    needs="roles:read",
    columns=("version", "createdAt", "note", "permissions", "lanes", "tools", "condition"),
)
def role_history(ctx: Context, request: ListRoleVersions) -> RoleVersionPage:
    """List a role's versions, newest first.

    Example: taikit roles history auditor
    """
    found, meta = HISTORY.page(ctx.db, roles.find(ctx.db, request.name).name, request)
    versions = [
        RoleVersion(
            version=each.number,
            note=each.note,
            author=each.author,
            created_at=moment(each.created_at),
            **asdict(each.body),
        )
        for each in found
    ]
    return RoleVersionPage(data=versions, meta=meta)


@operation("roles.rollback", "POST /api/auth/roles/{name}/rollback", needs="roles:write")
def roll_back(ctx: Context, request: RollBackRole) -> Role:
    """Restore an earlier version of a role, as a new one.

    Example: taikit roles rollback auditor 1
    """
    role = _editable(ctx, request.name)
    earlier = HISTORY.get(ctx.db, role.name, request.version)
    if earlier is None:
        raise Invalid.field("version", f"must be one of the role's, from 1 to {role.version}")
    return _save(ctx, role, earlier.body, f"rolled back to {earlier.number}", even_if_same=True)


@operation("roles.delete", "DELETE /api/auth/roles/{name}", needs="roles:write", destructive=True)
def delete_role(ctx: Context, request: DeleteRole) -> DeletedRole:
    """Delete a role, with its history.

    Example: taikit roles delete auditor
    """
    role = _editable(ctx, request.name)
    if (holders := holders_of(ctx, role.name)) and not request.force:
        raise in_use("the role", holders)
    roles.delete(ctx.db, role.name)
    queue.start(ctx, "role-deleted", roles.RoleDeleted(role.name))
    return DeletedRole(name=role.name, deleted=True)


def holders_of(ctx: Context, name: str) -> list[str]:
    holders = [f"principal:{each.id}" for each in principals.with_role(ctx.db, name)]
    return (
        holders
        + [f"key:{each.id}" for each in keys.unrevoked(ctx.db, role=name)]
        + mentions.with_line(ctx.db, f"role:{name}")
    )


def _editable(ctx: Context, name: str) -> StoredRole:
    role = roles.find(ctx.db, name)
    ctx.target = role.name
    require_holding(ctx.caller, role.power)
    if name in BUILT_IN:
        raise Conflict("a built-in role cannot be changed: create one of your own")
    return role


def _changed(ctx: Context, definition: Definition, given: dict[str, Any]) -> Definition:
    minting.compiled(ctx, given.get("condition"))
    return replace(definition, **{name: sorted({*at}) if isinstance(at, list) else at for name, at in given.items()})


def _save(ctx: Context, role: StoredRole, definition: Definition, note: str, *, even_if_same: bool = False) -> Role:
    require_may_replace(
        ctx, role, StoredRole.of(role.name, definition), lambda key: role.name in (key.role, key.owner.role)
    )
    if definition != role.definition or even_if_same:
        role = roles.save(ctx.db, role.name, definition, note, ctx.caller.principal)
    ctx.target = f"{role.name} version {role.version}"
    return _shown(role)


def _shown(role: StoredRole) -> Role:
    return Role(
        name=role.name,
        version=role.version,
        built_in=role.name in BUILT_IN,
        updated_at=optional_moment(role.updated_at),
        **asdict(role.definition),
    )
