"""Where a browser may be sent with a code."""

import re

MAX_LENGTH = 2048

_URI = re.compile(r"([A-Za-z][A-Za-z0-9+.-]*):[!$-;=?-\[\]_a-z~]+")
_WEB = re.compile(r"https://([A-Za-z0-9._-]+|\[[0-9A-Fa-f:.]+\])(?::[0-9]{1,5})?(?:[/?].*)?", re.IGNORECASE)
_LOOPBACK = re.compile(r"(https?://(?:localhost|127\.0\.0\.1|\[::1\]))(?::[0-9]{1,5})?([/?].*)?", re.IGNORECASE)
# What a browser runs, reads or unwraps by itself, and what reaches another machine in the clear.
_UNSAFE = frozenset(
    "about blob chrome content data file filesystem ftp http intent jar javascript mailto resource smb tel vbscript"
    " view-source ws wss".split()
)


def is_allowed(uri: str) -> bool:
    """https, http on loopback, or an application's own scheme; with no fragment and no user."""
    found = _URI.fullmatch(uri) if len(uri) <= MAX_LENGTH else None
    if found is None:
        return False
    if _LOOPBACK.fullmatch(uri) or _WEB.fullmatch(uri):
        return True
    # Some browsers have a scheme that wraps a web address.
    return found[1].lower() not in _UNSAFE and not re.match("[^/]*https?:", uri, re.IGNORECASE)


def matches(registered: str, asked: str) -> bool:
    """Exactly, but that a program on loopback listens on whichever port is free."""
    ours, theirs = _LOOPBACK.fullmatch(registered), _LOOPBACK.fullmatch(asked)
    if ours and theirs:
        return ours.groups("/") == theirs.groups("/")
    return registered == asked


def is_local(uri: str) -> bool:
    """Whether it leads to a program on the person's own computer, and not to a site."""
    return bool(_LOOPBACK.fullmatch(uri)) or not _WEB.fullmatch(uri)


def destination(uri: str) -> str:
    """For a person to judge."""
    if found := _LOOPBACK.fullmatch(uri):
        return f"a program on this computer ({found[1].partition('//')[2]})"
    if found := _WEB.fullmatch(uri):
        return found[1].lower()
    return f"the application that opens {uri.partition(':')[0]}: links"
