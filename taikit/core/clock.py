"""Time: epoch seconds in the database, UTC timestamps on the wire, durations as people type them."""

from datetime import UTC, datetime
from time import monotonic
from time import time as now

__all__ = [
    "DURATION",
    "LEAP",
    "SLACK",
    "describe",
    "leapt_within",
    "moment",
    "now",
    "optional_moment",
    "seconds",
    "trusted_now",
]

# A stored time that is further ahead than it could be, by more than this, was written before the clock was set back.
SLACK = 60
LEAP = 5

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86_400, "w": 604_800, "y": 31_536_000}
DURATION = "[0-9]{1,7}[smhdwy]"


def seconds(duration: str) -> int:
    """The length of a duration that matches DURATION, such as `30d`. Past the calendar's end it would be no date."""
    return min(int(duration[:-1]) * _UNITS[duration[-1]], 5000 * _UNITS["y"])


def describe(span: float) -> str:
    """A length of time in its largest unit up to days, such as `3d`."""
    unit = next((unit for unit in "dhm" if span >= _UNITS[unit]), "s")
    return f"{int(span // _UNITS[unit])}{unit}"


def moment(epoch: float) -> datetime:
    """Whole seconds, because jq's `fromdate` reads nothing finer."""
    return datetime.fromtimestamp(int(epoch), UTC)


def optional_moment(epoch: float | None) -> datetime | None:
    return None if epoch is None else moment(epoch)


def trusted_now() -> float:
    """The time to delete by. A leap ahead is believed only after a day, since a wrong clock makes everything old."""
    return now() - leapt_within(_UNITS["d"])


def leapt_within(span: float) -> float:
    """How far the clock has been set ahead in the last `span` seconds of this process. A machine's sleep counts too."""
    global _lead, _leaps
    at = monotonic()
    lead = now() - at
    # A thread that was held up between the two readings has seen no leap.
    if monotonic() - at < 1:
        if abs(lead - _lead) > LEAP:
            _leaps = (*_leaps[-99:], (at, _lead))
        _lead = lead
    return max([0, *(_lead - before for when, before in _leaps if at - when < span)])


_lead = now() - monotonic()
_leaps: tuple[tuple[float, float], ...] = ()
"""When each was noticed, and the clock's lead before it."""
