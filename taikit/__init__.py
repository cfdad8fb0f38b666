"""Know what depends on something before a script or an AI agent changes it.

with taikit.open() as kit:
    kit.call("impact", subject="5432")
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from taikit.core.errors import TaikitError

if TYPE_CHECKING:
    from taikit.kit import Kit
    from taikit.remote import Remote

__version__ = "0.1.0"
__all__ = ["TaikitError", "__version__", "connect", "open"]

# In a checkout, commands/, server/ and schemas/ stand beside this package; an install moves them inside it.
_beside = os.path.dirname(__path__[0])
if not os.path.isdir(os.path.join(__path__[0], "schemas")):
    __path__.append(_beside)


def open(home: str | os.PathLike[str] | None = None) -> Kit:
    """Open a home directly, as its operator. By default that is `TAIKIT_HOME`, or `~/.taikit`."""
    from taikit.core.sources import Sources
    from taikit.kit import Kit

    return Kit(Sources(os.fspath(home) if home else None).valid())


def connect(url: str, key: str | None = None, *, timeout: float = 300) -> Remote:
    """Connect to a server. The result has the same `call` as `open`'s."""
    from taikit.remote import Remote

    return Remote(url, key, timeout)
