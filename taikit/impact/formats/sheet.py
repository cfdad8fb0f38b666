"""Any file, as the rules read it. On its own it understands the `NAME=value` of env files and shells."""

import posixpath
import re
from collections.abc import Iterable
from functools import cached_property

from taikit.core.regex import regex
from taikit.docs.corpus import Doc
from taikit.docs.passage import Passage
from taikit.impact.kinds import comment_markers, comment_start, extension, kind_of_file
from taikit.impact.names import Service, Variable, Within, Workload

SHELLS = ("", "sh", "bash", "zsh", "ksh")
# Lines longer than this are data, and are not read for structure.
LONGEST_LINE = 4000

# A folder of this name holds the deployment of the project above it.
_DEPLOYMENT_FOLDER = regex(r"(?<=/)(?:\.devcontainer|docker|compose|deploy|deployment|k8s|kubernetes|manifests)/$")
_ASSIGNMENT = regex(
    r"""[ \t]*(?:-[ ]+)?["']?(?:(?:export|local|readonly|declare(?:[ ]-\w+)*|ENV|ARG)[ \t]+)?
        ([A-Za-z_]\w*+)(?:[ \t]*[:?+]?=|(?<=[A-Z0-9])[ ])""",
    re.VERBOSE,
)
_LATER_ASSIGNMENT = regex(r"""(?<=[\s;"'])([A-Z_][A-Z0-9_]*)=|\$\{(\w+):=""")
_BOUND = regex(r"\b(?:for|read(?:\s+-r)?)\s+(\w[\w ]*)")
_LOAD = regex(r"""(?:^|[\s;&])(?:source|\.|-?include|--env-file[= ]?)\s*(?<=[\s=])(.+)""")


class Sheet:
    """Its lines are masked, so no rule can give a secret away. A subclass knows one format."""

    def __init__(self, doc: Doc, passage: Passage) -> None:
        self.doc = doc
        self.passage = passage
        self.folder, _, self.name = doc.location.rpartition("/")
        self.folder += "/"
        self.kind = kind_of_file(doc.path, passage.text)
        self._markers = comment_markers(doc.path)

    @classmethod
    def fits(cls, path: str, text: str) -> bool:
        return True

    @cached_property
    def lines(self) -> list[str]:
        return self.passage.masked_lines()

    @property
    def folders_above(self) -> list[str]:
        """Its own first."""
        return [self.folder[: slash.end()] for slash in re.finditer("/", self.folder)][::-1]

    def live(self, index: int) -> str:
        """A line without its comment."""
        return self._live(self.lines[index])

    def live_lines_with(self, needle: str) -> Iterable[tuple[int, str]]:
        """Each line that may hold a folded needle, without its comment."""
        return ((index, self._live(line)) for index, line in self.passage.masked_lines_holding(needle))

    def _live(self, line: str) -> str:
        return "" if len(line) > LONGEST_LINE else line[: comment_start(line, self._markers)]

    @property
    def has_blocks(self) -> bool:
        """Whether any line is within something. That is told without splitting the text."""
        return type(self).within is not Sheet.within

    def within(self, index: int) -> Within | None:
        """The service, unit or block that a line belongs to."""
        return None

    def assigned(self, index: int, column: int) -> Iterable[Variable]:
        """The variables whose value holds this place."""
        if self.is_program:
            return ()
        name = env_name(self.live(index), column)
        return [Variable("env", name, self.folder)] if name else ()

    def provided(self, index: int, column: int) -> Iterable[Service | Workload]:
        """What listens on, or is, the thing written at this place."""
        return ()

    def declared(self, index: int) -> Iterable[str]:
        """The services that a line brings into being."""
        return ()

    def refers(self, service: Service, index: int, column: int) -> bool | None:
        """Whether the service's name at this place refers to it. None leaves that to the usual forms of a host."""
        return None

    def key_above(self, index: int, column: int) -> str:
        """The name that the value at this place goes by, where that is not written just before it."""
        return ""

    def loaded(self, index: int) -> str | None:
        """The text that names a file of variables which this line loads."""
        found = _LOAD.search(self.live(index))
        return found[1] if found else None

    def sets(self, name: str) -> bool:
        """Whether it gives an environment variable a value of its own, which hides any from outside."""
        return not self.is_program and any(
            (env_name(line, len(line)) == name and f"${name}" not in line and f"${{{name}" not in line)
            or name in " ".join(_BOUND.findall(line)).split()
            for _, line in self.live_lines_with(name.lower())
        )

    def mounted(self, index: int, start: int, end: int) -> bool:
        """Whether the path at this place is mounted or exported."""
        line = self.live(index)
        before, after = line[:start], line[end:]
        if re.fullmatch(r"fstab(\..*)?|.*\.fstab", self.name):
            return len(before.split()) <= 1
        if "exports" in self.doc.location.rsplit("/", 2)[-2] + self.name:
            return not before.strip(' \t"')
        if re.search(r"smb|samba", self.doc.location):
            return bool(re.fullmatch(r"\s*path\s*=\s*", before))
        return bool(
            re.search(r"""(?:\s-v|--volume|--bind|--ro-bind)[ =]["']?$|--mount\b.*\b(?:source|src)=$""", before)
            or re.search(r"(?:^|[\s;&/])mount(?:\.\w+)?\s|^(?:mp\d+|lxc\.mount\.entry)\s*[:=]\s*$", before)
            or (re.search(r"""["']$""", before) and re.match(r""":/[^\s"']*["']""", after))
        )

    @property
    def is_program(self) -> bool:
        """Code other than a shell script. Its `NAME = value` is no part of the environment."""
        return self.kind == "code" and extension(self.name) not in SHELLS

    @cached_property
    def project(self) -> str:
        """The folder of the project that this file deploys."""
        above = _DEPLOYMENT_FOLDER.sub("", self.folder)
        return above if above.startswith(self.doc.root.folder) else self.folder

    @property
    def machine(self) -> str:
        """The folder that stands for the machine that this file configures."""
        top = re.match(r"(.*/)etc/|(.*/)(?:home/[^/]+|root)/\.(?:ssh|config)/", self.folder)
        return _DEPLOYMENT_FOLDER.sub("", top[1] or top[2]) if top else self.doc.root.folder

    def resolve(self, relative: str) -> str:
        return posixpath.normpath(posixpath.join(self.folder, relative))


def env_name(line: str, column: int) -> str | None:
    """The name in the `NAME=value` whose value holds a column."""
    first = _ASSIGNMENT.match(line)
    if first and first[0].endswith(" ") and not line.lstrip().startswith(("ENV", "ARG")):
        first = None
    name = first[1] if first and first.end() <= column else None
    for later in _LATER_ASSIGNMENT.finditer(line, 0, column):
        value = line[later.end() : column]
        if " " not in value or value.startswith(('"', "'", "$(")):
            name = later[1] or later[2]
    return name
