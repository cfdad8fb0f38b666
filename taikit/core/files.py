"""Writing in a home, which several processes may do at once."""

import contextlib
import fcntl
import os
from collections.abc import Iterator

from taikit.core.errors import Unavailable


@contextlib.contextmanager
def locked(folder: str) -> Iterator[None]:
    """Take turns in a folder, which is created for its owner alone if it is missing."""
    try:
        os.makedirs(folder, mode=0o700, exist_ok=True)
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX)
            yield
        finally:
            os.close(descriptor)
    except OSError as error:
        raise Unavailable(f"the home cannot be used ({error.strerror}): check TAIKIT_HOME") from None


@contextlib.contextmanager
def replacing(path: str) -> Iterator[str]:
    """The path of an empty file of mode 0600, which takes the place of `path` whole and durably, or not at all."""
    import tempfile

    path = os.path.realpath(path)
    descriptor, draft = tempfile.mkstemp(dir=os.path.dirname(path), prefix=".taikit-")
    os.close(descriptor)
    try:
        yield draft
        _sync(draft)
        os.replace(draft, path)
        _sync(os.path.dirname(path))
    finally:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(draft)


def write_private(path: str, text: str) -> None:
    with replacing(path) as draft, open(draft, "w", encoding="utf-8") as file:
        file.write(text)


def _sync(path: str) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
