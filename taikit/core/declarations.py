"""What decorators have declared. It is kept by module, so that no package can replace what another declares."""

import typing
from collections.abc import Callable
from typing import Any, Generic, TypeVar

Declared = TypeVar("Declared")


class Declarations(Generic[Declared]):
    def __init__(self) -> None:
        self._by_module: dict[str, dict[str, Declared]] = {}

    def add(self, name: str, handler: Callable[..., Any], declared: Declared) -> None:
        self._by_module.setdefault(handler.__module__, {})[name] = declared

    def get(self, module: str, name: str) -> Declared:
        return self._by_module[module][name]

    def modules_in(self, package: str) -> dict[str, str]:
        """The module of each name that is declared in a package: by module, and in the order of its source."""
        found: dict[str, str] = {}
        for module in sorted(at for at in list(self._by_module) if f"{at}.".startswith(f"{package}.")):
            for name in self._by_module[module]:
                if found.setdefault(name, module) != module:
                    raise ValueError(f"{name} is declared in both {found[name]} and {module}")
        return found

    def within(self, package: str) -> dict[str, Declared]:
        return {name: self.get(module, name) for name, module in self.modules_in(package).items()}


def annotated(handler: Callable[..., Any], parameter: str) -> Any:
    """The type of a parameter, or of "return", also under `from __future__ import annotations`."""
    if parameter not in handler.__annotations__:
        raise TypeError(f"{handler.__name__} needs a type annotation for `{parameter}`")
    kind = handler.__annotations__[parameter]
    return typing.get_type_hints(handler)[parameter] if isinstance(kind, str) else kind
