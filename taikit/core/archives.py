"""Zip files, held in memory. Nothing of one is ever written to a disk."""

import io
import zipfile
import zlib
from collections.abc import Mapping

from taikit.core.errors import Invalid, TooLarge


def zipped(files: Mapping[str, bytes]) -> bytes:
    """The same files give the same bytes on any machine, which compression would not promise."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in sorted(files.items()):
            entry = zipfile.ZipInfo(name)
            entry.create_system, entry.external_attr = 3, 0o100644 << 16
            archive.writestr(entry, content)
    return buffer.getvalue()


def unzipped(data: bytes, max_entries: int, max_bytes: int) -> dict[str, bytes]:
    """By path, without what a file manager adds: hidden files, and one folder around the rest."""
    # Counted before the library builds an object for each.
    if data.count(b"PK\x01\x02") > max_entries:
        raise TooLarge(f"the zip file has more than {max_entries:,} entries")
    files, left = {}, max_bytes
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            for entry in archive.infolist():
                name = entry.filename.replace("\\", "/").removeprefix("./")
                if name.endswith("/") or is_hidden(name):
                    continue
                # The library inflates the other methods whole, however little is asked for.
                if entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) or name in files:
                    raise Invalid.field("", "each entry of the zip file must be there once, stored or deflated")
                with archive.open(entry) as file:
                    files[name] = file.read(left + 1)
                if (left := left - len(files[name])) < 0:
                    raise TooLarge(f"the zip file holds more than {max_bytes:,} bytes")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError):
        raise Invalid.field("", "this is not a zip file, or it is damaged or encrypted") from None
    is_wrapped = len({name.partition("/")[0] for name in files}) == 1 and all("/" in name for name in files)
    return {name.partition("/")[2]: content for name, content in files.items()} if is_wrapped else files


def is_hidden(path: str) -> bool:
    return any(part.startswith(".") or part == "__MACOSX" for part in path.split("/"))
