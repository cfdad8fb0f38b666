"""The times at which a schedule fires."""

import itertools
from collections.abc import Iterator
from datetime import UTC, datetime, tzinfo
from zoneinfo import ZoneInfo

from msgspec import Struct

from taikit.automations.definition import Definition
from taikit.core.clock import seconds
from taikit.core.errors import Invalid

MAX_COUNTED = 10_000
HORIZON = datetime(9000, 1, 1, tzinfo=UTC).timestamp()

_MACROS = {
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
    "@monthly": "0 0 1 * *",
    "@weekly": "0 0 * * 0",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@hourly": "0 * * * *",
}


class Due(Struct):
    """The slots that have come since a schedule was last looked at."""

    latest: float
    earlier: int
    last_earlier: float
    following: float | None


def first_after(definition: Definition, after: float) -> float | None:
    return next(slots_after(definition, after), None)


def slots_after(definition: Definition, after: float) -> Iterator[float]:
    """An interval is counted from `after`, which is therefore a slot, or the time of arming."""
    when = definition.when
    slots: Iterator[float] = iter(())
    if when.every:
        slots = itertools.count(after + seconds(when.every), seconds(when.every))
    elif when.at:
        slots = iter([_time(when.at, zone(definition.timezone))])
    elif when.cron:
        slots = _cron(when.cron, datetime.fromtimestamp(after, zone(definition.timezone)))
    # In the hour that a change of clocks repeats, cron names that hour's first reading, which is past.
    return itertools.takewhile(lambda slot: slot < HORIZON, (slot for slot in slots if slot > after))


def due(definition: Definition, first: float, until: float) -> Due:
    """`first` is a slot, and not after `until`."""
    if definition.when.every:
        interval = seconds(definition.when.every)
        earlier = int((until - first) // interval)
        latest = first + earlier * interval
        return Due(latest, earlier, latest - interval, first_after(definition, latest))
    found = Due(first, 0, first, None)
    for slot in slots_after(definition, first):
        if slot > until:
            found.following = slot
            break
        found.last_earlier, found.latest, found.earlier = found.latest, slot, found.earlier + 1
        if found.earlier == MAX_COUNTED:
            # The rest are not counted, so that years of a minutely schedule cost no more than a week.
            end = datetime.fromtimestamp(int(until) + 1, zone(definition.timezone))
            latest, last_earlier = itertools.islice(_cron(str(definition.when.cron), end, reverse=True), 2)
            return Due(latest, MAX_COUNTED, last_earlier, first_after(definition, until))
    return found


def zone(name: str | None) -> tzinfo:
    try:
        return ZoneInfo(name) if name else UTC
    except (KeyError, ValueError, OSError):
        raise Invalid.field("timezone", "must be the name of a time zone, such as Europe/Berlin") from None


def _time(text: str, default: tzinfo) -> float:
    try:
        given = datetime.fromisoformat(text)
        return given.replace(tzinfo=given.tzinfo or default).timestamp()
    except (ValueError, OverflowError):
        raise Invalid.field("when.at", "must be a time that exists, such as 2030-01-31T09:00", "format") from None


def _cron(expression: str, start: datetime, *, reverse: bool = False) -> Iterator[float]:
    from cronsim import CronSim, CronSimError

    fields = _MACROS.get(expression.strip().lower(), expression).split()
    if len(fields) != 5:
        raise Invalid.field("when.cron", f"must have five fields, or be one of {', '.join(_MACROS)}", "format")
    try:
        return (slot.timestamp() for slot in CronSim(" ".join(fields), start, reverse))
    except (CronSimError, ValueError) as error:
        raise Invalid.field("when.cron", f"is not valid, or never fires: {str(error).lower()[:40]}", "format") from None
