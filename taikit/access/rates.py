"""Rate limits, counted in the database so that every server agrees. A window opens with its first call."""

import math

from taikit.core.caller import Caller
from taikit.core.clock import now, seconds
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


def spend(db: Database, name: str, rate: str, refusal: str) -> None:
    """Count a call, or refuse it. A refusal writes nothing."""
    calls, period = parse(rate)
    name = f"{name} {rate}"

    def window() -> tuple[int, float]:
        row = db.row("SELECT spent, ends_at FROM rates WHERE name = ? AND ends_at > ?", name, now())
        spent, ends_at = row or (0, now() + period)
        if spent >= calls:
            wait = max(1, math.ceil(ends_at - now()))
            error = RateLimited(f"{refusal} ({rate}): try again in {wait} s")
            error.headers = {"Retry-After": str(wait)}
            raise error
        return spent + 1, ends_at

    window()
    with db.transaction(durable=False):
        db.run(
            "INSERT INTO rates VALUES (?, ?, ?)"
            " ON CONFLICT (name) DO UPDATE SET spent = excluded.spent, ends_at = excluded.ends_at",
            *(name, *window()),
        )
