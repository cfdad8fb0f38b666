"""Show, change and reload settings."""

from typing import Annotated, Any

from msgspec import Meta

from taikit.config.reload import reload as reload_everywhere
from taikit.context import Context
from taikit.core.errors import Invalid, NotFound
from taikit.core.fields import About, Argument, Name, NoInput, Option, Record, Request
from taikit.core.operation import operation
from taikit.core.page import Limit, Page, PageRequest, page_of
from taikit.core.settings import Reach, Settings, is_secret, reach_of, without_password
from taikit.core.sources import Origin, convert, normal, require_known
from taikit.store import gate
from taikit.store.store import if_it_can

SettingName = Annotated[Name, Argument("A setting, as config.toml names it.")]


class ListSettings(PageRequest, kw_only=True):
    limit: Limit = 200


class OneSetting(Request, kw_only=True):
    name: SettingName


class SetSetting(Request, kw_only=True):
    name: SettingName
    value: Annotated[
        str, Meta(max_length=65_536), Argument("As a variable would hold it. A secret is read from stdin or a prompt.")
    ]


class Reload(Request, kw_only=True):
    afresh: Annotated[bool, Option("Withdraw what other homes have shared, unless a server of theirs is running.")] = (
        False
    )


class Setting(Record, kw_only=True):
    name: str
    value: Annotated[Any, About("A secret is masked.")]
    origin: Annotated[Origin, About("`shared` is from another home on the database.")]
    reach: Annotated[Reach, About("A reload hands it to every home, swaps it in this one, or leaves it.")]


class SettingPage(Page, kw_only=True):
    data: list[Setting]


class Checked(Record, kw_only=True):
    valid: bool
    problems: list[str]


class ServerReload(Record, kw_only=True):
    """How one server took a reload."""

    machine: str
    url: str
    swapped: Annotated[bool, About("False if it did not answer in time. It swaps when it next looks.")]
    needs_restart: Annotated[list[str], About("The changed settings that only a restart puts in force.")]


class Reloaded(Record, kw_only=True):
    generation: int
    servers: list[ServerReload]


@operation("config.show", "GET /api/config", needs="system:read", offline=True, columns=("name", "value", "origin"))
def show(ctx: Context, request: ListSettings) -> SettingPage:
    """List the settings in force, and where each comes from.

    Example: taikit config show
    """
    settings, meta = page_of(request, _in_force(ctx))
    return SettingPage(data=settings, meta=meta)


@operation("config.get", "GET /api/config/{name}", needs="system:read", offline=True)
def get(ctx: Context, request: OneSetting) -> Setting:
    """Show one setting.

    Example: taikit config get port
    """
    name = _known(request.name)
    return next(setting for setting in _in_force(ctx) if setting.name == name)


@operation("config.set", "PUT /api/config/{name}", needs="system:write", local_only=True, offline=True)
def set_(ctx: Context, request: SetSetting) -> Setting:
    """Check a value, and write it to config.toml. Running servers take it up at `config reload`.

    Example: taikit config set audit_retention 1y
    """
    name = _known(request.name)
    try:
        value = convert(name, name, request.value)
    except Invalid as error:
        raise Invalid(error.message, fields=[{"path": "value", "type": "value"}]) from None
    return _changed(ctx, name, value)


@operation("config.unset", "DELETE /api/config/{name}", needs="system:write", local_only=True, offline=True)
def unset(ctx: Context, request: OneSetting) -> Setting:
    """Take a setting out of config.toml, even a misspelt one.

    Example: taikit config unset audit_retention
    """
    from taikit.config.file import drop_unknown

    name = normal(request.name)
    if name not in Settings.__struct_fields__ and drop_unknown(ctx.settings.home, name):
        ctx.target = name
        return Setting(name=name, value=None, origin="default", reach="own")
    return _changed(ctx, _known(name), None)


@operation("config.check", "GET /api/config/check", needs="system:read", offline=True)
def check(ctx: Context, request: NoInput) -> Checked:
    """Check config.toml and the variables as they are now, and change nothing.

    Example: taikit config check
    """
    problems = ctx.live.candidate().problems
    return Checked(valid=not problems, problems=problems)


@operation("config.reload", "POST /api/config/reload", needs="system:write", batched=True)
def reload(ctx: Context, request: Reload) -> Reloaded:
    """Check the settings, and swap them in every process on the database. SIGHUP does the same.

    Mutations wait meanwhile, and reads go on. If any server's settings are wrong, none is changed.

    Example: taikit config reload
    """
    generation, running = reload_everywhere(ctx, afresh=request.afresh)
    taken = [
        ServerReload(
            machine=each.machine, url=each.url, swapped=each.generation == generation, needs_restart=each.needs_restart
        )
        for each in running
    ]
    return Reloaded(generation=generation, servers=taken)


def _known(name: str) -> str:
    try:
        require_known(normal(name), "that")
    except Invalid as error:
        raise NotFound(error.message) from None
    return normal(name)


def _in_force(ctx: Context) -> list[Setting]:
    if ctx.store.is_shared or ctx.store.is_open:
        with if_it_can():
            ctx.live.follow(gate.state(ctx.db))
    settings, origins = ctx.live.settings, ctx.live.origins()
    return [_shown(name, settings, origins.get(name, "default")) for name in Settings.__struct_fields__]


def _changed(ctx: Context, name: str, value: Any) -> Setting:
    """Gives the setting as a process that started now would have it."""
    from taikit.config.file import change

    ctx.target = name
    change(ctx.live.candidate(), name, value)
    sources = ctx.live.candidate()
    return _shown(name, sources.settings(), sources.given().get(name, ("default",))[0])


def _shown(name: str, settings: Settings, origin: Origin) -> Setting:
    value = getattr(settings, name)
    if isinstance(value, str):
        value = "********" if is_secret(name) else without_password(value)
    return Setting(
        name=name, value=list(value) if isinstance(value, tuple) else value, origin=origin, reach=reach_of(name)
    )
