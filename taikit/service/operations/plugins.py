"""List the installed plugins, and build your own."""

from typing import TYPE_CHECKING, Annotated, Literal

from taikit.context import Context
from taikit.core.fields import About, Record
from taikit.core.operation import operation
from taikit.core.page import Page, PageRequest, page_of
from taikit.plugins import installed

if TYPE_CHECKING:
    from taikit.plugins.plugin import Plugin


class InstalledPlugin(Record, kw_only=True):
    name: str
    distribution: Annotated[str, About("What pip knows it as.")]
    version: str | None
    status: Annotated[Literal["ok", "broken"], About("Nothing of a broken one is served.")]
    problem: str | None
    fix: str | None
    operations: list[str]
    member_actions: list[str]
    jobs: list[str]
    checks: list[str]
    channels: list[str]
    providers: list[str]


class PluginPage(Page, kw_only=True):
    data: list[InstalledPlugin]


@operation("plugins.list", "GET /api/plugins", needs="system:read", offline=True)
def list_plugins(ctx: Context, request: PageRequest) -> PluginPage:
    """List the installed plugins, what each adds, and what is wrong with any. Each is loaded for this.

    Example: taikit plugins list
    """
    page, meta = page_of(request, installed.every())
    return PluginPage(data=list(map(_shown, page)), meta=meta)


def _shown(plugin: "Plugin") -> InstalledPlugin:
    works, added = plugin.works(), plugin.manifest
    return InstalledPlugin(
        name=plugin.name,
        distribution=plugin.entry_point.distribution,
        version=plugin.entry_point.version,
        status="ok" if works else "broken",
        problem=plugin.fault.message if plugin.fault else None,
        fix=plugin.fault.fix if plugin.fault else None,
        operations=list(added.entries),
        member_actions=[entry.member_action for entry in added.entries.values() if entry.member_action],
        jobs=list(added.jobs),
        checks=list(added.points.get("checks", ())),
        channels=list(added.points.get("channels", ())),
        providers=list(added.points.get("providers", ())),
    )
