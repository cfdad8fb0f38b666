"""Docker Compose."""

import re
from collections.abc import Iterable
from functools import cached_property

from taikit.impact.formats.listening import listens
from taikit.impact.formats.yaml import Yaml
from taikit.impact.names import Service, Within

_IDENTITY = frozenset(
    {"ports", "expose", "image", "container_name", "hostname", "ipv4_address", "ipv6_address", "aliases"}
)
_REFERENCES = frozenset({"depends_on", "links", "external_links", "volumes_from", "network_mode", "pid", "ipc"})
_NEVER_A_HOST = frozenset({"image", "container_name", "hostname", "volumes", "aliases", "networks", "build", "secrets"})


class Compose(Yaml):
    feeds_templates = False

    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return (
            Yaml.fits(path, text)
            and "services" in text
            and bool(re.search(r"""^["']?services["']?:[^\n\[]*\n(?!\s*-)""", text, re.MULTILINE))
        )

    @cached_property
    def services(self) -> dict[str, int]:
        """The line of each."""
        top = next(
            (at for at, node in enumerate(self.outline.nodes) if node.key == "services" and node.parent < 0), None
        )
        return {} if top is None else {name: at for at, name in self.outline.children(top)}

    def within(self, index: int) -> Within | None:
        keys = self.outline.keys(index)
        return Within("service", keys[1]) if len(keys) > 1 and keys[0] == "services" else None

    def provided(self, index: int, column: int) -> Iterable[Service]:
        keys = self.outline.keys(index, column)
        if len(keys) < 2 or keys[0] != "services":
            return ()
        is_it = len(keys) == 2 or not _IDENTITY.isdisjoint(keys[2:])
        configured = keys[2:3] in (["command"], ["entrypoint"], ["environment"]) and listens(self.live(index), column)
        return (
            [Service("compose", name, self.project, shared=self._is_shared) for name in self._names(keys[1])]
            if is_it or configured
            else ()
        )

    def declared(self, index: int) -> Iterable[str]:
        keys, node = self.outline.keys(index), self.outline[index]
        if node.key and len(keys) == 2 and keys[0] == "services":
            return [node.key]
        return [node.value.strip("\"'")] if node.key == "container_name" else ()

    def refers(self, service: Service, index: int, column: int) -> bool | None:
        keys = self.outline.keys(index, column)
        if service.provider == "compose":
            within = self.within(index)
            if within and service.name in self._names(within.name) and self.project == service.folder:
                return False
            if not _REFERENCES.isdisjoint(keys):
                return True
        return None if _NEVER_A_HOST.isdisjoint(keys[2:3]) else False

    def has_its_own(self, service: str, other: "Compose") -> bool:
        """Whether it defines a whole service of that name, and is no override of the other file beside it."""
        if other is self or self.name.partition(".")[0] == other.name.partition(".")[0]:
            return False
        return all(each.runs(service) for each in (self, other))

    def runs(self, service: str) -> bool:
        return service in self.services and not {"image", "build"}.isdisjoint(
            self.outline.mapping(self.services[service])
        )

    def _names(self, service: str) -> set[str]:
        """Each name that it answers to."""
        at = self.services.get(service)
        own = self.outline.mapping(at) if at is not None else {}
        return {name for name in (service, own.get("container_name"), own.get("hostname")) if name}

    @cached_property
    def _is_shared(self) -> bool:
        return bool(
            re.search(r"^networks:\n(?:[ #].*\n|\n)*?[ ].*\b(?:external|name):", self.passage.text + "\n", re.MULTILINE)
        )
