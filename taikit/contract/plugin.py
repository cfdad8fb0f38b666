"""The three files that a plugin ships: its manifest, its OpenAPI document and its bundle."""

import importlib
import os
import pkgutil
from collections.abc import Iterator
from typing import Any, get_args

import msgspec

from taikit import schemas
from taikit.contract import bundle, index, openapi
from taikit.contract.drift import differences
from taikit.contract.features import Package
from taikit.core import job, operation
from taikit.core.errors import Invalid
from taikit.core.fields import Request
from taikit.core.operation import Operation
from taikit.core.power import Permission
from taikit.plugins import manifest
from taikit.plugins.manifest import Manifest
from taikit.plugins.points import POINTS


def documents(name: str, module: str) -> dict[str, Any]:
    """By file name, from the code of an importable package. Raises Invalid for one that could not be served."""
    try:
        package = _imported(name, module)
        _refuse(name, [manifest.name_fault(name), *(fault for at in package.operations for fault in _faults(at))])
        points = {point: declared.modules_in(module) for point, declared in POINTS.items()}
        indexed = msgspec.structs.asdict(index.of(package))
        built = Manifest(**indexed, interface=manifest.INTERFACE, name=name, points=points)
        _refuse(name, [*manifest.faults(built), None if built.modules else "it declares nothing"])
        made = {manifest.FILE: built, schemas.OPENAPI: openapi.document(package), schemas.BUNDLE: bundle.of(package)}
    except (ValueError, TypeError) as error:
        raise Invalid(f"{name} cannot be built: {error}") from None
    return msgspec.json.decode(msgspec.json.encode(made), type=dict[str, Any])


def drift(name: str, module: str, folder: str) -> list[str]:
    """One line for each part of the files in a folder that differs from the code."""
    lines = []
    for file, fresh in documents(name, module).items():
        try:
            with open(os.path.join(folder, file), "rb") as saved:
                lines += differences(msgspec.json.decode(saved.read()), fresh, file)
        except (OSError, ValueError):
            lines.append(f"{file}: it is missing, or is not JSON")
    return lines


def _imported(name: str, module: str) -> Package:
    top = _import_all(module)
    return Package(
        module=module,
        title=f"taikit plugin {name}",
        version=str(getattr(top, "__version__", "0")),
        description=(top.__doc__ or "").strip().partition("\n")[0],
        operations=list(operation.declared.within(module).values()),
        jobs=job.declared.modules_in(module),
    )


def _import_all(name: str) -> Any:
    try:
        module = importlib.import_module(name)
    except (Exception, SystemExit) as error:
        raise ValueError(f"importing {name} failed with {type(error).__name__}: {error}") from None
    for inner in pkgutil.iter_modules(getattr(module, "__path__", [])):
        if not inner.name.startswith(("_", "test_")) and inner.name not in ("tests", "conftest"):
            _import_all(f"{name}.{inner.name}")
    return module


def _faults(declared: Operation) -> Iterator[str]:
    if declared.needs not in (None, "credential", *get_args(Permission)):
        yield f"{declared.name} needs {declared.needs}, which is no permission: see `taikit roles show admin`"
    if declared.protocol:
        # Conditions are not asked about a protocol's endpoint.
        yield f"{declared.name} has a protocol, which only taikit's own operations may"
    if not _is_a(declared.request, Request):
        yield f"the request of {declared.name} must be a Request"
    if declared.media_type is None and not _is_a(declared.response, msgspec.Struct):
        yield f"{declared.name} must return a Record or a Page, or have a media_type"


def _is_a(kind: Any, base: type) -> bool:
    return isinstance(kind, type) and issubclass(kind, base)


def _refuse(name: str, faults: list[str | None]) -> None:
    if any(faults):
        raise Invalid(f"{name} cannot be built: {'; '.join(filter(None, faults))}")
