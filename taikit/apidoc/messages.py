"""Compares what travels in a call: parameters, headers, bodies and responses."""

from collections import defaultdict
from collections.abc import Collection, Iterator

from taikit.apidoc.changes import Code, Direction, Finding, breaks, deprecation, requirement, unjudged
from taikit.apidoc.endpoints import Media, Parameter, Payload
from taikit.apidoc.schema_diff import SchemaComparison


class MessageComparison:
    """Compares the parts that travel in one direction."""

    def __init__(self, schemas: SchemaComparison, direction: Direction) -> None:
        self._schemas = schemas
        self._direction = direction

    def parameters(self, old: dict[str, Parameter], new: dict[str, Parameter]) -> Iterator[Finding]:
        return self._named(old, new, "parameter-added", "parameter-removed")

    def body(self, old: Payload | None, new: Payload | None) -> Iterator[Finding]:
        if old and new:
            yield from self._payload(old, new)
        elif old:
            yield Finding(True, "body-removed", "the body was removed")
        elif new and new.remote:
            yield compare_remote(None, new.remote)
        elif new:
            yield self._addition("body-added", new.required)

    def responses(self, old: dict[str, Payload], new: dict[str, Payload]) -> Iterator[Finding]:
        for status in old.keys() | new.keys():
            before, after = _response_for(status, old), _response_for(status, new)
            findings = list(self._payload(before, after)) if before and after else []
            if status not in old:
                findings.append(Finding(False, "response-added", "the response was added"))
            elif status not in new:
                # A range that gives way to some of its own statuses only narrows.
                narrowed = status.endswith("XX") and any(other[:1] == status[0] for other in new)
                breaking = _is_success(status, old) and after is None and not narrowed
                findings.append(Finding(breaking, "response-removed", "the response was removed"))
            yield from (finding.within(f"response {status}") for finding in findings)

    def _addition(self, code: Code, required: bool) -> Finding:
        breaking = breaks(self._direction, narrowed=required, widened=False)
        return Finding(breaking, code, f"was added, and is {'required' if required else 'optional'}")

    def _named(
        self, old: dict[str, Parameter], new: dict[str, Parameter], added: Code, removed: Code
    ) -> Iterator[Finding]:
        for key, parameter in (old | new).items():
            before, after = old.get(key), new.get(key)
            remotes = [side.remote if side else None for side in (before, after)]
            if any(remotes):
                findings = [] if remotes[0] == remotes[1] else [compare_remote(*remotes)]
            elif before and after:
                findings = list(self._parameter(before, after))
            elif after:
                findings = [self._addition(added, after.required)]
            else:
                findings = [Finding(True, removed, "was removed")]
            yield from (finding.within(parameter.label) for finding in findings)

    def _parameter(self, old: Parameter, new: Parameter) -> Iterator[Finding]:
        yield from requirement(old.required, new.required, self._direction)
        yield from deprecation(old.deprecated, new.deprecated)
        if old.style != new.style:
            yield Finding(True, "style-changed", f"style changed from {old.style} to {new.style}")
        elif old.explode != new.explode and all(self._schemas.is_compound(side.schema) for side in (old, new)):
            yield Finding(True, "style-changed", f"explode is now {str(new.explode).lower()}")
        for name in old.allowances ^ new.allowances:
            allowed = name in new.allowances
            breaking = breaks(self._direction, narrowed=not allowed, widened=allowed)
            yield Finding(breaking, "style-changed", f"{name} is now {str(allowed).lower()}")
        yield from self._schemas.compare(old.schema, new.schema, self._direction)

    def _payload(self, old: Payload, new: Payload) -> Iterator[Finding]:
        if old.remote or new.remote:
            if old.remote != new.remote:
                yield compare_remote(old.remote, new.remote)
            return
        yield from requirement(old.required, new.required, self._direction)
        yield from self._named(old.headers, new.headers, "header-added", "header-removed")
        yield from self._content(old.content, new.content)

    def _content(self, old: dict[str, Media], new: dict[str, Media]) -> Iterator[Finding]:
        matches = {(name, match) for name in old if (match := _media_type_for(name, new))}
        matches |= {(match, name) for name in new if (match := _media_type_for(name, old))}
        for name in old.keys() - new.keys():
            # A reader of `*/*` is content with any one type, but a writer may have sent any other.
            narrowed = self._direction == "response" and any(name == before for before, _ in matches)
            breaking = not narrowed and _media_type_for(name, new) is None
            yield Finding(breaking, "media-type-removed", f"{name} was removed")
        for name in new.keys() - old.keys():
            yield Finding(False, "media-type-added", f"{name} was added")
        places: dict[Finding, list[str]] = defaultdict(list)
        for before, after in matches:
            for finding in self._media(old[before], new[after]):
                places[finding].append(after)
        for finding, names in places.items():
            only = f" (in {', '.join(sorted(set(names)))})" if len(names) < len(matches) else ""
            yield finding._replace(message=finding.message + only)

    def _media(self, old: Media, new: Media) -> Iterator[Finding]:
        yield from self._schemas.compare(old.schema, new.schema, self._direction)
        for name in old.encoding.keys() | new.encoding.keys():
            if old.encoding.get(name) != new.encoding.get(name):
                yield unjudged("the encoding changed").within(name)


def compare_remote(old: str | None, new: str | None) -> Finding:
    return unjudged(f"a remote $ref changed from {old or 'none'} to {new or 'none'}")


def _media_type_for(name: str, offered: Collection[str]) -> str | None:
    """The most specific of the offered types and ranges that covers `name`."""
    bare = name.partition(";")[0]
    covering = (name, bare, f"{bare};charset=utf-8", f"{bare.partition('/')[0]}/*", "*/*")
    return next((candidate for candidate in covering if candidate in offered), None)


def _response_for(status: str, responses: dict[str, Payload]) -> Payload | None:
    # Beside a success, `default` describes errors.
    fallback = responses.get("default") if status.startswith(("4", "5")) else None
    if status.startswith("2") and _is_success("default", responses):
        fallback = responses.get("default")
    return responses.get(status) or responses.get(f"{status[:1]}XX") or fallback


def _is_success(status: str, responses: Collection[str]) -> bool:
    if status == "default":
        return not any(other.startswith(("1", "2", "3")) for other in responses)
    return status.startswith(("1", "2", "3"))
