"""OAuth scopes. They come down to a role and lanes, which narrow whoever gave their consent."""

import re
from collections.abc import Iterable

from msgspec import Struct

from taikit.core.fields import LANE
from taikit.core.power import GLOBAL

READ, WRITE = "read", "write"
SUPPORTED = [READ, WRITE]


class Scope(Struct, frozen=True):
    writes: bool
    lanes: tuple[str, ...] = ()

    @classmethod
    def parse(cls, names: Iterable[str], *, writes_by_default: bool) -> "Scope":
        """Clients send names of their own, such as `openid`, which are passed over."""
        given = set(names)
        lanes = sorted(name[5:] for name in given if re.fullmatch(f"lane:{LANE}", name) and name[5:] != GLOBAL)
        return cls(WRITE in given or (writes_by_default and READ not in given), tuple(lanes[:64]))

    @property
    def role(self) -> str:
        return "editor" if self.writes else "viewer"

    def __str__(self) -> str:
        return " ".join([READ, *([WRITE] if self.writes else []), *(f"lane:{lane}" for lane in self.lanes)])
