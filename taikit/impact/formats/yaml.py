"""YAML of any kind: anchors, environments, Helm values and Ansible variables."""

import re
from collections.abc import Iterable, Iterator
from functools import cached_property

from taikit.core.regex import regex
from taikit.impact.formats.sheet import Sheet, env_name
from taikit.impact.kinds import extension
from taikit.impact.names import Variable
from taikit.impact.outline import Outline

_ENVIRONMENTS = ("environment", "env", "variables", "args", "extraEnv", "envVars")
_ANSIBLE_KEYS = ("vars", "set_fact", "ansible.builtin.set_fact")
_ANSIBLE_FOLDER = regex(
    r"(?:inventor(?:y|ies)/(?:[^/]+/)?)?(?:group|host)_vars/.*|(?:defaults|vars|tasks|inventory|playbooks)/$"
)
_MOUNT_KEYS = frozenset(
    "hostPath nfs local volumes volume mounts binds exports nfs_exports driver_opts persistence".split()
)


class Yaml(Sheet):
    feeds_templates = True
    """Its keys may be Helm values or Ansible variables."""

    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return extension(path) in ("yml", "yaml") or bool(re.search(r"/(?:group|host)_vars/[^.]+$", path))

    @cached_property
    def outline(self) -> Outline:
        return Outline(self.lines)

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        if column < self.outline[index].value_column:
            return list(self._anchors(index))
        keys = self.outline.keys(index, column)
        templated = self._templated(keys) if self.feeds_templates else ()
        return [*self._anchors(index), *self._environment(index, column, keys), *templated]

    def key_above(self, index: int, column: int) -> str:
        key = (self.outline.keys(index, column) or [""])[-1]
        return (self.outline.beside(index, "name") or key) if key == "value" else key

    def loaded(self, index: int) -> str | None:
        keys = self.outline.keys(index)
        return self.outline[index].value if {"env_file", "envs", "dotenv"} & set(keys) else super().loaded(index)

    def sets(self, name: str) -> bool:
        return False

    def mounted(self, index: int, start: int, end: int) -> bool:
        keys, line = self.outline.keys(index, start), self.live(index)
        if keys and keys[-1] in ("target", "mountPath", "subPath", "dest"):
            return False
        if any(key.rpartition(".")[2] == "mount" for key in keys[-2:]):
            return True
        # In host:container, only the host's side. In server:/export, and in a bare path, that path.
        inside = re.search(r"[/}~.][^\s:\"',]*:$|^\s*-\s*[\"']?[\w-]+:$", line[:start]) and keys[-1:] == ["volumes"]
        return (not _MOUNT_KEYS.isdisjoint(keys) and not inside) or super().mounted(index, start, end)

    def _anchors(self, index: int) -> Iterator[Variable]:
        for at in self.outline.ancestors(index):
            if anchor := re.match(r"&([\w.-]+)", self.outline[at].value):
                yield Variable("anchor", anchor[1], self.folder)

    def _environment(self, index: int, column: int, keys: list[str]) -> Iterator[Variable]:
        name = None
        if keys and keys[-1] in _ENVIRONMENTS:
            name = env_name(self.live(index)[self.outline[index].value_column :], column)
        elif "env" in keys and keys[keys.index("env") + 1] in ("value", "valueFrom"):
            holder = next(
                (at for at in self.outline.ancestors(index) if "value" in (self.outline[at].key or "")), index
            )
            name = self.outline.beside(holder, "name")
        elif len(keys) > 1 and (keys[-2] in _ENVIRONMENTS or (keys[0].startswith("x-") and keys[-1].isupper())):
            name = keys[-1]
        if name and re.fullmatch(r"\w+", name):
            yield Variable("env", name, self.project, in_container=True)

    @cached_property
    def _is_list(self) -> bool:
        """A playbook or a list of tasks, whose keys are no variables."""
        return self.passage.text.startswith("- ") or "\n- " in self.passage.text

    def _templated(self, keys: list[str]) -> Iterator[Variable]:
        if not keys:
            return
        if "values" in self.name.lower() or self.folder.endswith("/values/"):
            yield Variable("helm", ".".join(keys), re.sub(r"(?:values|ci|envs?|environments)/$", "", self.folder))
            return
        top = _ANSIBLE_FOLDER.sub("", self.folder)
        nested = next((at for at, key in enumerate(keys[:-1]) if key in _ANSIBLE_KEYS), None)
        if nested is not None:
            yield Variable("jinja", ".".join(keys[nested + 1 :]), top)
        elif not self.folder.endswith(("/tasks/", "/handlers/")) and not self._is_list:
            yield Variable("jinja", ".".join(keys), top)
