"""Following `$ref`s where one that leads nowhere is a notice, and no failure."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urljoin

from taikit.apidoc.nodes import Node, Source
from taikit.core.errors import TaikitError
from taikit.core.outbound import origin_of

MAX_FETCHED = 500

Fetch = Callable[[str], Any]
Located = tuple[dict[str, Any], Source]
"""An object, and the file against which its own references are read."""


class References:
    """Other files are read beside the root's path, or fetched from the origin of `url`, or not at all."""

    def __init__(self, root: Source, url: str | None = None, fetch: Fetch | None = None) -> None:
        self.root = root
        self.unfollowed: dict[str, None] = {}
        self._fetch = fetch
        self._targets: dict[tuple[Source, str], Node | None] = {}
        self._urls = {root: url} if url else {}
        self._fetched: dict[str, Source | None] = {url: root} if url else {}

    def target(self, reference: str, source: Source) -> Node | None:
        key = source, reference
        if key not in self._targets:
            self._targets[key] = self._find(reference, source)
            if self._targets[key] is None:
                self.unfollowed[reference] = None
        return self._targets[key]

    def resolve(self, value: Any, source: Source) -> Located:
        """The end of a chain of Reference Objects. One that leads nowhere still has its `$ref`."""
        seen = set()
        while isinstance(value, dict) and isinstance(reference := value.get("$ref"), str):
            target = self.target(reference, source)
            if target is None or id(value) in seen:
                self.unfollowed[reference] = None
                break
            seen.add(id(value))
            value, source = target.value, target.source
        return mapping(value), source

    def _find(self, reference: str, source: Source) -> Node | None:
        file, _, fragment = reference.partition("#")
        try:
            if file and source.path is None and source in self._urls:
                sibling = self._sibling(urljoin(self._urls[source], file))
                return Node(f"#{fragment}", sibling, "").target() if sibling else None
            return Node(reference, source, "").target()
        except (TaikitError, OSError, ValueError):
            return None

    def _sibling(self, url: str) -> Source | None:
        if url not in self._fetched and self._fetch and len(self._fetched) <= MAX_FETCHED:
            # Entered first, so that a fetch that fails is not tried again.
            self._fetched[url] = None
            if origin_of(url) == origin_of(self._urls[self.root]):
                source = self._fetched[url] = Source(self._fetch(url), url)
                self._urls[source] = url
        return self._fetched.get(url)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
