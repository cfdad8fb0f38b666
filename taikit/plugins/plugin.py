"""One installed plugin. Its manifest is read when it is listed, and its code runs only when it is used."""

import contextlib
import functools
import importlib
import os
import sys
import threading
from collections.abc import Iterator
from typing import Any, Literal, get_args

import msgspec
from msgspec import Struct

from taikit import schemas
from taikit.core import job, operation
from taikit.core.errors import Unavailable, some
from taikit.core.index import Entry
from taikit.core.operation import Operation
from taikit.core.power import Permission
from taikit.plugins import manifest
from taikit.plugins.discovery import EntryPoint
from taikit.plugins.manifest import Manifest
from taikit.plugins.points import POINTS, Point

Code = Literal[
    "plugin-clash", "plugin-unbuilt", "plugin-incompatible", "plugin-invalid", "plugin-import", "plugin-stale"
]

# A plugin's import may call an operation of another.
_loading = threading.RLock()


class Fault(Struct, frozen=True):
    code: Code
    message: str
    fix: str


class _Broken(Exception):
    def __init__(self, code: Code, message: str, fix: str) -> None:
        self.fault = Fault(code, message, fix)


class _Header(Struct):
    """What the manifest of every interface has."""

    interface: int


class Plugin:
    """One that has a fault is set aside whole."""

    def __init__(self, entry_point: EntryPoint, rivals: list[str]) -> None:
        """`rivals` are the other distributions that claim its name."""
        self.entry_point, self.name = entry_point, entry_point.name
        self.fault: Fault | None = None
        self.is_loaded = False
        self.manifest = Manifest(groups={}, entries={}, jobs={}, interface=0, name=self.name, points={})
        """Empty if it could not be read."""
        with self._setting_aside():
            self._require_own_name(rivals)
            self.manifest = self._read_manifest()

    def works(self) -> bool:
        """Load it, unless that has been tried."""
        if not (self.is_loaded or self.fault):
            with _loading, self._setting_aside():
                if not (self.is_loaded or self.fault):
                    self._import()
                    self._require_as_built()
                    self.is_loaded = True
        return self.is_loaded

    def refusal(self) -> Unavailable:
        """Any caller may read this, so the cause is left to those who may list plugins."""
        return Unavailable(f"the plugin {self.name} is broken: `taikit plugins list` says why, and the fix")

    def added(self, point: Point, name: str) -> Any:
        if not self.works():
            raise self.refusal()
        module = self.manifest.points.get(point, {}).get(name)
        return module and POINTS[point].get(module, name)

    @functools.cached_property
    def bundle(self) -> dict[str, Any]:
        return self._read(schemas.BUNDLE, dict[str, Any])  # type: ignore[no-any-return]

    @functools.cached_property
    def openapi(self) -> dict[str, Any]:
        return self._read(schemas.OPENAPI, dict[str, Any])  # type: ignore[no-any-return]

    def schema(self, name: str, part: schemas.Part) -> dict[str, Any]:
        if self.fault:
            raise self.refusal()
        return schemas.of_operation(name, part, self.bundle)

    @property
    def rebuild(self) -> str:
        return (
            f"upgrade {self.entry_point.distribution}, or in its source run `taikit plugins build` and install it again"
        )

    def has_contract(self) -> bool:
        """Whether its OpenAPI document and bundle can be served. None of its code runs."""
        if not self.fault:
            with self._setting_aside():
                self._require_contract()
        return not self.fault

    @contextlib.contextmanager
    def _setting_aside(self) -> Iterator[None]:
        try:
            yield
        except _Broken as broken:
            self.fault = broken.fault

    def _require_own_name(self, rivals: list[str]) -> None:
        distribution = self.entry_point.distribution
        if rivals:
            raise _Broken("plugin-clash", f"{some(rivals)} has the name {self.name} too", "uninstall all but one")
        if fault := manifest.name_fault(self.name):
            raise _Broken("plugin-clash", fault, f"uninstall {distribution}, or have its entry point renamed")

    def _read_manifest(self) -> Manifest:
        if (interface := self._read(manifest.FILE, _Header).interface) != manifest.INTERFACE:
            message = f"it is built for plugin interface {interface}, and this taikit has {manifest.INTERFACE}"
            raise _Broken(
                "plugin-incompatible", message, "upgrade taikit" if interface > manifest.INTERFACE else self.rebuild
            )
        found: Manifest = self._read(manifest.FILE, Manifest)
        package = self.entry_point.package
        if found.name != self.name or not all(f"{at}.".startswith(f"{package}.") for at in found.modules):
            message = f"{manifest.FILE} is not that of the entry point {self.name} = {package}"
            raise _Broken("plugin-stale", message, self.rebuild)
        try:
            fault = next(manifest.faults(found), None)
        except msgspec.DecodeError as error:
            fault = f"{manifest.FILE} is damaged: {error}"
        if fault:
            raise _Broken("plugin-invalid", fault, self.rebuild)
        return found

    @functools.cached_property
    def folder(self) -> str:
        if folder := self.entry_point.folder:
            return folder
        message = f"its entry point must name an installed package, and {self.entry_point.package} is none"
        raise _Broken("plugin-import", message, f"reinstall {self.entry_point.distribution}")

    def _read(self, name: str, kind: Any) -> Any:
        try:
            with open(os.path.join(self.folder, name), "rb") as file:
                return msgspec.json.decode(file.read(), type=kind)
        except OSError as error:
            raise _Broken("plugin-unbuilt", f"its {name} cannot be read: {error.strerror}", self.rebuild) from None
        except (ValueError, RecursionError) as error:
            raise _Broken("plugin-invalid", f"its {name} is damaged: {error}", self.rebuild) from None

    def _import(self) -> None:
        self._require_contract()
        try:
            # Standard output may be carrying JSON or MCP.
            with contextlib.redirect_stdout(sys.stderr):
                for module in self.manifest.modules:
                    importlib.import_module(module)
        except (Exception, SystemExit) as error:
            message = f"importing {module} failed with {type(error).__name__}: {error}"
            fix = f"install what it lacks, or upgrade or uninstall {self.entry_point.distribution}"
            raise _Broken("plugin-import", message, fix) from None

    def _require_contract(self) -> None:
        entries = self.manifest.entries
        try:
            routes = {(path, method.upper()) for path, methods in self.openapi["paths"].items() for method in methods}
            schemas.reachable(self.openapi["paths"], self.openapi["components"]["schemas"], schemas.COMPONENTS)
            is_whole = all(self.schema(name, part) for name in entries for part in get_args(schemas.Part))
        except (KeyError, TypeError, AttributeError):
            is_whole = False
        if not is_whole or routes != {(at.route.template, at.route.method) for at in entries.values()}:
            message = f"its {schemas.OPENAPI} and {schemas.BUNDLE} are not those of its operations"
            raise _Broken("plugin-stale", message, self.rebuild)

    def _require_as_built(self) -> None:
        """Only in what decides a call. A finer comparison would set plugins aside whenever taikit rewords a schema."""
        package, built = self.entry_point.package, self.manifest
        try:
            operations = operation.declared.within(package)
            pairs = [(built.jobs, job.declared), *((built.points.get(at, {}), POINTS[at]) for at in POINTS)]
            pairs.append(({name: entry.module for name, entry in built.entries.items()}, operation.declared))
            changed = {name for was, now in pairs for name, _ in was.items() ^ now.modules_in(package).items()}
        except ValueError as error:
            raise _Broken("plugin-invalid", str(error), self.rebuild) from None
        changed = changed or {name for name, at in operations.items() if not _is_indexed_by(at, built.entries[name])}
        if changed:
            raise _Broken(
                "plugin-stale", f"its code has changed since it was built: {some(sorted(changed))}", self.rebuild
            )
        for each in operations.values():
            if each.needs not in (None, "credential", *get_args(Permission)):
                message = f"{each.name} needs the permission {each.needs}, which this taikit does not have"
                raise _Broken("plugin-incompatible", message, "upgrade taikit")


def _is_indexed_by(declared: Operation, entry: Entry) -> bool:
    alike = ("route", "mutates", "destructive", "mcp", "http_only", "development", "member_action")
    fields = tuple(field.name for field in entry.fields)
    return (
        declared.protocol is None
        and getattr(declared.request, "__struct_encode_fields__", None) == fields
        and all(getattr(declared, name) == getattr(entry, name) for name in alike)
    )
