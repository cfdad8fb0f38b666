"""Everything that the features declare. Only the generators load them all."""

import importlib
import importlib.util
import inspect
import pkgutil
from types import ModuleType

from msgspec import Struct

import taikit
from taikit.core import job
from taikit.core.operation import Operation, declared
from taikit.core.page import Page


class Help(Struct):
    summary: str
    description: str
    example: str


class Package(Struct, kw_only=True):
    """What one contract is about: taikit itself, or a plugin."""

    module: str
    title: str
    version: str
    description: str
    operations: list[Operation]
    jobs: dict[str, str]


def modules(name: str) -> list[ModuleType]:
    """The module of this name in each feature that has one. Where it is a package, each module in that."""
    packages = [found.name for found in pkgutil.iter_modules(taikit.__path__[:1]) if found.ispkg]
    names = [f"taikit.{package}.{name}" for package in sorted(packages) if package not in ("commands", "server")]
    found = []
    for spec in filter(None, map(importlib.util.find_spec, names)):
        inside = pkgutil.iter_modules(spec.submodule_search_locations or [], f"{spec.name}.")
        found += [each.name for each in inside] or [spec.name]
    return list(map(importlib.import_module, found))


def core() -> Package:
    """Its operations are by feature, and within one in the order of its source."""
    order = [module.__name__ for module in modules("operations")]
    operations = sorted(declared.within("taikit").values(), key=lambda at: order.index(at.handler.__module__))
    declaring = {module.__name__ for module in modules("jobs")}
    return Package(
        module="taikit",
        title="taikit",
        version=taikit.__version__,
        description=(taikit.__doc__ or "").partition("\n")[0],
        operations=operations,
        jobs={name: at for name, at in job.declared.modules_in("taikit").items() if at in declaring},
    )


def help_of(operation: Operation) -> Help:
    text, _, example = (inspect.getdoc(operation.handler) or "").partition("Example:")
    summary, *paragraphs = (" ".join(paragraph.split()) for paragraph in text.strip().split("\n\n"))
    if not summary or not example.strip():
        raise ValueError(f"the docstring of {operation.name} needs a summary and an Example:")
    return Help(summary, "\n\n".join(paragraphs), example.strip())


def is_paged(operation: Operation) -> bool:
    return isinstance(operation.response, type) and issubclass(operation.response, Page)
