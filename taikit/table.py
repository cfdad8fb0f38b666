"""The operation table. It is read from a generated index, and a feature is loaded only when it is called."""

import contextlib
import functools
import importlib
import re
from collections.abc import Iterable
from typing import Any

import msgspec

from taikit.core import job
from taikit.core.errors import Malformed, MethodNotAllowed, NotFound, TaikitError
from taikit.core.fields import Request
from taikit.core.index import INDEX_PATH, Entry, Index
from taikit.core.job import JobKind
from taikit.core.operation import PATH_PARAMETER, Operation, declared

Routes = tuple[dict[str, dict[str, str]], list[tuple[re.Pattern[str], dict[str, str]]]]
"""The operation for each method: by literal path, and by pattern."""


class Table:
    def __init__(self) -> None:
        with open(INDEX_PATH, "rb") as file:
            index = msgspec.json.decode(file.read(), type=Index)
        self.groups = index.groups
        self.entries = index.entries
        self.job_names = index.jobs

    def entry(self, name: str) -> Entry:
        if name not in self.entries:
            raise NotFound("no operation has that name: the HTTP reference and /llms.txt list them")
        return self.entries[name]

    def load(self, name: str) -> Operation:
        if name not in declared:
            importlib.import_module(self.entry(name).module)
        return declared[name]

    def job(self, name: str) -> JobKind:
        if name not in job.declared:
            importlib.import_module(self.job_names[name])
        return job.declared[name]

    def find(self, method: str, path: str, *, development: bool = False) -> tuple[Operation, dict[str, str]]:
        """The operation at a path, which is still percent-encoded, and the path's parameters."""
        literal, patterns = self._routes[development]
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

    def drift(self) -> list[str]:
        from taikit.contract.drift import committed_drift

        return committed_drift()

    @functools.cached_property
    def _routes(self) -> dict[bool, Routes]:
        served = [entry for entry in self.entries.values() if not entry.development]
        return {False: _routes(served), True: _routes(self.entries.values())}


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
