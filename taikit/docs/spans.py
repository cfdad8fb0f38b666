"""Index terms for ranges of ports, since no trigram leads from 5432 to 5000-6000."""

from taikit.core.regex import regex

# Characters for private use, which no subject is likely to hold.
_MARK = "\ue000\ue000"
_TWO_KEYS = _MARK + "\ue000"

_PAIR = regex(r"([0-9](?<![0-9a-z][0-9])[0-9]{0,4})(?:-|:|\.\.)(?=([0-9]{1,5})(?![0-9a-z]))")
_UPPER_KEY = regex(r"port(?:(?<=toport)|(?<=to_port)|(?<=endport)|(?<=end_port)|(?<=max[_-]port)|_range_max)")


def span_terms(folded: str) -> set[str]:
    """A term for each thousand that a pair such as 5000-6000 touches, and one for a key such as `to_port`."""
    pairs = {(int(low), int(high)) for low, high in _PAIR.findall(folded)}
    thousands = {(low // 1000, high // 1000) for low, high in pairs if low < high <= 65_535}
    terms = {_term(thousand) for low, high in thousands for thousand in range(low, high + 1)}
    return terms | {_TWO_KEYS} if _UPPER_KEY.search(folded) else terms


def terms_around(port: int) -> tuple[str, str]:
    """A text with a range that contains the port has one of these."""
    return _term(port // 1000), _TWO_KEYS


def _term(thousand: int) -> str:
    return _MARK + chr(0xE001 + thousand)
