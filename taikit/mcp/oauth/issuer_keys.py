"""The public keys of another issuer, found through its metadata."""

import contextlib
import threading
import time
from typing import Any
from urllib.parse import urlsplit

import msgspec
from joserfc import errors, jwk

from taikit.context import Context
from taikit.core.errors import Unavailable
from taikit.core.outbound import Limits, NoReply, Outbound
from taikit.mcp import addresses

KEEP_SECONDS = 600
RETRY_SECONDS = 5

_LIMITS = Limits(5, 1024 * 1024, redirects=True)


class IssuerKeys:
    """Fetched again when they are old, or when a token names one that they lack, but never more than now and then."""

    def __init__(self) -> None:
        self._fetching = threading.Lock()
        self._source: tuple[str | None, str | None] | None = None
        self._keys: jwk.KeySet | None = None
        self._tried_at = self._fetched_at = -float("inf")

    def having(self, ctx: Context, key_id: Any) -> jwk.KeySet:
        source = ctx.settings.mcp_remote_as, ctx.settings.mcp_remote_jwks
        if source != self._source or not self._serve(key_id):
            with self._fetching:
                if source != self._source:
                    self._source, self._keys, self._tried_at = source, None, -float("inf")
                if not self._serve(key_id) and time.monotonic() - self._tried_at > RETRY_SECONDS:
                    # While the issuer is down, the keys that we have go on serving.
                    if fetched := _fetch(ctx):
                        self._keys, self._fetched_at = fetched, time.monotonic()
                    self._tried_at = time.monotonic()
        if self._keys is None:
            raise Unavailable("the issuer's public keys could not be fetched: check mcp_remote_as and mcp_remote_jwks")
        return self._keys

    def close(self) -> None:
        pass

    def _serve(self, key_id: Any) -> bool:
        is_fresh = self._keys is not None and time.monotonic() - self._fetched_at < KEEP_SECONDS
        return is_fresh and any(key_id in (None, key.kid) for key in self._keys or ())


def _fetch(ctx: Context) -> jwk.KeySet | None:
    issuer, location = ctx.settings.mcp_remote_as or "", ctx.settings.mcp_remote_jwks
    parts = urlsplit(issuer.rstrip("/"))
    origin, openid = f"{parts.scheme}://{parts.netloc}", "/.well-known/openid-configuration"
    places = (
        origin + addresses.ISSUER_METADATA + parts.path,
        origin + parts.path + openid,
        origin + openid + parts.path,
    )
    for place in () if location else dict.fromkeys(places):
        metadata = _document(ctx, place)
        if metadata.get("issuer") == issuer and isinstance(location := metadata.get("jwks_uri"), str):
            break
    listed, usable = _document(ctx, location).get("keys") if isinstance(location, str) else None, []
    for each in listed if isinstance(listed, list) else ():
        # A set may also hold keys of kinds that we have no use for.
        with contextlib.suppress(errors.JoseError, ValueError, TypeError, KeyError):
            usable.append(jwk.import_key(each))
    return jwk.KeySet(usable) if usable else None


def _document(ctx: Context, url: str) -> dict[str, Any]:
    with contextlib.suppress(NoReply, ValueError, RecursionError):
        reply = ctx.resources.get(Outbound).send("GET", url, {}, None, _LIMITS)
        if reply.status == 200:
            return msgspec.json.decode(reply.body, type=dict[str, Any])
    return {}
