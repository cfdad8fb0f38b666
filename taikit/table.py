"""The operation table. It is read from a generated index, and a feature is loaded only when it is called."""

import contextlib
import functools
import importlib
import re
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec

from taikit.core import job
from taikit.core.errors import Invalid, Malformed, MethodNotAllowed, NotFound, TaikitError
from taikit.core.fields import Request
from taikit.core.index import PLUGIN_ROUTES, Entry, Index, core_index
from taikit.core.job import JobKind
from taikit.core.operation import PATH_PARAMETER, Operation, declared
from taikit.plugins import installed

if TYPE_CHECKING:
    from taikit.plugins.plugin import Plugin

Routes = tuple[dict[str, dict[str, str]], list[tuple[re.Pattern[str], dict[str, str]]]]
"""The operation for each method: by literal path, and by pattern."""


class Table:
    """`groups` and `entries` are taikit's own. Plugins are looked for only when a name or a path is not among those."""

    def __init__(self) -> None:
        self._core = core_index()
        self.groups = self._core.groups
        self.entries = self._core.entries
        self.job_names, self.queued = self._core.jobs, self._core.queued
        """With those of the plugins that this process has loaded. It leaves the others in the queue."""
        self._operations: dict[str, Operation] = {}
        self._routes: dict[int, dict[bool, Routes]] = {}

    def listed(self) -> dict[str, Entry]:
        """With those of every plugin that is not known to be broken. None is loaded for this."""
        return self.entries | {name: at for each in installed.listed() for name, at in each.manifest.entries.items()}

    def load_plugins(self) -> None:
        for plugin in installed.listed():
            self._has_loaded(plugin)

    def works(self, name: str) -> bool:
        """Whether a listed operation can be called, which for a plugin's is known only once that is loaded."""
        return name in self.entries or ((plugin := installed.owner(name)) is not None and self._has_loaded(plugin))

    def index_of(self, name: str) -> Index:
        """The one in which to look for an operation or a group. Raises Unavailable under a broken plugin's name."""
        if name in self.entries or name in self.groups or (plugin := installed.owner(name)) is None:
            return self._core
        if plugin.fault:
            raise plugin.refusal()
        return plugin.manifest

    def entry(self, name: str) -> Entry:
        if (found := self.index_of(name).entries.get(name)) is None:
            raise NotFound("no operation has that name: the HTTP reference and /llms.txt list them")
        return found

    def load(self, name: str) -> Operation:
        if name not in self._operations:
            module = self.entry(name).module
            if name not in self.entries:
                self._require_plugin_of(name)
            importlib.import_module(module)
            self._operations[name] = declared.get(module, name)
        return self._operations[name]

    def job(self, name: str) -> JobKind:
        if name not in self.job_names:
            self._require_plugin_of(name)
        importlib.import_module(self.job_names[name])
        return job.declared.get(self.job_names[name], name)

    def find(self, method: str, path: str, *, development: bool = False) -> tuple[Operation, dict[str, str]]:
        """The operation at a path, which is still percent-encoded, and the path's parameters."""
        literal, patterns = self._routes_near(path)[development]
        # People paste an MCP address with a slash at its end.
        path = path.removesuffix("/") if path.startswith("/api/mcp/") else path
        methods, parameters = (literal[path], {}) if path in literal else _match(patterns, path)
        name = methods.get("GET" if method == "HEAD" else method)
        if name is None:
            raise MethodNotAllowed([*methods, *(["HEAD"] if "GET" in methods else [])])
        return self.load(name), parameters

    def at(self, method: str, path: str) -> Operation | None:
        with contextlib.suppress(TaikitError):
            return self.find(method, path)[0]
        return None

    def accept(self, operation: Operation, data: Any, *, by_contract: bool = False) -> Request:
        """Validate with the request's own type, which is quick to load. The contract then only words a refusal."""
        if not by_contract:
            with contextlib.suppress(msgspec.ValidationError):
                return msgspec.convert(data, operation.request)
        from taikit.validation import validate

        return validate(operation, data)

    def drift(self, plugin: "Plugin | None" = None) -> list[str]:
        """How the committed contract of taikit, or of a plugin that works, differs from its code."""
        from taikit.contract import drift
        from taikit.contract import plugin as plugins

        if plugin is None:
            return drift.committed_drift()
        try:
            return plugins.drift(plugin.name, plugin.entry_point.package, plugin.folder)
        except Invalid as error:
            return [error.message]

    def _require_plugin_of(self, name: str) -> None:
        if (plugin := installed.owner(name)) and not self._has_loaded(plugin):
            raise plugin.refusal()

    def _has_loaded(self, plugin: "Plugin") -> bool:
        if plugin.works() and not plugin.manifest.jobs.keys() <= self.job_names.keys():
            # A new dictionary, since another thread may be going through the old one.
            self.job_names, self.queued = self.job_names | plugin.manifest.jobs, self.queued | plugin.manifest.queued
        return plugin.is_loaded

    def _routes_near(self, path: str) -> dict[bool, Routes]:
        noun = path.removeprefix(PLUGIN_ROUTES).partition("/")[0] if path.startswith(PLUGIN_ROUTES) else ""
        index = self.index_of(noun) if noun else self._core
        if id(index) not in self._routes:
            served = [entry for entry in index.entries.values() if not entry.development]
            self._routes[id(index)] = {False: _routes(served), True: _routes(index.entries.values())}
        return self._routes[id(index)]


@functools.cache
def table() -> Table:
    return Table()


def _routes(entries: Iterable[Entry]) -> Routes:
    by_pattern: dict[str, dict[str, str]] = {}
    for entry in entries:
        by_pattern.setdefault(entry.route.pattern, {})[entry.route.method] = entry.name
    # A brace sorts after every character of a literal segment, so a literal beats a parameter.
    patterns = [(_compile(pattern), by_pattern.pop(pattern)) for pattern in sorted(by_pattern) if "{" in pattern]
    return by_pattern, patterns


def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(PATH_PARAMETER.sub(lambda found: f"(?P<{found[1]}>{'.+' if found[2] else '[^/]+'})", pattern))


def _match(patterns: list[tuple[re.Pattern[str], dict[str, str]]], path: str) -> tuple[dict[str, str], dict[str, str]]:
    from urllib.parse import unquote

    for pattern, methods in patterns:
        if found := pattern.fullmatch(path):
            try:
                return methods, {name: unquote(value, errors="strict") for name, value in found.groupdict().items()}
            except UnicodeDecodeError:
                raise Malformed("the path is not percent-encoded UTF-8") from None
    raise NotFound("no route has that path: /openapi.json lists them")
