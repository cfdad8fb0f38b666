"""Following `$ref`s where one that leads nowhere is a notice, and no failure."""

from collections.abc import Callable
from typing import Any
from urllib.parse import urljoin

from taikit.apidoc.nodes import File, Node
from taikit.core.errors import TaikitError
from taikit.core.outbound import origin_of

MAX_FETCHED = 500

Fetch = Callable[[str], Any]
Located = tuple[dict[str, Any], File]
"""An object, and the file against which its own references are read."""


class References:
    """Other files are read beside the root's path, or fetched from the origin of `url`, or not at all."""

    def __init__(self, root: File, url: str | None = None, fetch: Fetch | None = None) -> None:
        self.root = root
        self.unfollowed: dict[str, None] = {}
        self._fetch = fetch
        self._targets: dict[tuple[File, str], Node | None] = {}
        self._urls = {root: url} if url else {}
        self._fetched: dict[str, File | None] = {url: root} if url else {}

    def target(self, reference: str, file: File) -> Node | None:
        key = file, reference
        if key not in self._targets:
            self._targets[key] = self._find(reference, file)
            if self._targets[key] is None:
                self.unfollowed[reference] = None
        return self._targets[key]

    def resolve(self, value: Any, file: File) -> Located:
        """The end of a chain of Reference Objects. One that leads nowhere still has its `$ref`."""
        seen = set()
        while isinstance(value, dict) and isinstance(reference := value.get("$ref"), str):
            target = self.target(reference, file)
            if target is None or id(value) in seen:
                self.unfollowed[reference] = None
                break
            seen.add(id(value))
            value, file = target.value, target.file
        return mapping(value), file

    def _find(self, reference: str, file: File) -> Node | None:
        location, _, fragment = reference.partition("#")
        try:
            if location and file.path is None and file in self._urls:
                sibling = self._sibling(urljoin(self._urls[file], location))
                return Node(f"#{fragment}", sibling, "").target() if sibling else None
            return Node(reference, file, "").target()
        except (TaikitError, OSError, ValueError):
            return None

    def _sibling(self, url: str) -> File | None:
        if url not in self._fetched and self._fetch and len(self._fetched) <= MAX_FETCHED:
            # Entered first, so that a fetch that fails is not tried again.
            self._fetched[url] = None
            if origin_of(url) == origin_of(self._urls[self.root]):
                file = self._fetched[url] = File(self._fetch(url), url)
                self._urls[file] = url
        return self._fetched.get(url)


def mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def sequence(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def text(value: Any) -> str:
    return value.strip() if isinstance(value, str) else ""
