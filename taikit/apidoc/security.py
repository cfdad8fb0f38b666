"""The credentials that an operation takes, and whether yesterday's still open it."""

from collections.abc import Iterator
from dataclasses import dataclass

from taikit.apidoc.changes import Finding
from taikit.apidoc.nodes import Node


@dataclass(frozen=True)
class Scheme:
    """`wire` says how the credential is sent. `flows` are the ways to get an OAuth token."""

    wire: str
    flows: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Security:
    """Any one alternative is enough. Each needs all of its schemes, with their scopes."""

    alternatives: list[dict[str, frozenset[str]]]
    schemes: dict[str, Scheme]

    def scheme(self, name: str) -> Scheme:
        return self.schemes.get(name) or Scheme(f"the undefined scheme {name}")


def read_scheme(node: Node) -> Scheme:
    node = node.resolve()
    if "$ref" in node:
        return Scheme(node["$ref"].text())
    kind = node["type"].text()
    if kind == "apiKey":
        place, name = node["in"].text(), node["name"].text()
        return Scheme(f"an API key in {place} {name.lower() if place == 'header' else name}")
    if kind == "http":
        return Scheme(f"HTTP {node['scheme'].text().lower()}")
    flows = frozenset(
        f"{name} {key} {flow[key].text()}"
        for name, flow in node["flows"].fields().items()
        for key in ("authorizationUrl", "tokenUrl", "refreshUrl")
        if flow[key].present
    )
    return Scheme(f"{kind} {node['openIdConnectUrl'].text('')}".strip(), flows)


def read_security(node: Node, schemes: dict[str, Scheme]) -> Security:
    alternatives = [
        {name: frozenset(scope.text() for scope in scopes.elements()) for name, scopes in item.entries().items()}
        for item in node.elements()
    ]
    return Security(alternatives or [{}], schemes)


def compare_security(old: Security, new: Security) -> Iterator[Finding]:
    used_before, used_now = ({name for way in side.alternatives for name in way} for side in (old, new))
    renamed = {
        (before, after)
        for before in used_before - new.schemes.keys()
        for after in used_now - old.schemes.keys()
        if old.scheme(before).wire == new.scheme(after).wire
    }
    twins = renamed | {(name, name) for name in used_before & used_now}
    for before, after in twins:
        yield from _compare_scheme(after, old.scheme(before), new.scheme(after))
    for held in old.alternatives:
        if not any(_opens(held, needed, twins) for needed in new.alternatives):
            now = " or ".join(sorted(map(_describe, new.alternatives)))
            yield Finding(True, "security-tightened", f"a call with {_describe(held)} now needs {now}")
    backwards = {(after, before) for before, after in twins}
    for held in new.alternatives:
        if not any(_opens(held, needed, backwards) for needed in old.alternatives):
            yield Finding(False, "security-loosened", f"a call with {_describe(held)} is now accepted")


def _compare_scheme(name: str, old: Scheme, new: Scheme) -> Iterator[Finding]:
    if old.wire != new.wire:
        yield Finding(True, "security-scheme-changed", f"changed from {old.wire} to {new.wire}", name)
        return
    for flow in old.flows ^ new.flows:
        lost = flow in old.flows
        yield Finding(lost, "security-scheme-changed", f"{flow} was {'removed' if lost else 'added'}", name)


def _opens(held: dict[str, frozenset[str]], needed: dict[str, frozenset[str]], twins: set[tuple[str, str]]) -> bool:
    return all(
        any((ours, name) in twins and scopes <= granted for ours, granted in held.items())
        for name, scopes in needed.items()
    )


def _describe(alternative: dict[str, frozenset[str]]) -> str:
    parts = [f"{name} ({', '.join(sorted(scopes))})" if scopes else name for name, scopes in alternative.items()]
    return " and ".join(sorted(parts)) or "no credentials"
