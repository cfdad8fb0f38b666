"""A pack as one zip file. A folder gives the very bytes that `packs build` writes, and so has their hash."""

import os
from collections.abc import Iterator, Mapping

from taikit.core import archives
from taikit.core.errors import Invalid, TooLarge
from taikit.core.late import hashlib
from taikit.core.settings import MIB
from taikit.packs import manifest
from taikit.packs.manifest import Pack

MAX_ENTRIES = 500
MAX_BYTES = 16 * MIB


def archive_at(path: str) -> bytes:
    path = os.path.expanduser(path)
    try:
        return archives.zipped(_files_in(path)) if os.path.isdir(path) else _bytes_of(path, MAX_BYTES)
    except OSError as error:
        raise Invalid.field("pack", f"cannot read {error.filename}: {error.strerror}") from None


def opened(archive: bytes, origin: str, *pinned: str | None) -> Pack:
    """Nothing is parsed before the hash is found right."""
    sha256 = hashlib.sha256(archive).hexdigest()
    if any(each and each.lower() != sha256 for each in pinned):
        raise Invalid.field(
            "sha256", f"is not that of the pack, which has {sha256}: it has changed, so preview it again"
        )
    return manifest.read(archives.unzipped(archive, MAX_ENTRIES, MAX_BYTES), sha256, origin)


class _Folder(Mapping[str, bytes]):
    """It reads a file only when the manifest names it, so that nothing else in the folder is ever published."""

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        self.named: dict[str, bytes] = {}

    def __iter__(self) -> Iterator[str]:
        return iter(sorted(os.listdir(self._path)))

    def __len__(self) -> int:
        return len(os.listdir(self._path))

    def __getitem__(self, name: str) -> bytes:
        path = os.path.join(self._path, name)
        if archives.is_hidden(name) or name.startswith("/") or not name.isprintable() or not os.path.lexists(path):
            raise KeyError(name)
        if os.path.realpath(path) != path:
            raise Invalid.field("pack", f"must hold no link, which {name} is or lies behind")
        if name not in self.named:
            self.named[name] = _bytes_of(path, MAX_BYTES - sum(map(len, self.named.values())))
        return self.named[name]


def _files_in(path: str) -> dict[str, bytes]:
    folder = _Folder(path)
    manifest.read(folder, "", path)
    return folder.named


def _bytes_of(path: str, most: int) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):
        raise Invalid.field("pack", f"{path} is not a file")
    with open(path, "rb") as file:
        if len(content := file.read(most + 1)) > most:
            raise TooLarge(f"a pack has at most {MAX_BYTES:,} bytes")
    return content
