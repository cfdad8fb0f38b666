"""From a path, to the mounts and exports of the folders above it."""

import re
from collections.abc import Iterator

from taikit.docs import marks
from taikit.docs.walk import is_within
from taikit.impact.rules import variable
from taikit.impact.rules.link import Link, Place
from taikit.impact.shelf import Shelf, is_config, matches_in

_RELATIVE = r"(?<![\w./])\.\.?(?:/[\w.-]+)*/?(?=:/)"


def above(shelf: Shelf, spellings: list[str]) -> Iterator[Link]:
    """`spellings` are the ways to write the subject."""
    paths = [each for each in spellings if each.startswith(("/", "~/", "$HOME/", "${HOME}/"))]
    for path in paths:
        for parent in filter(None, (path[: slash.start()].rstrip("/") for slash in re.finditer("/", path))):
            for place, is_mounted in shelf.once(_written_whole, shelf, parent):
                yield from [Link(place)] if is_mounted else _through_variables(shelf, place, place, parent, path)
    for path in (each for each in spellings if re.fullmatch(r"[\w.@+/-]*/[\w.@+-]*[a-zA-Z_][\w.@+-]*", each)):
        yield from _relative(shelf, path)


def _written_whole(shelf: Shelf, path: str) -> list[tuple[Place, bool]]:
    """Where a path stands, and whether it is mounted there."""
    pattern = rf"(?<!{marks.BEFORE_A_PATH})({re.escape(path)})/?(?![^{marks.AFTER_A_PATH}])"
    return [
        (Place(sheet, index, *found.span(1)), sheet.mounted(index, *found.span()))
        for sheet in shelf.marked([marks.of_path(path)], is_config)
        for index, found in matches_in(sheet, path, pattern)
    ]


def _through_variables(shelf: Shelf, origin: Place, definition: Place, value: str, path: str) -> Iterator[Link]:
    """With ROOT=/srv, `${ROOT}/data` is the subject /srv/data, and `${ROOT}:/backup` mounts its parent."""
    for each in definition.sheet.assigned(definition.index, definition.start):
        for use in variable.uses(shelf, definition.sheet, each):
            line = use.sheet.live(use.index)
            opening = re.search(r"(?:\$\{?|\{\{\s*)?$", line[: use.start])
            rest = re.match(r"""(?::?[-?][^}]*)?\s*\}{0,2}"?((?:/[\w.@+-]+)*)/?""", line[use.end :])
            assert opening
            assert rest
            meant, whole = value + rest[1], (opening.start(), use.end + rest.end())
            if is_within(meant, path) or (is_within(path, meant) and use.sheet.mounted(use.index, *whole)):
                yield Link(use, origin)
            elif is_within(path, meant) and meant != value:
                # Each step is longer than the last, so this ends.
                yield from _through_variables(shelf, origin, use, meant, path)


def _relative(shelf: Shelf, path: str) -> Iterator[Link]:
    """`./data:/data`. A relative subject is taken to start where the compose file is."""
    if path.startswith("/") and not any(path.startswith(root.folder) for root, _ in shelf.corpus.roots):
        return
    for sheet in shelf.compose_files:
        subject = sheet.resolve(path)
        for index, found in matches_in(sheet, ":/", _RELATIVE):
            source = sheet.resolve(found[0])
            if (
                (is_within(subject, source) or is_within(source, subject))
                and source != "/"
                and (path[0] == "/" or found[0].strip("./"))
            ):
                yield Link(Place(sheet, index, *found.span()))
