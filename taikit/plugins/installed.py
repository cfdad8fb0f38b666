"""The plugins of this process. They are looked for once, and only when a name is not taikit's own or all are listed."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from taikit import schemas
from taikit.core.index import Entry, core_index

if TYPE_CHECKING:
    from taikit.plugins.plugin import Plugin
    from taikit.plugins.points import Point


@functools.cache
def every() -> list[Plugin]:
    from taikit.plugins.discovery import entry_points

    if not (found := sorted(entry_points(), key=lambda at: (at.name, at.distribution))):
        return []
    from taikit.plugins.plugin import Plugin

    return [Plugin(one, [at.distribution for at in found if at.name == one.name and at is not one]) for one in found]


def listed() -> list[Plugin]:
    """Those that are not known to be broken. None is loaded for this."""
    return [plugin for plugin in every() if not plugin.fault]


def owner(name: str) -> Plugin | None:
    """The plugin that a dotted name is under, even a broken one, unless the name is taikit's."""
    noun = name.partition(".")[0]
    plugin = next((plugin for plugin in every() if plugin.name == noun), None)
    return None if plugin and plugin.fault and core_index().uses(noun) else plugin


def tools() -> dict[str, Entry]:
    return {entry.tool: entry for plugin in listed() for entry in plugin.manifest.entries.values() if entry.mcp}


def names_at(point: Point) -> list[str]:
    return [name for plugin in listed() for name in plugin.manifest.points.get(point, ())]


def added(point: Point, name: str) -> Any:
    """What was declared under a name, or None. Raises Unavailable if its plugin is broken."""
    plugin = owner(name)
    return plugin and plugin.added(point, name)


def schema_of(operation: str, part: schemas.Part) -> dict[str, Any]:
    """From the committed bundle of whoever declares the operation."""
    if operation in core_index().entries or (plugin := owner(operation)) is None:
        return schemas.of_operation(operation, part)
    if not (plugin.is_loaded or plugin.has_contract()):
        raise plugin.refusal()
    return plugin.schema(operation, part)
