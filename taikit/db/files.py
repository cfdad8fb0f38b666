"""The files that backups and exports are written to."""

import contextlib
import errno
import os
from collections.abc import Iterator

from taikit.context import Context
from taikit.core.errors import Conflict, Invalid, Unavailable
from taikit.core.files import replacing


@contextlib.contextmanager
def writing(ctx: Context, path: str, *, force: bool) -> Iterator[str]:
    """A private draft that becomes `path` once it is whole."""
    real = os.path.realpath(path)
    if real.startswith(os.path.realpath(ctx.store.address)) or (os.path.exists(real) and not os.path.isfile(real)):
        raise Invalid.field("path", "must name a regular file other than the database")
    if os.path.exists(real) and not force:
        raise Conflict(f"{path} exists: choose another name, or give --force")
    try:
        with replacing(real) as draft:
            yield draft
    except OSError as error:
        kind = Unavailable if error.errno in (errno.ENOSPC, errno.EDQUOT) else Invalid
        raise kind(f"cannot write {path}: {error.strerror}") from None
