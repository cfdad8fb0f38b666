"""Importing a source: reading it outside a transaction, and then saving it inside one."""

import contextlib
import os
import re
import shlex
from typing import Annotated, Any

from msgspec import Struct
from msgspec.structs import replace

from taikit.catalog.installing import Bounded, CatalogChange, bounded, install
from taikit.connections import access, connectors
from taikit.connections import stored as connections
from taikit.connections.connectors import Placement
from taikit.connections.fields import SecretText
from taikit.context import Context
from taikit.core.errors import Conflict, Forbidden, Invalid
from taikit.core.fields import Argument, FilePath, Option, Secret, Shaped
from taikit.core.outbound import origin_of
from taikit.core.settings import Url
from taikit.tools import naming, sources, stored
from taikit.tools.credential import Credential
from taikit.tools.discovery import Offer, discover, is_address
from taikit.tools.naming import MAX_PREFIX
from taikit.tools.sources import Source

Prefix = Annotated[
    str, Shaped(f"[A-Za-z0-9][A-Za-z0-9_-]{{0,{MAX_PREFIX - 1}}}", f"up to {MAX_PREFIX} letters, digits, _ and -")
]
_SECRET_IN_QUERY = re.compile(r"(?i)[?&]([\w-]{0,40}(?:key|token|secret|password|passwd|auth|signature|sig))=[^&]")


class ImportTools(Bounded, kw_only=True):
    source: Annotated[
        FilePath | None, Argument("An OpenAPI or Swagger file or address; with --mcp, an address or a command.")
    ] = None
    document: Annotated[dict[str, Any] | None, Option("The document itself, in place of SOURCE.")] = None
    name: Annotated[Prefix | None, Option("The source's name, and the prefix of its tools.", metavar="PREFIX")] = None
    base_url: Annotated[Url | None, Option("Where calls go, in place of the document's server.", metavar="URL")] = None
    mcp: Annotated[bool, Option("SOURCE is an MCP server.")] = False
    trust: Annotated[bool, Option("Believe an MCP server that calls a tool read-only.")] = False
    auth: Annotated[Placement | None, Option("Where an API key goes, such as header:X-Api-Key or env:TOKEN.")] = None
    api_key: Annotated[SecretText | None, Secret("An API key, which becomes the source's shared connection.")] = None

    def is_local_only(self) -> bool:
        return self.source is not None and not is_address(self.source)


class PreparedImport(Struct):
    request: ImportTools
    offer: Offer


def prepare_import(ctx: Context, request: ImportTools) -> PreparedImport:
    """It asks the source, and so stays outside a transaction."""
    before = sources.get(ctx.db, request.name) if request.name else None
    source = _with_limits(_source_of(ctx, request, before), before, request)
    if request.api_key:
        key = connections.api_key(request.api_key).access
        placement = request.auth or connectors.get(ctx.db, source.name).placement(source)
        if placement is None and source.command:
            raise Invalid.field("auth", "is needed with a key for a command, such as env:TOKEN", "required")
        credential: Credential | None = Credential(placement or "bearer", key)
    else:
        credential = credential_of(ctx, source) if before else None
    offer = discover(ctx, source, credential, request.document)
    if request.name is None:
        offer.source = _named(ctx, offer, request)
    return PreparedImport(request, offer)


def finish_import(ctx: Context, prepared: PreparedImport) -> CatalogChange:
    request, source = prepared.request, prepared.offer.source
    report = install(ctx, [prepared.offer], request)
    if not request.dry_run and (request.api_key or request.auth):
        connector = connectors.get(ctx.db, source.name)
        connectors.save(ctx.db, source.name, replace(connector, auth=request.auth or connector.auth, required=True))
        if request.api_key:
            shared = connections.of(ctx.db, source, None, "api-key")
            shared.activate(ctx.settings, source, "api-key", connections.api_key(request.api_key))
            connections.save(ctx.db, shared)
    return report


def credential_of(ctx: Context, source: Source) -> Credential | None:
    """That of the caller's connection, if it has one for where this source now is."""
    with contextlib.suppress(access.NotConnected):
        if access.connection_for(ctx, source, ""):
            return access.credential_for(ctx, source, "", present=False)
    return None


def _source_of(ctx: Context, request: ImportTools, before: Source | None) -> Source:
    given, is_admin = request.source, ctx.caller.is_admin
    if (given is None) == (request.document is None) or (request.mcp and (given is None or request.base_url)):
        raise Invalid.field(
            "source", "or document is required, not both; and an MCP server takes only source", "required"
        )
    if before and before.command and not ctx.caller.is_operator:
        raise Forbidden("replacing a command is local only: run it on the server's machine, as the operator")
    if given and is_address(given) and not origin_of(given):
        raise Invalid.field("source", "must be an address with no credentials in it")
    for field, address in (("source", given), ("baseUrl", request.base_url)):
        if address and is_address(address) and (found := _SECRET_IN_QUERY.search(address)):
            fix = f"give it with --api-key-stdin --auth query:{found[1]}, so that it is stored encrypted"
            raise Invalid.field(field, f"has a credential in its query: {fix}")
    if (request.mcp or request.trust) and not is_admin:
        raise Forbidden("only an admin imports an MCP server")
    source = Source(name=request.name or "", kind="openapi", public_only=not is_admin)
    if request.mcp and given:
        if is_address(given):
            return replace(source, kind="mcp", url=given, trusted=request.trust)
        try:
            command = shlex.split(given) or [""]
        except ValueError:
            raise Invalid.field("source", "must be a command whose quotes are closed") from None
        return replace(source, kind="mcp", command=command, cwd=os.getcwd(), trusted=request.trust)
    url = request.base_url or (before.url if before and before.url_is_given else None)
    location = given and (given if is_address(given) else os.path.abspath(os.path.expanduser(given)))
    return replace(source, location=location, url=url, url_is_given=url is not None)


def _with_limits(source: Source, before: Source | None, request: Bounded) -> Source:
    """Those that are given, or else those of the source that it replaces."""
    return bounded(replace(source, timeout=before.timeout, max_bytes=before.max_bytes) if before else source, request)


def _named(ctx: Context, offer: Offer, request: Bounded) -> Source:
    """After its title, host or program. It replaces only the source that came from the same place."""
    source = offer.source
    program = next((word for word in reversed(source.command) if not word.startswith("-")), "")
    words = (
        offer.title or os.path.splitext(os.path.basename(program))[0] or origin_of(source.url or "").partition("//")[2]
    )
    telling = re.sub(r"(?i)\b(swagger|openapi|rest|api|v?\d+\.\d+(\.\d+)?$)\b", " ", words)
    name = re.sub(r"[_-]+", "_", naming.slug(telling).lower())[:MAX_PREFIX].strip("_") or "api"
    name = "taikit_api" if name == stored.BUILT_IN.name else name
    before = sources.get(ctx.db, name)
    if before and (before.kind, before.location, before.recipient) != (source.kind, source.location, source.recipient):
        raise Conflict(f"there is another source named {name}: give --name, which may be that one's to replace it")
    return _with_limits(replace(source, name=name), before, request)
