"""Kubernetes manifests, and the Helm templates that make them."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from taikit.impact.formats.listening import listens
from taikit.impact.formats.yaml import Yaml
from taikit.impact.names import BlockType, Service, Variable, Within, Workload

_TYPES: dict[str, BlockType] = {
    **dict.fromkeys(("Service", "Deployment", "StatefulSet", "DaemonSet", "Pod"), "service"),
    "CronJob": "cron job",
}
_BACKENDS = frozenset({"backend", "defaultBackend", "backendRefs", "services", "destination", "to"})


class Kubernetes(Yaml):
    feeds_templates = False

    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return Yaml.fits(path, text) and ("\nkind:" in text or text.startswith("kind:")) and "metadata:" in text

    @cached_property
    def project(self) -> str:
        inside = self.folder.removeprefix(self.doc.root.folder)
        return self.doc.root.folder + re.sub(
            r"(?<![^/])(?:deploy|deployment|k8s|kubernetes|manifests|charts?|helm)/.*", "", inside
        )

    def identity(self, index: int) -> tuple[str, str, str | None]:
        """The kind, name and namespace of the object that a line is in."""
        top, get = self.outline.top(index), self.outline.get
        namespace = get(top, "metadata", "namespace")
        return (
            get(top, "kind") or "",
            get(top, "metadata", "name") or "",
            None if "{{" in (namespace or "") else namespace,
        )

    def within(self, index: int) -> Within | None:
        kind, name, _ = self.identity(index)
        return Within(_TYPES.get(kind, "resource"), name if "{{" not in name and name else kind) if kind else None

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        found = list(super().assigned(index, column))
        keys = self.outline.keys(index, column)
        if len(keys) > 1 and keys[0] in ("data", "stringData") and column >= self.outline[index].value_column:
            holder = self.identity(index)[1]
            found.append(Variable("config-key", keys[1], self.doc.root.folder, holder))
            found.append(Variable("env", keys[1], self.project, holder, in_container=True))
        return found

    def provided(self, index: int, column: int) -> Iterable[Service | Workload]:
        kind, name, namespace = self.identity(index)
        keys = self.outline.keys(index, column)
        if kind in ("Service", "Endpoints"):
            is_it = keys[:1] in (["spec"], ["subsets"]) and "selector" not in keys
            return [Service("kubernetes", name, self.folder, namespace)] if is_it else ()
        if "containers" not in keys or kind in ("CronJob", "Job"):
            return ()
        line = self.live(index)
        if "env" in keys:
            line = f"{self.key_above(index, column)}="
        if keys[-1] in ("image", "containerPort", "hostPort") or listens(line, len(line) if "env" in keys else column):
            path = ("metadata", "labels") if kind == "Pod" else ("spec", "template", "metadata", "labels")
            labels = self.outline.find(self.outline.top(index), *path)
            pairs = self.outline.mapping(labels).items() if labels is not None else ()
            return [
                Workload(frozenset(pairs), self.folder, namespace),
                Service("kubernetes", name, self.folder, namespace),
            ]
        return ()

    def declared(self, index: int) -> Iterable[str]:
        kind, name, _ = self.identity(index)
        return [name] if kind == "Service" and self.outline.keys(index) == ["metadata", "name"] else ()

    def refers(self, service: Service, index: int, column: int) -> bool | None:
        keys = self.outline.keys(index, column)
        is_backend = keys[-1:] == ["name"] and not _BACKENDS.isdisjoint(keys) and "port" not in keys
        if service.provider == "kubernetes" and (is_backend or keys[-1:] == ["serviceName"]):
            return True
        return False if keys[-1:] == ["image"] else None

    def selecting(self, workload: Workload) -> Iterator[Service]:
        """The Services here that select a workload's pods."""
        for index, line in self.live_lines_with("selector:"):
            kind, name, namespace = self.identity(index)
            if kind == "Service" and re.match(r"\s*selector:", line):
                selector = set(self.outline.mapping(index).items())
                same_place = namespace == workload.namespace and (namespace or self.folder == workload.folder)
                if selector and selector <= workload.labels and same_place:
                    yield Service("kubernetes", name, self.folder, namespace)

    def takes_key(self, variable: Variable, index: int, column: int) -> bool:
        """Whether the name at this place picks that key of a ConfigMap or Secret."""
        keys = self.outline.keys(index, column)
        if keys[-2:] not in (["configMapKeyRef", "key"], ["secretKeyRef", "key"]):
            return False
        line = self.live(index)
        inline = re.search(r"KeyRef:\s*\{[^}]*\bname:\s*[\"']?([^\s,}\"']+)", line)
        holder = inline[1] if inline else self.outline.beside(index, "name") or ""
        return holder == variable.holder or ("{{" in holder and "{{" in (variable.holder or ""))
