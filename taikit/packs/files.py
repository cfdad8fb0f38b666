"""A pack as one zip file. A folder gives the very bytes that `packs build` writes, and so has their hash."""

import hashlib
import os

from taikit.core import archives
from taikit.core.errors import Invalid, TooLarge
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


def _files_in(folder: str) -> dict[str, bytes]:
    def refuse(error: OSError) -> None:
        raise error

    if not any(name.lower() in manifest.NAMES for name in os.listdir(folder)):
        raise Invalid.field("pack", f"must hold a {manifest.NAMES[0]} at its top")
    files, left = dict[str, bytes](), MAX_BYTES
    for parent, folders, names in os.walk(folder, onerror=refuse):
        folders[:] = [name for name in folders if not archives.is_hidden(name)]
        # A zip file is an earlier build.
        for name in (name for name in names if not archives.is_hidden(name) and not name.endswith(".zip")):
            path = os.path.join(parent, name)
            if os.path.islink(path) or not path.isprintable():
                raise Invalid.field("pack", f"must hold only files with plain names and no link, unlike {path!r}")
            content = files[os.path.relpath(path, folder)] = _bytes_of(path, left)
            left -= len(content)
            if len(files) > MAX_ENTRIES:
                raise TooLarge(f"a pack has at most {MAX_ENTRIES} files")
    return files


def _bytes_of(path: str, most: int) -> bytes:
    if os.path.exists(path) and not os.path.isfile(path):
        raise Invalid.field("pack", f"{path} is not a file")
    with open(path, "rb") as file:
        if len(content := file.read(most + 1)) > most:
            raise TooLarge(f"a pack has at most {MAX_BYTES:,} bytes")
    return content
