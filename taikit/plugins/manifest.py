"""The shape of `taikit-plugin.json`, and the names that a plugin may use.

All that a plugin adds is under its own name. Two cannot clash unless their names do, and a name leads to its plugin.
"""

import re
from collections.abc import Iterator

from taikit.core.index import CHANNEL_KINDS, PLUGIN_ROUTES, Entry, Index, core_index
from taikit.plugins.points import Point

FILE = "taikit-plugin.json"
# It is raised when a plugin that was built before could no longer work.
INTERFACE = 1


# With no underscore in it, a name and its tool's name lead to each other.
_WORD = "[a-z][a-z0-9-]*"
_PATH = r"(/([A-Za-z0-9_-]+|\{[A-Za-z]\w*(:path)?\}))*"
_LONGEST = 48
_SHARED_FLAGS = {"--file", "--help", "-h", "--jq", "--json", "--url"}


class Manifest(Index, kw_only=True):
    """The index of a plugin."""

    interface: int
    name: str
    points: dict[Point, dict[str, str]]
    """The module of each thing that it adds there."""

    @property
    def modules(self) -> list[str]:
        added = (module for point in (self.jobs, *self.points.values()) for module in point.values())
        return sorted({*(entry.module for entry in self.entries.values()), *added})


def name_fault(name: str) -> str | None:
    if not re.fullmatch(_WORD, name) or len(name) > _LONGEST // 2:
        return f"its name must be up to {_LONGEST // 2} lower-case letters, digits and -, and begin with a letter"
    if core_index().uses(name):
        return f"taikit itself uses the name {name}"
    return None


def faults(manifest: Manifest) -> Iterator[str]:
    """Whatever reaches outside the plugin's name, or could not be served."""
    own, routes = manifest.name, dict[tuple[str, str], str]()
    for entry in manifest.entries.values():
        yield from _of_entry(own, entry)
        place = entry.route.method, re.sub(r"\{.*?\}", "{}", entry.route.pattern)
        if routes.setdefault(place, entry.name) != entry.name:
            yield f"{entry.name} and {routes[place]} have the same route"
    for name in (name for added in (manifest.groups, manifest.jobs, *manifest.points.values()) for name in added):
        if name != own and not _is_under(own, name):
            yield f"{name} must be named {own} or {own}.WORD"
    if own in CHANNEL_KINDS and own in manifest.points.get("channels", ()):
        yield f"taikit has a kind of channel named {own}: name yours {own}.WORD"
    for name in manifest.entries.keys() & manifest.groups.keys():
        yield f"{name} is both an operation and a group of them"


def _of_entry(own: str, entry: Entry) -> Iterator[str]:
    route, fields = entry.route, entry.fields
    if not _is_under(own, entry.name):
        yield f"the operation {entry.name} must be named {own}.WORD, in up to {_LONGEST} of a-z, 0-9 and -"
    if not re.fullmatch(PLUGIN_ROUTES + own + _PATH, route.pattern, re.ASCII):
        yield f"the path of {entry.name} must be {PLUGIN_ROUTES}{own}, or be under it"
    if route.method not in ("GET", "POST", "PUT", "PATCH", "DELETE"):
        yield f"the method of {entry.name} must be GET, POST, PUT, PATCH or DELETE"
    if route.pattern.count("{") != len(route.parameters.keys() & {field.name for field in fields}):
        yield f"each parameter in the path of {entry.name} must be there once, and be a field of its request"
    if entry.member_action and not _is_under(own, entry.member_action):
        yield f"the member action {entry.member_action} must be named {own}.WORD"
    if (entry.mcp or entry.member_action) and (entry.http_only or entry.reply == "content"):
        yield f"{entry.name} is a tool or a member action, so it must return a Record or a Page, at every door"
    for flag in _SHARED_FLAGS.intersection(flag for field in fields for flag in field.flags):
        yield f"{entry.name} cannot have the option {flag}, which every command has: name another in Option()"


def _is_under(own: str, name: str) -> bool:
    return len(name) <= _LONGEST and re.fullmatch(rf"{own}(\.{_WORD})+", name) is not None
