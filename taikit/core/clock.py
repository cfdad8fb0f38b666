"""Time: epoch seconds in the database, UTC timestamps on the wire, durations as people type them."""

from datetime import UTC, datetime
from time import time as now

__all__ = ["DURATION", "describe", "moment", "now", "optional_moment", "seconds"]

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
