"""All outbound HTTP: its timeouts, its cap on a reply, its redirects, and which addresses it may reach."""

from __future__ import annotations

import time
from collections.abc import Iterator, Mapping
from typing import Literal

from msgspec import Struct

from taikit.core.errors import Unavailable, Upstream
from taikit.core.late import base64, ipaddress, parse, socket, urllib3

CONNECT_TIMEOUT = 10
MAX_REDIRECTS = 5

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
        from taikit.core import punctual

        self._streams = urllib3.PoolManager(retries=False)
        self._pools = urllib3.PoolManager(num_pools=64, retries=False, maxsize=16)
        self._pools.pool_classes_by_scheme = punctual.POOLS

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
        reply = self._begin(self._streams, method, url, headers, body, Limits(timeout), time.monotonic() + timeout)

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
        self._pools.clear()
        self._streams.clear()

    def _exchange(
        self, method: str, url: str, headers: Mapping[str, str], body: bytes | None, limits: Limits, deadline: float
    ) -> Reply:
        reply = self._begin(self._pools, method, url, headers, body, limits, deadline)
        try:
            return Reply(reply.status, reply.headers, _read(reply, limits.max_bytes, deadline, url))
        except urllib3.exceptions.HTTPError as error:
            raise _no_reply(error, url) from None

    def _begin(
        self,
        pools: urllib3.PoolManager,
        method: str,
        url: str,
        headers: Mapping[str, str],
        body: bytes | None,
        limits: Limits,
        deadline: float,
    ) -> urllib3.BaseHTTPResponse:
        parts = _parsed(url)
        if parts is None:
            raise NoReply("unreachable", "that is not an http:// or https:// address")
        host, pinned = parts.host or "", {}
        if limits.public_only:
            # The connection goes to the very address that was judged, so a second lookup cannot give another.
            pinned = {"server_hostname": host} if parts.scheme == "https" else {}
            headers, host = {**headers, "Host": parts.netloc or ""}, _public_address(host)
        pool = pools.connection_from_host(host, parts.port, parts.scheme, pinned)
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


def _public_address(host: str) -> str:
    try:
        addresses = [str(each[4][0]) for each in socket.getaddrinfo(host.strip("[]"), None, type=socket.SOCK_STREAM)]
    except (OSError, UnicodeError):
        raise NoReply("unreachable", f"the name {host} is unknown") from None
    if not all(map(is_public, addresses)):
        raise NoReply("unreachable", f"{host} is a private address, which only what an admin has set up may reach")
    return min(addresses, key=lambda address: ":" in address)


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
