"""The subjects that a git diff removes or changes: ports, hosts, paths, variables and service names."""

import os
import re
import subprocess
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from taikit.core.errors import Invalid, Unavailable
from taikit.core.power import GLOBAL
from taikit.core.regex import regex
from taikit.core.text import decode
from taikit.docs.corpus import Doc
from taikit.docs.marks import BEFORE_A_PATH
from taikit.docs.passage import Passage
from taikit.docs.reading import tidy
from taikit.docs.roots import HERE, Root
from taikit.docs.walk import SKIPPED_FOLDERS, printable
from taikit.impact.formats.choice import sheet_for
from taikit.impact.formats.sheet import Sheet
from taikit.impact.rules.link import port_of

_ADDRESS = r"(?<![\w.])(?:\d{1,3}\.){3}\d{1,3}(?![\w]|\.\d)"
_DOMAIN = (
    r"(?<![\w./-])(?:[a-z0-9-]+\.)+(?:lan|local|home|internal|arpa|corp|com|org|net|io|dev|example|test)(?![\w.(-])"
)
_HOST = r"""(?:://(?:[^\s/]*@|(?!))?+|(?i:host|hostname|server|addr|address)["']?\s*[:=]\s*["']?)([A-Za-z][\w.-]*+)(?![(\[${])"""
_PATH = rf"(?<!{BEFORE_A_PATH})(?<!:/)~?(?:/[\w@+-][\w.@+-]*)+"
_PORT = r"(?<![\w.-])(?:-p)?(\d{2,5})(?:-(\d{2,5}))?(?![\w.-])"
_ABOUT_PORTS = regex(r"(?i)port(?:s\b|\b|_)|listen|expose|(?<!\S)-p|/tcp|/udp")
_AFTER_HOST = regex(r"(?:[A-Za-z}\]]|\.\d+):$")
# These are on every machine, so removing one mention takes nothing away.
_EVERYWHERE = regex(
    r"localhost|0\.0\.0\.0|127\.0\.0\.1|/(?:dev|proc|sys|bin|sbin|usr/s?bin)(?:/.*)?|/tmp|PATH|SHELL|HOME"
)
# Of a wider range of ports, only the first is asked about.
MAX_RANGE = 256
_FILE_MODES = ("100644", "100755")

Appearance = tuple[str, str | None]
"""A subject, and the service or block in which it stands."""


class Change(Struct):
    old_path: str
    new_path: str
    old: bytes
    new: bytes
    is_gone: bool


def work_tree() -> str:
    return os.fsdecode(_git(".", "rev-parse", "--show-toplevel")).removesuffix("\n")


def removed_subjects(top: str, revision: str) -> list[str]:
    """What `git diff revision` takes away. A line that only moves, within a file or to another, takes nothing."""
    removed: Counter[Appearance] = Counter()
    added: Counter[Appearance] = Counter()
    gone = []
    for change in _changes(top, revision):
        old, new = _sheet(top, change.old_path, change.old), _sheet(top, change.new_path, change.new)
        before, after = _appearances(old), _appearances(new)
        before = _after_renames(before, after)
        removed += before - after
        # Only a named block is known again in another file. Elsewhere, a new mention is a new dependent.
        added.update({each: count for each, count in (after - before).items() if each[1]})
        gone += [change.old_path] if change.is_gone and old else []
    subjects = dict.fromkeys([*(subject for subject, _ in removed - added), *gone])
    return [
        subject
        for subject in subjects
        if not _EVERYWHERE.fullmatch(subject) and len(subject) <= 1024 and subject.isprintable()
    ]


def _after_renames(before: Counter[Appearance], after: Counter[Appearance]) -> Counter[Appearance]:
    """What a block that has gone had, and a block that is new has, was only renamed."""
    old_blocks, new_blocks = ({block for _, block in appearances} for appearances in (before, after))
    heirs = {subject: block for subject, block in after if block not in old_blocks}
    renamed: Counter[Appearance] = Counter()
    for (subject, block), count in before.items():
        renamed[subject, block if block in new_blocks else heirs.get(subject, block)] += count
    return renamed


def _appearances(sheet: Sheet | None) -> Counter[Appearance]:
    appearances: Counter[Appearance] = Counter()
    for index in range(len(sheet.lines)) if sheet else ():
        if sheet and sheet.live(index).strip():
            within = sheet.within(index)
            block = within.name if within and within.type in ("service", "resource", "server block") else None
            appearances.update((subject, block) for subject in _subjects_in(sheet, index))
            # A name is there or not, however many lines its value takes.
            for name in _variables_in(sheet, index):
                appearances[name, block] = 1
    return appearances


def _variables_in(sheet: Sheet, index: int) -> Iterator[str]:
    """As their uses spell them."""
    for each in sheet.assigned(index, len(sheet.live(index).rstrip())):
        if each.style == "helm" and sheet.name == "values.yaml":
            yield f".Values.{each.name}"
        elif (
            (each.style == "jinja" and re.search(r"/(?:group_vars|host_vars|defaults|vars)/", sheet.folder))
            or (each.style == "env" and each.name.isupper())
            or each.name.startswith("local.")
        ):
            yield each.name


def _subjects_in(sheet: Sheet, index: int) -> Iterator[str]:
    line = sheet.live(index)
    if not line.strip() or line.startswith("#!"):
        return
    yield from sheet.declared(index)
    # An image's registry and tag look like a host and a port.
    if re.search(r"(?i)\bimage\W|^FROM\s|\bapiVersion:", line):
        return
    hosts = [host.rstrip(".") for host in re.findall(_HOST, line)] if sheet.kind == "config" or "://" in line else []
    yield from {*re.findall(_ADDRESS, line), *re.findall(_DOMAIN, line), *hosts}
    for path in re.finditer(_PATH, line):
        # In a volume, what follows the colon is the container's own affair.
        inside = sheet.key_above(index, path.start()) == "volumes" and line[: path.start()].endswith(":")
        if not inside and (path[0].count("/") > 1 or sheet.mounted(index, *path.span())):
            yield path[0].rstrip(".")
    yield from _ports_in(sheet, index, line)


def _ports_in(sheet: Sheet, index: int, line: str) -> Iterator[str]:
    for port in re.finditer(_PORT, line):
        about = _ABOUT_PORTS.search(f"{sheet.key_above(index, port.start())} {line}")
        if port_of(port[1]) and (about or _AFTER_HOST.search(line[: port.start()])):
            last = int(port[2] or port[1])
            yield from map(str, range(int(port[1]), last + 1)) if 0 < last - int(port[1]) < MAX_RANGE else [port[1]]


def _sheet(top: str, path: str, data: bytes) -> Sheet | None:
    text = decode(data) if data else None
    if text is None or text.count("\0") > len(text) // 10:
        return None
    doc = Doc(None, Root(0, "", HERE, top, False, ""), path, "text", GLOBAL, None, None, f"{top}/{path}")
    sheet = sheet_for(doc, Passage(tidy(text), path))
    return sheet if sheet.kind in ("config", "code") else None


def _changes(top: str, revision: str) -> Iterator[Change]:
    if revision.startswith("-"):
        raise Invalid("--diff takes a revision, such as HEAD~1 or main...HEAD")
    if revision == "HEAD" and not _git(top, "rev-list", "--all", "--max-count=1"):
        # The first commit removes nothing.
        return
    fields = iter(_git(top, "diff", "--raw", "-z", "--no-abbrev", "--find-renames", revision, "--").split(b"\0")[:-1])
    for header in fields:
        old_mode, new_mode, old_blob, new_blob, status = header.decode().removeprefix(":").split()
        old_path = os.fsdecode(next(fields))
        new_path = os.fsdecode(next(fields)) if status[0] in "RC" else old_path
        if SKIPPED_FOLDERS.isdisjoint(old_path.split("/")):
            old, new = _content(top, old_path, old_mode, old_blob), _content(top, new_path, new_mode, new_blob)
            yield Change(printable(old_path), printable(new_path), old, new, is_gone=status[0] in "DR")


def _content(top: str, path: str, mode: str, blob: str) -> bytes:
    if mode not in _FILE_MODES:
        return b""
    if blob.strip("0"):
        return _git(top, "cat-file", "blob", blob)
    try:
        with open(os.path.join(top, path), "rb") as file:
            return file.read()
    except OSError as error:
        raise Unavailable(f"cannot read {printable(path)}: {error.strerror}") from None


def _git(folder: str, *arguments: str) -> bytes:
    try:
        done = subprocess.run(["git", *arguments], cwd=folder, capture_output=True, check=False)
    except OSError:
        raise Unavailable("--diff needs git, which could not be run") from None
    if done.returncode:
        cause = done.stderr.decode(errors="replace").partition("\n")[0].removeprefix("fatal: ")
        raise Invalid(f"git cannot give that diff: {cause}")
    return done.stdout
