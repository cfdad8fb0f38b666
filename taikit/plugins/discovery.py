"""Finding the entry points of installed plugins, and their files, without running any of their code."""

import os
import re
import sys
from collections.abc import Iterator

from msgspec import Struct

GROUP = "taikit.plugins"


class EntryPoint(Struct, frozen=True):
    name: str
    package: str
    distribution: str
    metadata: str
    """The distribution's own folder."""

    @property
    def version(self) -> str | None:
        files = (_text(os.path.join(self.metadata, name)) for name in ("METADATA", "PKG-INFO"))
        found = re.search(r"^Version: *(\S+)", "".join(files), re.MULTILINE)
        return found[1] if found else None

    @property
    def folder(self) -> str | None:
        """Where the package is. `find_spec` would import the parents of a dotted name."""
        from importlib.util import find_spec

        top, *inner = self.package.split(".")
        spec = find_spec(top) if all(map(str.isidentifier, [top, *inner])) else None
        folders = (os.path.join(at, *inner) for at in (spec and spec.submodule_search_locations) or ())
        return next(filter(os.path.isdir, folders), None)


def entry_points() -> Iterator[EntryPoint]:
    """As importlib.metadata has them for the folders of `sys.path`. Importing that takes longer than most commands."""
    seen = set()
    for metadata in _metadata_folders():
        stem = os.path.basename(metadata).rpartition(".")[0].partition("-")[0]
        distribution = stem.lower().replace("_", "-").replace(".", "-")
        # Of two copies, the earlier on the path is the one that is imported.
        if distribution not in seen:
            seen.add(distribution)
            for name, package in _in_group(_text(os.path.join(metadata, "entry_points.txt"))):
                yield EntryPoint(name, package, distribution, metadata)


def _metadata_folders() -> Iterator[str]:
    for folder in sys.path:
        try:
            names = os.listdir(folder or ".")
        except OSError:
            continue
        yield from sorted(os.path.join(folder, name) for name in names if name.endswith((".dist-info", ".egg-info")))


def _in_group(text: str) -> Iterator[tuple[str, str]]:
    for line in map(str.strip, text.partition(f"[{GROUP}]")[2].splitlines()):
        if line.startswith("["):
            return
        name, is_set, package = line.partition("=")
        if is_set and not line.startswith(("#", ";")):
            yield name.strip(), package.strip()


def _text(path: str) -> str:
    try:
        with open(path, "rb", buffering=0) as file:
            return file.read().decode(errors="replace")
    except OSError:
        return ""
