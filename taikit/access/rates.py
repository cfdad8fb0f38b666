"""Rate limits, counted in the database so that every server agrees. A window opens with its first call."""

import math

from taikit.core.caller import Caller
from taikit.core.clock import SLACK, now, seconds
from taikit.core.errors import RateLimited
from taikit.store.database import Database


def parse(rate: str) -> tuple[int, int]:
    """The calls and the seconds of a rate such as 60/m."""
    calls, _, unit = rate.partition("/")
    return int(calls), seconds(f"1{unit}")


def is_within(rate: str | None, limit: str) -> bool:
    if rate is None:
        return False
    (calls, period), (most, longest) = parse(rate), parse(limit)
    return calls <= most and calls * longest <= most * period


def charge(db: Database, caller: Caller) -> None:
    if caller.rate_limit:
        spend(db, f"key {caller.key}", caller.rate_limit, "the key has used up its rate limit")


def refund(db: Database, caller: Caller) -> None:
    if caller.rate_limit:
        with db.transaction(durable=False):
            db.run(
                "UPDATE rates SET spent = spent - 1 WHERE name = ? AND spent > 0",
                f"key {caller.key} {caller.rate_limit}",
            )


def wait_for(db: Database, name: str, rate: str) -> int:
    """The seconds until a call would be let through: 0 if now."""
    sql = "SELECT ends_at FROM rates WHERE name = ? AND ends_at BETWEEN ? AND ? AND spent >= ?"
    ends_at = db.value(sql, f"{name} {rate}", *_open_window(rate), parse(rate)[0])
    return max(1, math.ceil(ends_at - now())) if ends_at else 0


def spend(db: Database, name: str, rate: str, refusal: str) -> None:
    """Count a call, or refuse it. A refusal writes nothing."""
    if not (wait := wait_for(db, name, rate)):
        with db.transaction(durable=False):
            if not (wait := wait_for(db, name, rate)):
                sql = "DELETE FROM rates WHERE name = ? AND ends_at NOT BETWEEN ? AND ?"
                db.run(sql, f"{name} {rate}", *_open_window(rate))
                sql = "INSERT INTO rates VALUES (?, 1, ?) ON CONFLICT (name) DO UPDATE SET spent = rates.spent + 1"
                db.run(sql, f"{name} {rate}", now() + parse(rate)[1])
                return
    error = RateLimited(f"{refusal} ({rate}): try again in {wait} s")
    error.headers = {"Retry-After": str(wait)}
    raise error


def _open_window(rate: str) -> tuple[float, float]:
    """When one can end. A later one was opened before the clock was set back."""
    return now(), now() + parse(rate)[1] + SLACK
