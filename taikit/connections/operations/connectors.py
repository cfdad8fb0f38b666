"""How each source is connected to."""

from typing import Annotated

from msgspec import UNSET, Meta, UnsetType
from msgspec.structs import replace

from taikit.connections import connectors
from taikit.connections.connectors import Connector, Kind, Placement, Scopes, SubService
from taikit.connections.fields import Address, SecretText, Toolkit
from taikit.context import Context
from taikit.core.errors import Forbidden, Invalid
from taikit.core.fields import About, Name, Option, Record, Request, Secret, given_for
from taikit.core.operation import operation
from taikit.core.outbound import origin_of
from taikit.core.page import Page, PageRequest, page_of
from taikit.tools import sources
from taikit.tools.sources import Source


class Configure(Request, kw_only=True):
    toolkit: Toolkit
    auth: Annotated[Placement | UnsetType | None, Option("Where an API key goes, such as header:X-Api-Key.")] = UNSET
    required: Annotated[bool | UnsetType, Option("Send no call without a connection.")] = UNSET
    client_id: Annotated[Name | UnsetType | None, Option("The OAuth client that you have registered there.")] = UNSET
    client_secret: Annotated[SecretText | None, Secret("That client's secret, if it has one.")] = None
    authorize_url: Annotated[Address | UnsetType, Option("By default the document's.", metavar="URL")] = UNSET
    token_url: Annotated[Address | UnsetType, Option("By default the document's.", metavar="URL")] = UNSET
    scopes: Annotated[Scopes | UnsetType, Option("An OAuth scope that every connection asks for.", "--oauth-scope")] = (
        UNSET
    )
    sub_services: Annotated[
        Annotated[list[SubService], Meta(max_length=256)] | UnsetType, Option("A list of {name, scopes, tools}.")
    ] = UNSET


class Connectable(Record, kw_only=True):
    toolkit: str
    connector: Annotated[Kind | None, About("The first of `connectors`.")]
    connectors: list[Kind]
    auth: Annotated[str | None, About("Where an API key goes.")]
    required: bool
    sub_services: list[SubService]


class ConnectablePage(Page, kw_only=True):
    data: list[Connectable]


@operation(
    "connections.catalog",
    "GET /api/connections/catalog",
    needs="tools:read",
    columns=("toolkit", "connectors", "auth", "required"),
)
def catalog(ctx: Context, request: PageRequest) -> ConnectablePage:
    """List the sources that can be connected to, and how.

    Example: taikit connections catalog
    """
    offered = (_connectable(source, connectors.get(ctx.db, source.name)) for source in sources.every(ctx.db))
    found, meta = page_of(request, [each for each in offered if each.connectors])
    return ConnectablePage(data=found, meta=meta)


@operation("connections.configure", "PUT /api/connections/catalog/{toolkit}", needs="tools:write")
def configure(ctx: Context, request: Configure) -> Connectable:
    """Say how a source is connected to. What is not given stays as it is.

    Example: taikit connections configure self --auth header:x-api-key --required
    """
    source, before = sources.find(ctx.db, request.toolkit), connectors.get(ctx.db, request.toolkit)
    ctx.target = source.name
    given = given_for(request, Connector)
    if given.get("auth") != before.auth and (given.get("auth") or "").startswith("env:") and not ctx.caller.is_operator:
        raise Forbidden("choosing a command's variable is local only: run it on the server's machine, as the operator")
    connector = replace(before, **given)
    if connector.client_id:
        connector.authorize_url = connector.authorize_url or source.declared.authorize_url
        connector.token_url = connector.token_url or source.declared.token_url
        connector.required = given.get("required", before.required or not before.client_id)
        if not origin_of(connector.authorize_url or "") or not origin_of(connector.token_url or ""):
            raise Invalid.field(
                "tokenUrl", "and authorizeUrl are needed, since the source declares no code flow", "required"
            )
    moved = (connector.token_url, connector.client_id) != (before.token_url, before.client_id)
    if moved:
        # What one provider issued is never sent to another.
        connector.public_only = not ctx.caller.is_admin
        ctx.db.update("connections", {"status": "expired"}, source=source.name, kind="oauth2", status="active")
        ctx.db.run("DELETE FROM tokens WHERE family IN (SELECT id FROM connections WHERE source = ?)", source.name)
    connectors.save(ctx.db, source.name, connector)
    if request.client_secret or moved:
        connectors.set_client_secret(ctx.db, ctx.settings, source.name, (request.client_secret or "").strip())
    return _connectable(source, connector)


def _connectable(source: Source, connector: Connector) -> Connectable:
    kinds = connector.kinds(source)
    return Connectable(
        toolkit=source.name,
        connector=next(iter(kinds), None),
        connectors=kinds,
        auth=connector.placement(source),
        required=connector.required,
        sub_services=connector.sub_services,
    )
