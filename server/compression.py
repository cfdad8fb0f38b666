"""Compressing what is public and never changes. Anything else could leak a secret through its length."""

import functools
import re
from typing import Any

from msgspec.structs import replace

from taikit.core.operation import Content

_GZIP = re.compile(r"\bgzip\b(?!\s*;\s*q=0(?:\.0*)?\s*(?:,|$))", re.IGNORECASE)


def if_accepted(content: Content, environ: dict[str, Any]) -> Content:
    headers = (*content.headers, ("Vary", "Accept-Encoding"))
    if not _GZIP.search(environ.get("HTTP_ACCEPT_ENCODING", "")):
        return replace(content, headers=headers)
    return replace(content, body=_gzipped(content.body), headers=(*headers, ("Content-Encoding", "gzip")))


@functools.lru_cache(maxsize=256)
def _gzipped(body: bytes) -> bytes:
    import gzip

    return gzip.compress(body, 6, mtime=0)
