"""The credential with which one caller's call goes to a source."""

from taikit.connections import connectors, host, stored
from taikit.connections.stored import StoredConnection
from taikit.context import Context
from taikit.tools.credential import Credential
from taikit.tools.sources import Source


class NotConnected(Exception):
    """Its text says what is missing."""


def connection_for(ctx: Context, source: Source, tool: str) -> StoredConnection | None:
    """None if the call may go without. Nothing is decrypted or spent."""
    connection, connector = stored.usable_by(ctx.db, source.name, ctx.principal), connectors.get(ctx.db, source.name)
    if connection is None:
        if connector.required:
            raise NotConnected(f"{source.name} needs a connection: `taikit connections initiate {source.name}`")
        return None
    again = f"`taikit connections reconnect {connection.id}`"
    if connection.recipient != source.recipient:
        raise NotConnected(f"{source.name} has moved since it was connected, so its credential is held back: {again}")
    if connection.status != "active":
        raise NotConnected(f"the connection to {source.name} has expired: {again}")
    if lacking := connector.lacking(tool, connection.sub_services):
        raise NotConnected(
            f"the connection lacks the sub-service {lacking}: `taikit connections sub-services {connection.id}`"
        )
    return connection


def credential_for(
    ctx: Context, source: Source, tool: str, *, present: bool, refused: Credential | None = None
) -> Credential | None:
    """With `refused`, another credential than that one, or None if there is no other."""
    connection = connection_for(ctx, source, tool)
    if connection is None:
        return None if refused or not source.url else host.credential_for(ctx, source.url, tool, present=present)
    placement = connectors.get(ctx.db, source.name).placement(source) or "bearer"
    if connection.kind == "api-key":
        return None if refused else Credential(placement, connection.secrets(ctx.settings).access)
    from taikit.connections import oauth

    token = oauth.current(ctx, source, connection, refused=refused.secret if refused else None)
    if token is None:
        raise NotConnected(
            f"the connection to {source.name} has expired: `taikit connections reconnect {connection.id}`"
        )
    return Credential("bearer" if source.url else placement, token)
