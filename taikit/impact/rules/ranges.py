"""From a port or an address, to the ranges and networks that contain it."""

import re
from collections.abc import Iterator

from taikit.core.folding import holds
from taikit.core.regex import regex
from taikit.docs import marks
from taikit.docs.networks import Network, network_of, networks_in
from taikit.impact.formats.sheet import Sheet
from taikit.impact.rules.link import Link, Place, port_of
from taikit.impact.shelf import Shelf, is_config, is_live, matches_in

_PORT_RANGE = regex(r"(?<![\w.])(?<![a-zA-Z\d]-)(\d{1,5})(-|:|\.\.)(\d{1,5})(?![\w-]|\.\d)")
_ANY_PAIR = regex(r"[-:.](?:(?<=[0-9][-:])|(?<=[0-9]\.)\.)[0-9]")
_ABOUT_PORTS = regex(
    r"(?<![a-z])(?:[ds]|node|host|container|publish)?ports?(?![a-z])|expose|publish|listen|ufw|tcp|udp|(?<!\S)-p\b",
    re.IGNORECASE,
)
# In compose and in `docker -p`, a colon maps one port to another. Only a firewall writes a range with it.
_FIREWALL = regex(
    r"[ds]ports?\b|destination[-_]ports?|ufw\b|\b(?:allow|deny|accept)\b|^\s*(?:- )?(?:to_|from_)?port:", re.IGNORECASE
)
# The keys of a range that is written as two numbers. docs/marks.py marks the files that have the second.
_BOUNDS = (
    ("from_port", "to_port"),
    ("fromport", "toport"),
    ("port", "endport"),
    ("start_port", "end_port"),
    ("min_port", "max_port"),
    ("min-port", "max-port"),
    ("port_range_min", "port_range_max"),
)
_EVERY_PORT = 65_000


def containing(shelf: Shelf, subject: str) -> Iterator[Link]:
    if port := port_of(subject):
        yield from map(Link, _port_ranges(shelf, port))
    elif network := network_of(subject):
        yield from map(Link, _networks(shelf, network))


def _port_ranges(shelf: Shelf, port: int) -> Iterator[Place]:
    for sheet in shelf.marked(marks.around_port(port), is_config):
        for low, high, index, found in shelf.once(_pairs, sheet):
            if _spans(low, high, port) and _is_of_ports(sheet, index, found):
                yield Place(sheet, index, *found.span())
        yield from (place for low, high, place in shelf.once(_bounds, sheet) if _spans(low, high, port))


def _pairs(sheet: Sheet) -> list[tuple[int, int, int, re.Match[str]]]:
    """The two numbers, and where they stand."""
    text, index, at = sheet.passage.text, 0, 0
    pairs: list[tuple[int, int, int, re.Match[str]]] = []
    while pair := _ANY_PAIR.search(text, at):
        index += text.count("\n", at, pair.start())
        pairs += ((int(found[1]), int(found[3]), index, found) for found in _PORT_RANGE.finditer(sheet.live(index)))
        at = text.find("\n", pair.end()) % (len(text) + 1)
    return pairs


def _is_of_ports(sheet: Sheet, index: int, found: re.Match[str]) -> bool:
    key = sheet.key_above(index, found.start())
    if found[2] == ":":
        return bool(_FIREWALL.search(found.string)) and key not in ("ports", "expose")
    # camelCase is split, so that `nodePortRange` has the word and `Support` has not.
    return bool(_ABOUT_PORTS.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", f"{key} {found.string}")))


def _bounds(sheet: Sheet) -> list[tuple[int, int, Place]]:
    bounds = []
    number = r"""["']?\s*[:= ]\s*["']?(\d{1,5})\b"""
    for low_key, high_key in (keys for keys in _BOUNDS if holds(sheet.passage.folded, keys[1])):
        for index, high in matches_in(sheet, high_key, f"(?i){high_key}{number}"):
            near = (at for at in (index, index - 1, index - 2, index + 1, index - 3) if 0 <= at < len(sheet.lines))
            for at in near:
                if low := re.search(f"(?i)(?<![a-z]){low_key}{number}", sheet.live(at)):
                    bounds.append((int(low[1]), int(high[1]), Place(sheet, at, *low.span(1))))
                    break
    return bounds


def _spans(low: int, high: int, port: int) -> bool:
    """Like /0, a range of every port says nothing of this one."""
    return low <= port <= high <= 65_535 and low < high and high - low < _EVERY_PORT


def _networks(shelf: Shelf, wanted: Network) -> Iterator[Place]:
    for mark in marks.around_network(wanted):
        for network, place in shelf.once(_networks_at, shelf, mark):
            if network.contains(wanted):
                yield place


def _networks_at(shelf: Shelf, mark: marks.Mark) -> list[tuple[Network, Place]]:
    return [
        (network, Place(sheet, index, *columns))
        for sheet in shelf.marked([mark], is_live)
        for index, line in sheet.live_lines_with(mark.needle)
        for network, columns in networks_in(line)
    ]
