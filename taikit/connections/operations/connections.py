"""Connect to the sources of tools."""

from typing import Annotated, Any

from msgspec import Meta

from taikit.access import principals, tokens
from taikit.connections import connectors, oauth, stored
from taikit.connections.connectors import Connector, Kind
from taikit.connections.fields import Address, SecretText, Toolkit
from taikit.connections.stored import Status, StoredConnection
from taikit.context import Context
from taikit.core.clock import moment
from taikit.core.errors import Forbidden, Invalid, NotFound, in_use
from taikit.core.fields import About, Argument, Deleted, Name, Option, Record, Request, Secret, Timestamp
from taikit.core.operation import operation
from taikit.core.outbound import origin_of
from taikit.core.page import Page, PageRequest
from taikit.store import mentions
from taikit.tools import sources
from taikit.tools.sources import Source

SubServices = Annotated[list[Name], Meta(max_length=256)]


class Connecting(Request, kw_only=True):
    api_key: Annotated[SecretText | None, Secret("The API key. For basic, user:password.")] = None
    callback_url: Annotated[
        Address | None, Option("Where the browser goes once the person has consented.", metavar="URL")
    ] = None


class Initiate(Connecting, kw_only=True):
    toolkit: Toolkit
    connector: Annotated[Kind | None, Option("By default api-key if one is given, and otherwise oauth2.")] = None
    sub_services: Annotated[SubServices | None, Option("A sub-service; by default all.", "--sub-service")] = None
    shared: Annotated[bool, Option("For every caller who has none of their own. It needs tools:write.")] = False


class OneConnection(Request, kw_only=True):
    id: Annotated[Name, Argument("The connection's id.")]


class Reconnect(Connecting, kw_only=True):
    id: Annotated[Name, Argument("The connection's id.")]


class ChooseSubServices(OneConnection, kw_only=True):
    sub_services: Annotated[SubServices, Option("A sub-service. Those not named are given up.", "--sub-service")] = []
    callback_url: Annotated[Address | None, Option("Where the browser goes, if consent is needed.", metavar="URL")] = (
        None
    )


class Disconnect(OneConnection, kw_only=True):
    force: Annotated[bool, Option("Though something relies on it.")] = False


class Connection(Record, kw_only=True):
    """A credential for a source. It is never shown."""

    id: str
    toolkit: str
    connector: Kind
    status: Status
    owner: Annotated[str | None, About("A principal's id, or null if it is shared.")]
    sub_services: list[str]
    created_at: Timestamp
    updated_at: Timestamp


class Initiated(Connection, kw_only=True):
    redirect_url: Annotated[
        str | None, About("Where the person has to consent, within 10 minutes. Null if they need not.")
    ]


class ConnectionPage(Page, kw_only=True):
    data: list[Connection]


@operation("connections.initiate", "POST /api/connections/initiate", needs="connections:write", creates=True)
def initiate(ctx: Context, request: Initiate) -> Initiated:
    """Connect to a source, with an API key or through OAuth. It replaces the connection that you have to it.

    Example: echo "$KEY" | taikit connections initiate self --api-key-stdin
    """
    source = sources.find(ctx.db, request.toolkit)
    if principals.find(ctx.db, ctx.principal).is_ephemeral:
        raise Forbidden("an ephemeral principal cannot keep a connection")
    kind = request.connector or ("api-key" if request.api_key else "oauth2")
    connection = stored.of(ctx.db, source, None if request.shared else ctx.principal, kind)
    _require_say_over(ctx, connection)
    every = [each.name for each in connectors.get(ctx.db, source.name).sub_services]
    return _connect(
        ctx, source, connection, kind, request, every if request.sub_services is None else request.sub_services
    )


@operation(
    "connections.list",
    "GET /api/connections",
    needs="tools:read",
    columns=("id", "toolkit", "connector", "status", "owner"),
)
def list_connections(ctx: Context, request: PageRequest) -> ConnectionPage:
    """List your connections and the shared ones, or for an admin all.

    Example: taikit connections list
    """
    found, meta = stored.page(ctx.db, request, None if ctx.caller.is_admin else ctx.principal)
    return ConnectionPage(data=[Connection(**_shown(each)) for each in found], meta=meta)


@operation("connections.show", "GET /api/connections/{id}", needs="tools:read")
def show_connection(ctx: Context, request: OneConnection) -> Connection:
    """Show a connection. While a person consents, ask until it is active.

    Example: taikit connections show "$(taikit connections list --jq .data[0].id)"
    """
    return Connection(**_shown(_visible(ctx, request.id)))


@operation("connections.reconnect", "POST /api/connections/{id}/reconnect", needs="connections:write")
def reconnect(ctx: Context, request: Reconnect) -> Initiated:
    """Give a connection a new API key, or consent again. Its old credential serves until then.

    Example: echo "$KEY" | taikit connections reconnect "$(taikit connections list --jq .data[0].id)" --api-key-stdin
    """
    connection = _visible(ctx, request.id)
    _require_say_over(ctx, connection)
    kind = "api-key" if request.api_key else connection.kind
    offered = [each.name for each in connectors.get(ctx.db, connection.source).sub_services]
    chosen = [name for name in offered if name in connection.sub_services or not connection.sealed]
    return _connect(ctx, sources.find(ctx.db, connection.source), connection, kind, request, chosen)


@operation("connections.sub-services", "POST /api/connections/{id}/sub-services", needs="connections:write")
def choose_sub_services(ctx: Context, request: ChooseSubServices) -> Initiated:
    """Choose a connection's sub-services. Those that it gives up stop at once, and new scopes need consent.

    Example: taikit connections sub-services "$(taikit connections list --jq .data[0].id)"
    """
    connection = _visible(ctx, request.id)
    _require_say_over(ctx, connection)
    source, connector = sources.find(ctx.db, connection.source), connectors.get(ctx.db, connection.source)
    _require_offered(connector, request.sub_services)
    granted = connection.secrets(ctx.settings).scopes if connection.kind == "oauth2" and connection.sealed else []
    if connection.kind == "oauth2" and not set(connector.scopes_for(source, request.sub_services)) <= set(granted):
        connection.sub_services = [name for name in connection.sub_services if name in request.sub_services]
        return _connect(
            ctx, source, connection, "oauth2", Connecting(callback_url=request.callback_url), request.sub_services
        )
    connection.sub_services = list(dict.fromkeys(request.sub_services))
    tokens.retire(ctx.db, connection.id)
    stored.save(ctx.db, connection)
    return Initiated(**_shown(connection), redirect_url=None)


@operation("connections.delete", "DELETE /api/connections/{id}", needs="connections:write", destructive=True)
def disconnect(ctx: Context, request: Disconnect) -> Deleted:
    """Delete a connection and its credential.

    Example: taikit connections delete "$(taikit connections list --jq .data[0].id)" --force
    """
    connection = _visible(ctx, request.id)
    _require_say_over(ctx, connection, deleting=True)
    names = [row[0] for row in ctx.db.rows("SELECT name FROM tools WHERE source = ?", connection.source)]
    relying = {
        each.typed_id
        for found in mentions.relying_on(ctx.db, names).values()
        for each in found
        if _would_use(ctx, each.owner, connection)
    }
    if relying and not request.force:
        raise in_use("the connection", sorted(relying))
    stored.delete(ctx.db, connection)
    return Deleted(id=connection.id, deleted=True)


def _connect(
    ctx: Context, source: Source, connection: StoredConnection, kind: Kind, request: Connecting, chosen: list[str]
) -> Initiated:
    connector = connectors.get(ctx.db, source.name)
    _require_offered(connector, chosen)
    allowed = (ctx.public_url, ctx.settings.host_origin or "", *ctx.settings.callback_origins)
    if request.callback_url and origin_of(request.callback_url) not in filter(None, map(origin_of, allowed)):
        raise Invalid.field("callbackUrl", "must be at this server, host_origin or one of callback_origins")
    if kind not in connector.kinds(source):
        fix = "give an apiKey (--api-key-stdin), or set a client" if kind == "oauth2" else "say where its key goes"
        raise Invalid.field(
            "connector", f"{kind} is not set up for this source: {fix} with `taikit connections configure`"
        )
    if kind == "api-key":
        connection.activate(ctx.settings, source, kind, stored.api_key(request.api_key or ""))
        connection.sub_services = list(dict.fromkeys(chosen))
    elif not connection.sealed:
        connection.status = "initiated"
    stored.save(ctx.db, connection)
    redirect = oauth.begin(ctx, source, connection, chosen, request.callback_url) if kind == "oauth2" else None
    return Initiated(**_shown(connection), redirect_url=redirect)


def _require_offered(connector: Connector, chosen: list[str]) -> None:
    offered = [each.name for each in connector.sub_services]
    if not set(chosen) <= set(offered):
        raise Invalid.field("subServices", f"must be among the source's: {', '.join(offered) or 'it has none'}", "enum")


def _visible(ctx: Context, connection_id: str) -> StoredConnection:
    for found in stored.select(ctx.db, "id = ?", connection_id):
        if ctx.caller.is_admin or found.owner in (None, ctx.principal):
            return found
    raise NotFound("no connection of yours has that id: see `taikit connections list`")


def _require_say_over(ctx: Context, connection: StoredConnection, *, deleting: bool = False) -> None:
    ctx.target = connection.id
    if connection.owner is None and not ctx.caller.may("tools:write"):
        raise Forbidden("a shared connection needs tools:write")
    if connection.owner not in (None, ctx.principal) and not deleting:
        raise Forbidden("only its owner can change a connection")


def _shown(connection: StoredConnection) -> dict[str, Any]:
    return {
        "id": connection.id,
        "toolkit": connection.source,
        "connector": connection.kind,
        "status": connection.status,
        "owner": connection.owner,
        "sub_services": connection.sub_services,
        "created_at": moment(connection.created_at),
        "updated_at": moment(connection.updated_at),
    }


def _would_use(ctx: Context, principal: str | None, connection: StoredConnection) -> bool:
    """What is nobody's own, such as a role or a rule, relies on the shared one."""
    if principal is None:
        return connection.owner is None and connection.status == "active"
    used = stored.usable_by(ctx.db, connection.source, principal)
    return used is not None and used.id == connection.id
