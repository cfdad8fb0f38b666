"""Surveying a root: which of its files differ from what is known, without reading any of them."""

import errno
import os
import stat
import time
import zlib
from collections.abc import Mapping, Sequence
from typing import Literal, Protocol

from msgspec import Struct

from taikit.core.power import GLOBAL, PRIVATE
from taikit.docs.ignores import Rules
from taikit.docs.secret_names import holds_secrets
from taikit.docs.stamps import FORGOTTEN, stamp

SKIPPED_FOLDERS = frozenset(
    ".git .hg .svn .bzr .jj"
    " node_modules bower_components .venv venv .terraform .npm .pnpm-store"
    " __pycache__ .cache .mypy_cache .pytest_cache .ruff_cache .tox .nox .terragrunt-cache".split()
)

Skip = Literal[
    "binary",
    "dangling-link",
    "folder",
    "forgotten",
    "home",
    "ignored",
    "link-loop",
    "special",
    "undecodable",
    "unreadable",
]
State = Literal["text", "large", "link"] | Skip
"""`text` is stored, `large` is scanned for each question, and a `link` to a folder has only its name."""

Absence = Literal["missing", "empty", "unreadable"]


class Entry(Struct):
    """A file to read, or with a state, something that needs no reading."""

    path: str
    location: str
    stamp: int
    state: State | None = None
    lane: str | None = None
    link: str | None = None
    size: int = 0


class Survey(Struct):
    changed: list[Entry] = []
    removed: dict[str, int] = {}
    absence: Absence | None = None
    """Why the root as a whole cannot be seen. Then nothing counts as removed."""


class Folder(Struct):
    real: str
    prefix: str
    rules: Rules
    behind_link: bool = False


class Observer(Protocol):
    """It is told of each thing before the survey looks at it, so that no change can fall between the two."""

    def covers(self, prefix: str) -> bool:
        """Whether a folder need not be gone into."""

    def entering(self, folder: Folder) -> None: ...

    def listed(self, folder: Folder, entries: Mapping[str, "os.DirEntry[str]"]) -> None: ...


class Surroundings:
    """What lies around a root on this machine: taikit's home, every root and its lane, and ignore files."""

    def __init__(self, home: str, lanes: Mapping[str, str]) -> None:
        self.home = home
        self.lanes = {os.path.realpath(path): lane for path, lane in lanes.items()}
        self._rules: dict[str, Rules] = {}

    def root_of(self, real: str) -> str | None:
        """The innermost root that holds a real path."""
        return max((root for root in self.lanes if is_within(real, root)), key=len, default=None)

    def rules_above(self, real: str) -> Rules:
        """What applies to a real path from the folders above it, up to its repository's or root's top."""
        return self.rules_in(os.path.dirname(real))

    def rules_in(self, folder: str) -> Rules:
        if folder not in self._rules:
            above = [folder]
            while above[-1] != "/":
                above.append(os.path.dirname(above[-1]))
            tops = [at for at, each in enumerate(above) if each in self.lanes]
            tops += [at for at, each in enumerate(above) if os.path.lexists(f"{each}/.git")][:1]
            rules = Rules()
            for each in reversed(above[: max(tops, default=-1) + 1]):
                rules = rules.inside(each)
            self._rules[folder] = rules
        return self._rules[folder]

    def salts(self) -> dict[str, int]:
        """For each folder whose rules were asked for, a number that changes with them."""
        return {folder: rules.salt for folder, rules in self._rules.items()}


def survey(
    root: str,
    known: Mapping[str, int],
    surroundings: Surroundings,
    observer: Observer | None = None,
    starts: Sequence[Folder] = (),
) -> Survey:
    """Compare the folder or file `root`, or only some folders of it, with the stamps that are `known` by path."""
    try:
        return _Walk(root, known, surroundings, observer).run(starts)
    except (FileNotFoundError, NotADirectoryError):
        return Survey(absence="missing")
    except OSError:
        return Survey(absence="unreadable")


def is_empty(folder: str) -> bool:
    """As a mount point is, without its disk."""
    return set(os.listdir(folder)) <= {"lost+found"}


def is_within(path: str, folder: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def printable(name: str) -> str:
    """A name whose bytes are not UTF-8, with those bytes as escapes."""
    return name if name.isascii() else os.fsencode(name).decode(errors="backslashreplace")


class _Walk:
    def __init__(
        self, root: str, known: Mapping[str, int], surroundings: Surroundings, observer: Observer | None
    ) -> None:
        self._observer = observer
        self._root = root
        self._real = os.path.realpath(root)
        self._around = surroundings
        self._inner_roots = set(map(os.path.dirname, surroundings.lanes))
        self._unseen = dict(known)
        self._changed: list[Entry] = []
        self._folders: list[Folder] = []
        self._links: list[tuple[Folder, str]] = []
        self._entered: set[str] = set()
        self._now = time.time_ns()

    def run(self, starts: Sequence[Folder]) -> Survey:
        above = self._around.rules_above(self._real)
        if starts:
            self._folders += starts
        elif not stat.S_ISDIR(os.stat(self._root).st_mode):
            parent = os.path.realpath(os.path.dirname(self._root))
            name = os.path.basename(self._root)
            self._indirect(Folder(parent, "", self._around.rules_above(os.path.join(parent, name))), name)
        elif is_empty(self._real):
            return Survey(absence="empty")
        else:
            self._folders.append(Folder(self._real, "", above))
        # Links wait until the plain folders are done, and go in order, so each survey takes the same route.
        while self._folders or self._links:
            while self._folders:
                self._scan(self._folders.pop())
            links, self._links = self._links, []
            for folder, name in sorted(links, key=lambda link: link[0].prefix + link[1]):
                self._indirect(folder, name)
        return Survey(self._changed, self._unseen)

    def _scan(self, folder: Folder) -> None:
        if self._observer:
            self._observer.entering(folder)
        try:
            # Entries of a descriptor are looked up from it, which spares the kernel the whole path.
            descriptor = os.open(folder.real, os.O_RDONLY | os.O_DIRECTORY)
            try:
                self._scan_entries(folder, {entry.name: entry for entry in os.scandir(descriptor)})
            finally:
                os.close(descriptor)
        except OSError as error:
            self._failed(folder.prefix, error)

    def _scan_entries(self, folder: Folder, entries: dict[str, "os.DirEntry[str]"]) -> None:
        if self._observer:
            self._observer.listed(folder, entries)
        folder.rules = folder.rules.inside(folder.real, entries)
        prefix, salt, now, take = folder.prefix, folder.rules.salt, self._now, self._unseen.pop
        direct, below = not folder.behind_link, folder.real.rstrip("/") + "/"
        if direct and folder.real in self._inner_roots:
            # A root inside this one answers for its own files, in its own lane.
            entries = {name: entry for name, entry in entries.items() if below + name not in self._around.lanes}
        for name, entry in entries.items():
            if direct and entry.is_file(follow_symlinks=False):
                path = prefix + (name if name.isascii() else printable(name))
                try:
                    status = entry.stat()
                except OSError as error:
                    self._failed(path, error)
                    continue
                current = stamp(status, salt, now)
                if (known := take(path, None)) != current and known != FORGOTTEN:
                    self._changed.append(self._file(folder, name, current, status.st_size))
            elif entry.is_dir(follow_symlinks=False):
                self._descend(folder, name, below + name, behind_link=not direct)
            else:
                self._links.append((folder, name))

    def _file(self, folder: Folder, name: str, current: int, size: int = 0) -> Entry:
        location = f"{folder.real.rstrip('/')}/{name}"
        entry = Entry(folder.prefix + printable(name), location, current, size=size)
        if folder.rules.skips(location):
            entry.state = "ignored"
        elif folder.rules.git_ignores(location) or holds_secrets(location):
            entry.lane = PRIVATE
        return entry

    def _descend(self, parent: Folder, name: str, real: str, *, behind_link: bool) -> None:
        prefix = f"{parent.prefix}{printable(name)}/"
        if self._observer and self._observer.covers(prefix):
            return
        if self._unseen.get(prefix) == FORGOTTEN:
            del self._unseen[prefix]
        elif name in SKIPPED_FOLDERS:
            self._note(prefix, "folder")
        elif real == self._around.home:
            self._note(prefix, "home")
        elif parent.rules.can_skip and parent.rules.skips(os.path.join(parent.real, name, "")):
            self._note(prefix, "ignored")
        elif not behind_link:
            self._folders.append(Folder(real, prefix, parent.rules))
        elif real not in self._entered:
            self._entered.add(real)
            self._folders.append(Folder(real, prefix, self._around.rules_above(real), behind_link=True))

    def _indirect(self, folder: Folder, name: str) -> None:
        """A link, something reached through one, or something that is neither file nor folder."""
        location, path = os.path.join(folder.real, name), folder.prefix + printable(name)
        link = None
        try:
            link = printable(os.readlink(location)) if os.path.islink(location) else None
            status = os.stat(location)
        except OSError as error:
            if link is not None and error.errno in (errno.ENOENT, errno.ENOTDIR):
                return self._dangling(folder, name, link)
            return self._note(path, "link-loop") if error.errno == errno.ELOOP else self._failed(path, error)
        real = os.path.realpath(location)
        if is_within(real, self._around.home) and not is_within(real, self._real):
            self._note(path, "home")
        elif stat.S_ISDIR(status.st_mode):
            self._linked_folder(folder, name, real, link)
        elif stat.S_ISREG(status.st_mode):
            self._linked_file(folder, name, real, link, status)
        else:
            self._note(path, "special")
        return None

    def _dangling(self, folder: Folder, name: str, link: str) -> None:
        """If files were known behind it, their disk may only be unmounted, and nothing can be said of them."""
        path = folder.prefix + printable(name)
        before = self._unseen.get(path)
        was_folder = before == self._link_stamp(folder, link, "link")
        if before == _checksum("unreadable") or (
            was_folder and any(each.startswith(f"{path}/") for each in self._unseen)
        ):
            self._note(path, "unreadable")
        else:
            self._link(folder, name, link, "dangling-link")

    def _link(self, folder: Folder, name: str, link: str | None, state: State) -> None:
        """A link with no text of its own. Its name and its target's can be hits."""
        current = self._link_stamp(folder, link, state)
        if self._unseen.pop(folder.prefix + printable(name), None) not in (current, FORGOTTEN):
            entry = self._file(folder, name, current)
            entry.state, entry.link = entry.state or state, link
            self._changed.append(entry)

    @staticmethod
    def _link_stamp(folder: Folder, link: str | None, state: State) -> int:
        return hash((folder.rules.salt, _checksum(f"{state} {link}"))) >> 12

    def _linked_folder(self, folder: Folder, name: str, real: str, link: str | None) -> None:
        path = folder.prefix + printable(name)
        if is_within(self._real, real) or is_within(folder.real, real):
            return self._note(path, "link-loop")
        self._link(folder, name, link, "link")
        # A folder of this root is searched under its own name, unless the walk never goes there.
        hidden = not SKIPPED_FOLDERS.isdisjoint(real[len(self._real) :].split("/"))
        if self._around.root_of(real) != self._real or hidden:
            self._descend(folder, name, real, behind_link=True)
        return None

    def _linked_file(self, folder: Folder, name: str, real: str, link: str | None, status: os.stat_result) -> None:
        """It is no more readable than its target, which is private if it lies outside every root."""
        root = self._around.root_of(real)
        target_lane = PRIVATE if root is None else None if root == self._real else self._around.lanes[root]
        target_rules = self._around.rules_above(real)
        salt = hash((folder.rules.salt, target_rules.salt, _checksum(f"{real} {link} {target_lane}")))
        current = stamp(status, salt, self._now)
        if self._unseen.pop(folder.prefix + printable(name), None) in (current, FORGOTTEN):
            return
        entry = self._file(folder, name, current, status.st_size)
        entry.link = link
        skipped = target_rules.skips(real) or not SKIPPED_FOLDERS.isdisjoint(real[len(root or "") :].split("/"))
        if skipped or holds_secrets(f"{folder.prefix}{real}") or target_rules.git_ignores(real):
            entry.lane = PRIVATE
        elif target_lane != GLOBAL:
            entry.lane = entry.lane or target_lane
        self._changed.append(entry)

    def _note(self, path: str, state: Skip) -> None:
        current = _checksum(state)
        if self._unseen.pop(path, None) != current:
            self._changed.append(Entry(path, "", current, state))

    def _failed(self, path: str, error: OSError) -> None:
        if not path:
            raise error
        # What was deleted since its folder was listed is simply gone.
        if not isinstance(error, FileNotFoundError):
            self._note(path, "unreadable")


def _checksum(text: str) -> int:
    return zlib.crc32(os.fsencode(text))
