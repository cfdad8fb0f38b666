"""All outbound HTTP: its timeouts, its cap on a reply, its redirects, and which addresses it may reach."""

from __future__ import annotations

import functools
import time
from collections.abc import Iterator, Mapping
from typing import Any, Literal

from msgspec import Struct

from taikit.core.errors import Unavailable, Upstream
from taikit.core.late import base64, ipaddress, parse, socket, urllib3

CONNECT_TIMEOUT = 10
MAX_REDIRECTS = 5
MAX_POOLS = 64

_PORTS = {"http": 80, "https": 443}
_NAT64 = "64:ff9b::/96"


class Reply(Struct, frozen=True):
    status: int
    headers: Mapping[str, str]
    body: bytes


class NoReply(Unavailable):
    """Only with `unreachable` is it certain that nothing was sent."""

    def __init__(self, why: Literal["unreachable", "timeout", "too-large", "broken", "upstream"], message: str) -> None:
        super().__init__(message)
        self.why = why


class Limits(Struct, frozen=True):
    timeout: float
    """For the whole exchange."""
    max_bytes: int | None = None
    public_only: bool = False
    """For an address that someone other than an admin chose."""
    redirects: bool = False
    once: bool = False
    """Not even a GET is sent again when its connection breaks, as it may have changed something."""


class Outbound:
    def __init__(self) -> None:
        self._pool = functools.lru_cache(maxsize=MAX_POOLS)(_new_pool)

    def send(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limits: Limits) -> Reply:
        """Headers and a body go to the first origin alone. Only a GET is ever sent twice."""
        deadline = time.monotonic() + limits.timeout
        for hop in range(MAX_REDIRECTS + 1):
            try:
                reply = self._exchange(method, url, headers, body, limits, deadline)
            except NoReply as error:
                raise NoReply("broken", error.message) if hop and error.why == "unreachable" else error from None
            if not limits.redirects or reply.status not in (301, 302, 303, 307, 308) or "location" not in reply.headers:
                return reply
            try:
                following = parse.urljoin(url, reply.headers["location"])
            except ValueError:
                return reply
            same_origin = origin_of(following) == origin_of(url)
            if reply.status == 303 or method == "GET":
                method, body = "GET", None
            elif not same_origin or reply.status < 307:
                return reply
            url, headers = following, headers if same_origin else {}
        raise NoReply("upstream", f"{origin_of(url)} redirects more than {MAX_REDIRECTS} times")

    def ask(self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limits: Limits) -> Reply:
        """As `send`, for a caller to whom no reply is the other side's failure. Raises Upstream."""
        try:
            return self.send(method, url, headers, body, limits)
        except NoReply as error:
            raise Upstream(error.message) from None

    def open(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, timeout: float
    ) -> tuple[int, Mapping[str, str], Iterator[bytes]]:
        """The status, the headers, and the lines of a reply as they come. `timeout` is for each."""
        reply = self._begin(method, url, headers, body, Limits(timeout), time.monotonic() + timeout, is_stream=True)

        def lines() -> Iterator[bytes]:
            try:
                rest = b""
                while chunk := reply.read1(65_536, decode_content=True):
                    *whole, rest = (rest + chunk).split(b"\n")
                    yield from whole
                yield rest
            except urllib3.exceptions.HTTPError as error:
                raise _no_reply(error, url) from None
            finally:
                reply.close()
                reply.release_conn()

        return reply.status, reply.headers, lines()

    def close(self) -> None:
        """A pool closes its connections once nothing uses it."""
        self._pool.cache_clear()

    def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limits: Limits, deadline: float
    ) -> Reply:
        reply = self._begin(method, url, headers, body, limits, deadline)
        try:
            return Reply(reply.status, reply.headers, _read(reply, limits.max_bytes, deadline, url))
        except urllib3.exceptions.HTTPError as error:
            raise _no_reply(error, url) from None

    def _begin(
        self,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        limits: Limits,
        deadline: float,
        *,
        is_stream: bool = False,
    ) -> urllib3.BaseHTTPResponse:
        parts = _parsed(url)
        if parts is None:
            raise NoReply("unreachable", "that is not an http:// or https:// address")
        scheme, host, pinned = parts.scheme or "", parts.host or "", None
        if limits.public_only:
            # The connection goes to the very address that was judged, so a second lookup cannot give another.
            pinned = host if scheme == "https" else None
            headers, host = {**headers, "Host": parts.netloc or ""}, _public_address(host)
        pool = self._pool(scheme, host, parts.port or _PORTS[scheme], pinned, is_stream)
        for last in (method != "GET" or limits.once, True):
            left = max(0.001, deadline - time.monotonic())
            timeout = urllib3.Timeout(connect=min(CONNECT_TIMEOUT, left), total=left)
            try:
                return pool.urlopen(
                    method, parts.request_uri, body, headers, timeout=timeout, redirect=False, preload_content=False
                )
            except urllib3.exceptions.HTTPError as error:
                # A server that was restarted has dropped the connections that we kept.
                if last or not isinstance(error, urllib3.exceptions.ProtocolError):
                    raise _no_reply(error, url) from None
        raise AssertionError


def origin_of(url: str) -> str:
    """In one spelling, so that origins can be compared. Empty if it is no address."""
    parts = _parsed(url)
    if parts is None:
        return ""
    return f"{parts.scheme}://{parts.host}" + (
        f":{parts.port}" if parts.port not in (None, _PORTS[parts.scheme or ""]) else ""
    )


def basic_auth(login: str) -> dict[str, str]:
    """The header for `user:password`."""
    return {"Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"}


def is_public(address: str) -> bool:
    found = ipaddress.ip_address(address.partition("%")[0])
    if isinstance(found, ipaddress.IPv6Address):
        is_carrier = found in ipaddress.ip_network(_NAT64) or int(found) < 2**32
        carried = ipaddress.IPv4Address(int(found) & 0xFFFF_FFFF) if is_carrier else None
        found = found.ipv4_mapped or found.sixtofour or carried or found
    return found.is_global and not found.is_multicast and not getattr(found, "is_site_local", False)


def _new_pool(scheme: str, host: str, port: int, pinned: str | None, is_stream: bool) -> urllib3.HTTPConnectionPool:
    """`pinned` is the name that the certificate must have, if `host` is its address."""
    from taikit.core import punctual

    kinds = urllib3.poolmanager.pool_classes_by_scheme if is_stream else punctual.POOLS
    named: dict[str, Any] = {"server_hostname": pinned} if pinned else {}
    pool: urllib3.HTTPConnectionPool = kinds[scheme](host, port, maxsize=16, retries=False, **named)
    return pool


def _public_address(host: str) -> str:
    try:
        addresses = [str(each[4][0]) for each in socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise NoReply("unreachable", f"the name {host} is unknown") from None
    if not all(map(is_public, addresses)):
        raise NoReply("unreachable", f"{host} is a private address, which only what an admin has set up may reach")
    return min(addresses, key=lambda address: ":" in address)


@functools.lru_cache(maxsize=64)
def _parsed(url: str) -> urllib3.util.Url | None:
    try:
        parts = urllib3.util.parse_url(url)
    except urllib3.exceptions.HTTPError:
        return None
    return parts if parts.scheme in _PORTS and parts.host and not parts.auth else None


def _read(reply: urllib3.BaseHTTPResponse, max_bytes: int | None, deadline: float, url: str) -> bytes:
    chunks, size = [], 0
    try:
        while chunk := reply.read1(65_536, decode_content=True):
            chunks.append(chunk)
            if max_bytes is not None and (size := size + len(chunk)) > max_bytes:
                raise NoReply("too-large", f"the reply of {origin_of(url)} is over {max_bytes:,} bytes")
            if time.monotonic() > deadline:
                raise NoReply("timeout", f"no whole answer from {origin_of(url)} (timed out)")
            if reply.length_remaining == 0 and "content-encoding" not in reply.headers:
                break
    except BaseException:
        reply.close()
        raise
    finally:
        reply.release_conn()
    return b"".join(chunks)


def _no_reply(error: urllib3.exceptions.HTTPError, url: str) -> NoReply:
    """The library's own text may hold the query, and with it a credential."""
    start = f"no answer from {origin_of(url)}"
    if isinstance(error, urllib3.exceptions.NewConnectionError | urllib3.exceptions.ConnectTimeoutError):
        cause = getattr(error.__cause__, "strerror", None) or "timed out"
        return NoReply("unreachable", f"{start} ({cause}): is the server running?")
    if isinstance(error, urllib3.exceptions.ReadTimeoutError):
        return NoReply("timeout", f"{start} (timed out)")
    cause = (
        "TLS failed: check its certificate"
        if isinstance(error, urllib3.exceptions.SSLError)
        else "the connection broke"
    )
    return NoReply("broken", f"{start} ({cause})")
