"""Asking a source what it offers."""

import os
import re
from typing import TYPE_CHECKING, Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from taikit.context import Context
from taikit.core.documents import parse_document
from taikit.core.errors import Invalid, Upstream
from taikit.core.outbound import Limits, Outbound, origin_of
from taikit.core.settings import URL
from taikit.core.text import read_text, require_text
from taikit.tools.credential import Credential, with_credential
from taikit.tools.definition import Draft, Failure
from taikit.tools.sources import Declared, Source
from taikit.tools.transport import mcp_target

if TYPE_CHECKING:
    from taikit.tools.openapi.reading import Api


class Offer(Struct):
    source: Source
    """With what its document says of it."""
    drafts: list[Draft]
    title: str = ""
    notices: list[str] = []


def is_address(location: str) -> bool:
    return location.lower().startswith(("http://", "https://"))


def discover(ctx: Context, source: Source, credential: Credential | None, document: Any = None) -> Offer:
    """`document` is that of a source with no location."""
    if source.kind == "mcp":
        clients, target = mcp_target(ctx, source, credential)
        # A server that was started earlier would list the tools of its earlier code.
        clients.forget(target)
        try:
            drafts = clients.list_tools(target, timeout=source.timeout, trusted=source.trusted)
        except Failure as failure:
            message = credential.hidden_in(failure.message) if credential else failure.message
            fix = ": give --api-key-stdin, or connect it" if failure.code == "unauthorized" else ""
            raise Upstream(f"{message}{fix}") from None
        return Offer(source, msgspec.convert(credential.hidden_in(drafts), list[Draft]) if credential else drafts)
    api = _read(ctx, source, credential, document)
    url = source.url if source.url_is_given else api.base_url
    if url is None or not re.fullmatch(URL, url):
        raise Invalid.field("baseUrl", "is needed (--base-url), since the document names no server", "required")
    return Offer(replace(source, url=url.rstrip("/"), declared=_declared(api)), api.drafts, api.title, api.notices)


def _read(ctx: Context, source: Source, credential: Credential | None, document: Any) -> "Api":
    from taikit.tools.openapi.reading import read_api

    location = source.location
    if location is None:
        return read_api(document, "the document")
    if not is_address(location):
        if os.path.exists(location) and not os.path.isfile(location):
            raise Invalid(f"{location} is not a file")
        return read_api(parse_document(read_text(location), location), location, path=location)

    limits = Limits(source.timeout, ctx.settings.max_upload_bytes, source.public_only, redirects=True)

    def fetch(url: str) -> Any:
        name, is_theirs = url.partition("?")[0], origin_of(url) == origin_of(source.url or location)
        url, headers = with_credential(url, {}, credential if is_theirs else None)
        reply = ctx.resources.get(Outbound).ask("GET", url, headers, None, limits)
        if reply.status != 200:
            raise Upstream(f"{name} answered {reply.status}")
        body = credential.hidden_in_bytes(reply.body) if credential else reply.body
        return parse_document(require_text(body, name), name)

    return read_api(fetch(location), location.partition("?")[0], url=location, fetch=fetch)


def _declared(api: "Api") -> Declared:
    keyed = next((scheme for scheme in api.schemes if scheme.kind != "oauth2"), None)
    flow = next((scheme for scheme in api.schemes if scheme.authorize_url and scheme.token_url), None)
    placement: str | None = keyed.kind if keyed else None
    if keyed and keyed.kind in ("header", "query", "cookie"):
        placement = f"{keyed.kind}:{keyed.parameter}"
    return Declared(placement, flow.authorize_url, flow.token_url, flow.scopes) if flow else Declared(placement)
