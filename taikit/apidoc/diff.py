"""Which differences between two OpenAPI documents break the clients of the older one."""

from collections.abc import Iterator

from taikit.apidoc.changes import Change, Direction, Finding, deprecation, opposite, unjudged
from taikit.apidoc.document import ApiDocument
from taikit.apidoc.endpoints import Endpoint
from taikit.apidoc.messages import MessageComparison, compare_remote
from taikit.apidoc.schema_diff import SchemaComparison
from taikit.apidoc.security import compare_security

__all__ = ["Change", "diff"]


def diff(old: ApiDocument, new: ApiDocument) -> list[Change]:
    """Every change that a client can notice: breaking ones first, then by path, method and location."""
    schemas = SchemaComparison([*old.schemas, *new.schemas])
    found = {("*", finding) for finding in _servers(old.servers, new.servers)}
    for name, before, after in _pair_up(old.endpoints, new.endpoints):
        found.update((name, finding) for finding in _endpoint(before, after, schemas))
        if before and after and (before.servers or after.servers):
            findings = _servers(before.servers or old.servers, after.servers or new.servers)
            found.update((name, finding) for finding in findings)
    changes = [Change(operation=name, **finding._asdict()) for name, finding in found]
    return sorted(changes, key=_order)


def _order(change: Change) -> tuple[bool, str, str, str, str, str]:
    method, _, path = change.operation.partition(" ")
    return not change.breaking, path, method, change.location, change.code, change.message


def _pair_up(old: list[Endpoint], new: list[Endpoint]) -> Iterator[tuple[str, Endpoint | None, Endpoint | None]]:
    """By name first, since real documents hold paths that differ only in the name of a parameter."""
    unpaired = {endpoint.name: endpoint for endpoint in new}
    known = {endpoint.name: endpoint for endpoint in old}
    by_route = {endpoint.route: name for name, endpoint in unpaired.items() if name not in known}
    for name, endpoint in known.items():
        current = name if name in unpaired else by_route.pop(endpoint.route, name)
        yield current, endpoint, unpaired.pop(current, None)
    yield from ((name, None, endpoint) for name, endpoint in unpaired.items())


def _endpoint(old: Endpoint | None, new: Endpoint | None, schemas: SchemaComparison) -> Iterator[Finding]:
    if old is None:
        yield Finding(False, "operation-added", "the operation was added")
    elif new is None:
        message = f"the {'deprecated ' if old.deprecated else ''}operation was removed"
        yield compare_remote(old.remote, None) if old.remote else Finding(True, "operation-removed", message)
    elif old.remote != new.remote:
        yield compare_remote(old.remote, new.remote)
    elif not old.remote:
        yield from _operation(old, new, schemas)


def _operation(old: Endpoint, new: Endpoint, schemas: SchemaComparison) -> Iterator[Finding]:
    yield from deprecation(old.deprecated, new.deprecated)
    if old.operation_id != new.operation_id:
        # Generated clients and imported tools take their names from it.
        message = f"operationId changed from {old.operation_id or 'none'} to {new.operation_id or 'none'}"
        yield Finding(bool(old.operation_id), "operation-id-changed", message)
    security = list(compare_security(old.security, new.security))
    if security and old.outbound:
        security = [unjudged("the credentials that the API sends changed")]
    yield from (finding.within("security") for finding in security)

    # In a webhook or a callback the client reads the request and writes the response.
    direction: Direction = "response" if old.outbound else "request"
    request, response = MessageComparison(schemas, direction), MessageComparison(schemas, opposite(direction))
    yield from request.parameters(old.parameters, new.parameters)
    yield from (finding.within("request body") for finding in request.body(old.body, new.body))
    yield from response.responses(old.responses, new.responses)
    for name, before, after in _pair_up(old.callbacks, new.callbacks):
        yield from (finding.within(f"callback {name}") for finding in _endpoint(before, after, schemas))


def _servers(old: frozenset[str], new: frozenset[str]) -> Iterator[Finding]:
    for url in old - new:
        yield Finding(True, "server-removed", f"{url} was removed", "servers")
    for url in new - old:
        yield Finding(False, "server-added", f"{url} was added", "servers")
