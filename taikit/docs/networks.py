"""Networks and spans of addresses, as a line writes them."""

import functools
import re
from collections.abc import Iterator

from msgspec import Struct

from taikit.core.late import ipaddress
from taikit.core.regex import regex

_V4 = r"\d{1,3}(?:\.\d{1,3}){3}"
_WRITTEN = regex(
    rf"(?<![\w.:])(?:({_V4})(?:/(?:{_V4}|\d{{1,2}})|(?:\s?-\s?|,|\s)({_V4}))"
    r"|[\da-fA-F]{1,4}:[\da-fA-F:]{0,40}/\d{1,3})(?![\w/]|\.\d)"
)
# redis://10.0.0.5/8 names a database.
_IN_URL = regex(r"://(?:[^\s/@]*@)?\Z")
_BITS = {4: 32, 6: 128}


class Network(Struct, frozen=True):
    version: int
    first: int
    last: int

    def contains(self, other: "Network") -> bool:
        return self.version == other.version and self.first <= other.first and other.last <= self.last

    def leading(self, address: int) -> bytes:
        return (address >> (_BITS[self.version] - 24)).to_bytes(3)


def network_of(text: str) -> Network | None:
    """An address is a network of one."""
    return _parsed(text) if re.fullmatch(rf"(?:{_V4}|[\da-fA-F]*:[\da-fA-F:]+)(?:/\d+)?", text) else None


def networks_in(line: str) -> Iterator[tuple[Network, tuple[int, int]]]:
    """Each with its columns. One of every address is left out, as it says nothing of any."""
    # Two addresses with no dash are a list, unless the line says otherwise.
    says_range = "range" in line.lower()
    for found in _WRITTEN.finditer(line):
        if not found[2]:
            network = None if _IN_URL.search(line, max(0, found.start() - 200), found.start()) else _parsed(found[0])
        elif (says_range or "-" in found[0]) and (low := _parsed(found[1])) and (high := _parsed(found[2])):
            network = Network(4, low.first, high.last)
        else:
            continue
        if network and 0 <= network.last - network.first < 2 ** _BITS[network.version] - 1:
            yield network, found.span()


@functools.lru_cache(maxsize=4096)
def _parsed(text: str) -> Network | None:
    try:
        network = ipaddress.ip_network(text, strict=False)
    except ValueError:
        return None
    return Network(network.version, int(network.network_address), int(network.broadcast_address))
