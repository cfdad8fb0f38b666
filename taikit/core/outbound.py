"""All outbound HTTP, with its timeouts. Redirects are never followed, so a credential goes nowhere else."""

from collections.abc import Mapping

import urllib3
from msgspec import Struct

from taikit.core.errors import Unavailable

CONNECT_TIMEOUT = 10


class Reply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes


class Outbound:
    def __init__(self, timeout: float) -> None:
        limits = urllib3.Timeout(connect=min(CONNECT_TIMEOUT, timeout), read=timeout)
        self._pool = urllib3.PoolManager(timeout=limits, retries=False, maxsize=16)

    def send(self, method: str, url: str, headers: dict[str, str], body: bytes | None) -> Reply:
        try:
            reply = self._pool.request(method, url, headers=headers, body=body, redirect=False)
        except urllib3.exceptions.HTTPError as error:
            origin = "/".join(url.split("/")[:3])
            cause = getattr(error.__cause__, "strerror", None) or _describe(error)
            raise Unavailable(f"no answer from {origin} ({cause}): is the server running?") from None
        return Reply(reply.status, reply.headers, reply.data)

    def close(self) -> None:
        self._pool.clear()


def _describe(error: urllib3.exceptions.HTTPError) -> str:
    return "timed out" if isinstance(error, urllib3.exceptions.TimeoutError) else str(error)
