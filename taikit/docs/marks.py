"""Index terms for what trigrams find badly: the ranges around a port or an address, and a whole path.

No trigram leads from 5432 to 5000-6000, and those of /usr lead to every script. So a text has a key for each such
thing in it. It may have keys to spare, but never lacks one. Other keys need a migration that indexes all docs again.
"""

from collections.abc import Callable
from zlib import crc32

from msgspec import Struct

from taikit.core.folding import fold
from taikit.core.regex import regex
from taikit.docs.networks import Network, networks_in

BEFORE_A_PATH = r"[\w.~/})$-]"
"""After one of these, a slash goes on with another path."""
AFTER_A_PATH = r"""\s:"',}\]"""

_KEY_LENGTH = 64
_REST = rf"(?:\{{home\}})?[^{AFTER_A_PATH}]{{0,{_KEY_LENGTH}}}"
_PATH = regex(rf"([/~$])(?<!{BEFORE_A_PATH}.)(?:(?<!\$)|(?=\{{?home))(?=({_REST}))")
_PAIR = regex(r"([0-9](?<![0-9a-z][0-9])[0-9]{0,4})(?:-|:|\.\.)(?=([0-9]{1,5})(?![0-9a-z]))")
_UPPER_KEY = regex(r"port(?:(?<=toport)|(?<=to_port)|(?<=endport)|(?<=end_port)|(?<=max[_-]port)|_range_max)")
# Each begins with a fixed character, which makes a long text quick to pass over.
_NETWORK_SIGNS = (regex(r"/[0-9](?<=[0-9a-f:]..)"), regex(r"\.[0-9]{1,3}(?:\s?-\s?|,|\s)[0-9]{1,3}\.[0-9]{1,3}\.[0-9]"))
# Characters for private use, which no subject is likely to hold.
_FIRST, _COUNT = 0xE000, 6400


class Mark(Struct, frozen=True):
    keys_of: Callable[[str], set[str]]
    """Those that a folded text has, of this kind."""
    key: str
    needle: str = ""
    """What the line that has it holds."""


def terms_of(text: str, terms: str) -> set[str]:
    """`terms` are the text's distinct words, which are enough for what has no space in it."""
    return set(map(term, _port_keys(terms) | _path_keys(terms) | _network_keys(fold(text))))


def term(key: str) -> str:
    high, low = divmod(crc32(key.encode(errors="replace")), _COUNT)
    return chr(_FIRST) + chr(_FIRST + high % _COUNT) + chr(_FIRST + low)


def around_port(port: int) -> list[Mark]:
    """A text with a range that contains the port has one of these."""
    return [Mark(_port_keys, key) for key in (f"{port // 100}xx", f"{port // 1000}xxx", "two keys")]


def _port_keys(folded: str) -> set[str]:
    keys = {"two keys"} if _UPPER_KEY.search(folded) else set()
    for low, high in {(int(low), int(high)) for low, high in _PAIR.findall(folded)}:
        if low < high <= 65_535:
            step, rest = (100, "xx") if high - low < 1000 else (1000, "xxx")
            keys.update(f"{each}{rest}" for each in range(low // step, high // step + 1))
    return keys


def around_network(network: Network) -> list[Mark]:
    """A text with a network or a span of addresses that contains this one has one of these."""
    start = network.leading(network.first)
    spelled = [f"{'.'.join(map(str, start[:count]))}." if network.version == 4 else "/" for count in range(4)]
    return [Mark(_network_keys, _network_key(network, start, count), spelled[count]) for count in range(4)]


def _network_keys(folded: str) -> set[str]:
    lines = set()
    for sign in _NETWORK_SIGNS:
        end = 0
        while found := sign.search(folded, end):
            end = folded.find("\n", found.start()) % (len(folded) + 1)
            lines.add(folded[folded.rfind("\n", 0, found.start()) + 1 : end])
    keys: set[str] = set()
    for network in {network for line in lines for network, _ in networks_in(line)}:
        first, last = network.leading(network.first), network.leading(network.last)
        shared = next(count for count in (3, 2, 1, 0) if first[:count] == last[:count])
        starts = [first] if shared else [bytes([each]) for each in range(first[0], last[0] + 1)]
        keys.update(_network_key(network, start, shared) for start in starts)
    return keys


def _network_key(network: Network, start: bytes, shared: int) -> str:
    """By the leading bytes that all its addresses share. With none, a network has a key for each first byte."""
    return f"v{network.version} {shared} {start[: shared or 1].hex()}"


def of_path(path: str) -> Mark:
    """A text in which the path stands whole, and not as the start of a longer one, has this."""
    found = _PATH.match(fold(path))
    assert found
    return Mark(_path_keys, _path_key(*found.groups()), fold(path))


def _path_keys(folded: str) -> set[str]:
    return {_path_key(*each) for each in set(_PATH.findall(folded))}


def _path_key(start: str, rest: str) -> str:
    return (start + rest).rstrip("/")
