"""The ignore files in force in a folder: git's make a file private, and `.taikitignore` skips it."""

from __future__ import annotations

import contextlib
import os
import re
import time
from collections.abc import Collection
from functools import cached_property

from taikit.docs.stamps import stamp

RULE_NAMES = frozenset({".git", ".gitignore", ".taikitignore"})


class _IgnoreFile:
    """Read only when a changed file has to be held against it."""

    def __init__(self, path: str, folder: str, *, if_unreadable: str) -> None:
        self._path = path
        self._prefix = folder.rstrip("/") + "/"
        self._if_unreadable = if_unreadable

    @cached_property
    def _patterns(self) -> list[tuple[re.Pattern[str], bool]]:
        """The last first, as that is the one that counts."""
        text = _read(self._path)
        lines = (self._if_unreadable if text is None else text).splitlines()
        return list(filter(None, map(compile_pattern, reversed(lines))))

    def verdict(self, path: str) -> bool | None:
        """Whether it ignores `path`, re-includes it, or says nothing. A folder's path ends in a slash."""
        if not path.startswith(self._prefix) or path == self._prefix:
            return None
        inside = path[len(self._prefix) :]
        return next((ignores for regex, ignores in self._patterns if regex.search(inside)), None)


def compile_pattern(line: str) -> tuple[re.Pattern[str], bool] | None:
    """A pattern that matches a path itself. pathspec's also match all below it, so `!a/` would re-include `a/b`."""
    from pathspec import GitIgnoreSpec

    # git passes over a malformed pattern and obeys the rest.
    with contextlib.suppress(ValueError, re.error):
        for pattern in GitIgnoreSpec.from_lines([re.sub(r"/\*\*(/?) *$", r"/**/*\1", line)]).patterns:
            if pattern.include is not None and pattern.regex is not None:
                return re.compile(rf"(?:{pattern.regex.pattern!s})\Z", re.DOTALL), pattern.include
    return None


class Rules:
    def __init__(self, git: tuple[_IgnoreFile, ...] = (), own: tuple[_IgnoreFile, ...] = (), salt: int = 0) -> None:
        self._git = git
        self._own = own
        self.can_skip = bool(own)
        self.salt = salt
        """Changes when any of the files does."""
        self._ignored_folders: dict[str, bool] = {}

    def inside(self, folder: str, names: Collection[str] = RULE_NAMES) -> Rules:
        """These rules with those that `folder` adds. `names` are its entries, where they are known."""
        if RULE_NAMES.isdisjoint(names):
            return self
        git, own, salt = self._git, self._own, self.salt
        sources = _repository_excludes(folder) if ".git" in names else []
        for path in (*sources, *(os.path.join(folder, name) for name in (".gitignore", ".taikitignore"))):
            try:
                salt = stamp(os.stat(path), salt, time.time_ns())
            except OSError:
                continue
            # When an ignore file cannot be read, the safe guess is: all private, nothing skipped.
            if path.endswith("/.taikitignore"):
                own += (_IgnoreFile(path, folder, if_unreadable=""),)
            else:
                git += (_IgnoreFile(path, folder, if_unreadable="*"),)
        return Rules(git, own, salt)

    def skips(self, path: str) -> bool:
        return self.can_skip and _last_word(self._own, path)

    def git_ignores(self, path: str) -> bool:
        """As in git, nothing under an ignored folder can be re-included."""
        if not self._git:
            return False
        folder = path.rpartition("/")[0] + "/"
        if folder not in self._ignored_folders:
            above = (folder[: slash.end()] for slash in re.finditer("/", folder))
            self._ignored_folders[folder] = any(_last_word(self._git, each) for each in above)
        return self._ignored_folders[folder] or _last_word(self._git, path)


def _last_word(files: tuple[_IgnoreFile, ...], path: str) -> bool:
    verdicts = (file.verdict(path) for file in reversed(files))
    return next((verdict for verdict in verdicts if verdict is not None), False)


def _repository_excludes(top: str) -> list[str]:
    """The user's and the repository's own ignore files, if `top` is the top of a git work tree."""
    git = os.path.join(top, ".git")
    if os.path.isfile(git):
        # A linked work tree or a submodule names its git folder, which may name a shared one.
        git = os.path.join(top, _read_setting(git).removeprefix("gitdir:").strip())
        git = os.path.join(git, _read_setting(os.path.join(git, "commondir")).strip())
    elif not os.path.isdir(git):
        return []
    config_home = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
    user_file = f"{config_home}/git/ignore"
    for config in (f"{config_home}/git/config", os.path.expanduser("~/.gitconfig"), f"{git}/config"):
        for named in re.findall(r'(?im)^[ \t]*excludesfile[ \t]*=[ \t]*"?([^"\n#;]+)', _read_setting(config)):
            user_file = os.path.join(top, os.path.expanduser(named.strip()))
    return [user_file, os.path.join(git, "info", "exclude")]


def _read_setting(path: str) -> str:
    """git's own files hold paths as the file system spells them."""
    return os.fsdecode(_read_bytes(path) or b"").replace("\0", "")


def _read(path: str) -> str | None:
    from taikit.core.text import decode

    data = _read_bytes(path)
    return None if data is None else decode(data)


def _read_bytes(path: str) -> bytes | None:
    # Opening a FIFO would wait for ever.
    if os.path.isfile(path):
        with contextlib.suppress(OSError), open(path, "rb") as file:
            return file.read()
    return None
