"""The credential with which one caller's call goes to a source."""

from taikit.connections import connectors, host, stored
from taikit.connections.connectors import Connector
from taikit.connections.stored import StoredConnection
from taikit.context import Context
from taikit.tools.credential import Credential
from taikit.tools.sources import Source


class NotConnected(Exception):
    """Its text says what is missing."""


def connection_for(ctx: Context, source: Source, tool: str) -> StoredConnection | None:
    """None if the call may go without. Nothing is decrypted or spent."""
    return _usable(ctx, source, connectors.get(ctx.db, source.name), tool)


def credential_for(
    ctx: Context, source: Source, tool: str, *, present: bool, refused: Credential | None = None
) -> Credential | None:
    """With `refused`, another credential than that one, or None if there is no other."""
    connector = connectors.get(ctx.db, source.name)
    connection = _usable(ctx, source, connector, tool)
    if connection is None:
        return None if refused or not source.url else host.credential_for(ctx, source.url, tool, present=present)
    placement = connector.placement(source) or "bearer"
    if connection.kind == "api-key":
        return None if refused else Credential(placement, connection.secrets(ctx.settings).access)
    from taikit.connections import oauth

    token = oauth.current(ctx, source, connection, refused=refused.secret if refused else None)
    if token is None:
        raise _reconnect(connection, f"the connection to {source.name} has expired")
    return Credential("bearer" if source.url else placement, token)


def _usable(ctx: Context, source: Source, connector: Connector, tool: str) -> StoredConnection | None:
    connection = stored.usable_by(ctx.db, source.name, ctx.principal)
    if connection is None:
        if connector.required:
            raise NotConnected(f"{source.name} needs a connection: `taikit connections initiate {source.name}`")
        return None
    if connection.recipient != source.recipient:
        raise _reconnect(connection, f"{source.name} has moved since it was connected, so its credential is held back")
    if connection.status != "active":
        raise _reconnect(connection, f"the connection to {source.name} has expired")
    if lacking := connector.lacking(tool, connection.sub_services):
        raise NotConnected(
            f"the connection lacks the sub-service {lacking}: `taikit connections sub-services {connection.id}`"
        )
    return connection


def _reconnect(connection: StoredConnection, why: str) -> NotConnected:
    return NotConnected(f"{why}: `taikit connections reconnect {connection.id}`")
