"""What is opened once for a home in a process, such as a pool of connections, and closed with it."""

import threading
from collections.abc import Callable
from typing import Any, Protocol, TypeVar


class Closable(Protocol):
    def close(self) -> None: ...


Resource = TypeVar("Resource", bound=Closable)


class Resources:
    def __init__(self) -> None:
        self._open: dict[Callable[[], Any], Any] = {}
        self._opening = threading.Lock()

    def get(self, kind: Callable[[], Resource]) -> Resource:
        if kind not in self._open:
            with self._opening:
                if kind not in self._open:
                    self._open[kind] = kind()
        found: Resource = self._open[kind]
        return found

    def close(self) -> None:
        while self._open:
            self._open.popitem()[1].close()
