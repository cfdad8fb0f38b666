"""Checks of each installed plugin, and the checks that plugins add."""

from collections.abc import Iterator

from msgspec.structs import replace

from taikit.context import Context
from taikit.core.errors import TaikitError, internal_error, some
from taikit.doctor.finding import Result, ok, problem
from taikit.plugins import installed
from taikit.plugins.plugin import Plugin


def check_plugins(ctx: Context) -> Iterator[Result]:
    for plugin in installed.every():
        plugin.works()
        if fault := plugin.fault:
            yield problem("fail", fault.code, f"the plugin {plugin.name} is set aside: {fault.message}", fault.fix)
            continue
        if lines := ctx.table.drift(plugin):
            message = f"the contract of the plugin {plugin.name} differs from its code: {some(lines)}"
            yield problem("warn", "plugin-drift", message, plugin.rebuild)
        else:
            yield ok("plugin", f"the plugin {plugin.name} loads, and matches its contract")
        for name in plugin.manifest.points.get("checks", ()):
            yield from _of_check(ctx, plugin, name)


def _of_check(ctx: Context, plugin: Plugin, name: str) -> Iterator[Result]:
    """Its codes are put under the plugin's name, so that none can pass for one of taikit's."""
    try:
        for result in plugin.added("checks", name)(ctx):
            yield replace(result, finding=replace(result.finding, code=f"{plugin.name}.{result.finding.code}"))
    except Exception as error:
        told = error if isinstance(error, TaikitError) else internal_error()
        fix = f"report it to the makers of {plugin.entry_point.distribution}"
        yield problem("fail", "plugin-check-failed", f"the check {name} failed: {told.with_id}", fix)
