"""Watching one root with inotify, so that a survey need look only at the folders in which something happened.

The kernel queues an event before the call that caused it returns. So reading the queue to its end is a barrier
against everything saved so far, and nothing has to be written in the root.
"""

import os
import stat
import time
from collections.abc import Mapping

from inotify_simple import INotify, flags
from msgspec import Struct
from msgspec.structs import replace

from taikit.docs import register
from taikit.docs.ignores import Rules
from taikit.docs.mounts import Mounts
from taikit.docs.roots import Root
from taikit.docs.stamps import stamp
from taikit.docs.walk import Folder, Surroundings, Survey, is_empty, printable, survey
from taikit.store.database import Database

_ITSELF = flags.ATTRIB | flags.DELETE_SELF | flags.MOVE_SELF | flags.DONT_FOLLOW | flags.MASK_ADD
_OF_FOLDER = _ITSELF | flags.CREATE | flags.DELETE | flags.MOVED_FROM | flags.MOVED_TO
# Each file has a watch of its own, because its folder hears nothing of a write through a hard link elsewhere.
_OF_FILE = _ITSELF | flags.MODIFY | flags.CLOSE_WRITE


class Unwatchable(Exception):
    """Some change under the root would go unreported. It is no OSError, which a survey takes for a file's fault."""


class _Watched(Struct):
    folder: Folder
    outer_rules: Rules


class Lookout:
    """After an exception, or once `changes` has given None, it is of no more use."""

    def __init__(self, root: Root, surroundings: Surroundings, mounts: Mounts, max_watches: int) -> None:
        self.root = root
        self._mounts = mounts
        self._max_watches = max_watches
        self._lanes = surroundings.lanes
        self._place = _look_at(root.path)
        self._salts_above: dict[str, int] = {}
        self._folders: dict[str, _Watched] = {}
        self._prefixes: dict[int, tuple[str, ...]] = {}
        """By watch, the folders that it speaks for."""
        self._top: int | None = None
        self._repositories: set[str] = set()
        self._unwatched: dict[str, dict[str, object]] = {}
        """By folder, how its links and unreadable files looked. No watch covers all that these depend on."""
        self._follows_links = False
        try:
            self._queue = INotify()
        except OSError as error:
            raise Unwatchable(f"inotify cannot be used ({error.strerror})") from None

    @property
    def watches(self) -> int:
        return len(self._prefixes)

    def close(self) -> None:
        self._queue.close()

    def sweep(self, db: Database, surroundings: Surroundings) -> tuple[Survey, Mapping[str, int]]:
        """The first survey, which sets the watches. Gives it with the stamps that it was held against."""
        known = register.stamps(db, self.root)
        found = survey(self.root.path, known, surroundings, self)
        self._salts_above = surroundings.salts()
        return found, known

    def changes(self, db: Database, surroundings: Surroundings) -> tuple[Survey, Mapping[str, int]] | None:
        """As `sweep`, for what happened since the last survey. None if only a sweep can tell."""
        stirred = self._stirred()
        if stirred is None or not self._stands_as_it_did(surroundings):
            return None
        if not stirred:
            return Survey(), {}
        # Which name a folder behind links is known by depends on all the other links.
        if self._follows_links or ("" in stirred and is_empty(self.root.path)):
            return None
        known = {path: at for prefix in stirred for path, at in self._stamps_in(db, prefix).items()}
        before = [self._folders[prefix] for prefix in stirred]
        starts = [replace(each.folder, rules=each.outer_rules) for each in before]
        found = survey(self.root.path, known, surroundings, self, starts)
        self._salts_above = surroundings.salts() | self._salts_above
        same_rules = all(old.folder.rules.salt == new.rules.salt for old, new in zip(before, starts, strict=True))
        return (found, known) if same_rules and not self._follows_links else None

    def covers(self, prefix: str) -> bool:
        return prefix in self._folders

    def entering(self, folder: Folder) -> None:
        if self._mounts.is_silent(folder.real):
            raise Unwatchable(f"the file system of {printable(folder.real)} does not report changes")
        self._follows_links |= folder.behind_link
        watch = self._watch(folder.real, _OF_FOLDER, (folder.prefix,))
        self._top = self._top or watch

    def listed(self, folder: Folder, entries: Mapping[str, "os.DirEntry[str]"]) -> None:
        self._folders[folder.prefix] = _Watched(folder, folder.rules)
        if ".git" in entries:
            self._repositories.add(folder.prefix)
        self._unwatched.pop(folder.prefix, None)
        below, own = os.path.join(folder.real, ""), (folder.prefix,)
        for name, entry in entries.items():
            path = below + name
            if entry.is_symlink() or (
                entry.is_file() and (path in self._mounts.silent or not self._watch(path, _OF_FILE, own))
            ):
                self._unwatched.setdefault(folder.prefix, {})[path] = _look_at(path)

    def _watch(self, path: str, events: int, own: tuple[str]) -> int | None:
        try:
            watch: int = self._queue.add_watch(path, events)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            # The folder above reports it when that changes.
            return None
        except OSError as error:
            raise Unwatchable(f"inotify refuses another watch ({os.strerror(error.errno or 0)})") from None
        if own[0] not in (prefixes := self._prefixes.setdefault(watch, own)):
            self._prefixes[watch] = prefixes + own
        if len(self._prefixes) > self._max_watches:
            raise Unwatchable("it has more files than max_watches and fs.inotify.max_user_watches leave room for")
        return watch

    def _stirred(self) -> set[str] | None:
        """The folders to list again. One that was itself moved or changed is let go, to be walked as a new one."""
        stirred, gone = set[str](), set[str]()
        for event in self._queue.read(timeout=0):
            # The root's own folder has none above it to report its fate.
            if event.mask & (flags.Q_OVERFLOW | flags.UNMOUNT) or (event.wd == self._top and not event.name):
                return None
            prefixes = self._prefixes.get(event.wd, ())
            stirred.update(prefixes)
            if event.mask & flags.IGNORED:
                self._prefixes.pop(event.wd, None)
            elif event.mask & flags.ISDIR and event.name:
                gone.update(f"{prefix}{printable(event.name)}/" for prefix in prefixes)
        if gone and self._follows_links:
            return None
        if starts := tuple(gone):
            self._folders = {prefix: each for prefix, each in self._folders.items() if not prefix.startswith(starts)}
        for prefix, looks in self._unwatched.items():
            if prefix in self._folders and any(_look_at(path) != look for path, look in looks.items()):
                stirred.add(prefix)
        return {prefix for prefix in stirred if prefix in self._folders}

    def _stands_as_it_did(self, surroundings: Surroundings) -> bool:
        """Whether the root is the same folder, among the same roots, and under the same ignore files from outside."""
        repositories = filter(None, map(self._folders.get, self._repositories))
        return (
            _look_at(self.root.path) == self._place
            and surroundings.lanes == self._lanes
            and all(surroundings.rules_in(folder).salt == salt for folder, salt in self._salts_above.items())
            and all(each.outer_rules.inside(each.folder.real).salt == each.folder.rules.salt for each in repositories)
        )

    def _stamps_in(self, db: Database, prefix: str) -> dict[str, int]:
        """Of all that lies under a folder, but not in a watched folder below it."""
        below = register.stamps_under(db, self.root, prefix)
        return {
            path: at
            for path, at in below.items()
            if (end := path.find("/", len(prefix))) < 0 or path[: end + 1] not in self._folders
        }


def _look_at(path: str) -> object:
    """Where a path leads, and all that a survey would notice there, short of a folder's entries."""
    try:
        status = os.stat(path)
    except OSError as error:
        return error.errno
    if stat.S_ISREG(status.st_mode):
        return os.path.realpath(path), stamp(status, 0, time.time_ns())
    return os.path.realpath(path), status.st_dev, status.st_ino, status.st_mode, status.st_uid, status.st_gid
