"""A number that changes whenever a file does, so that only changed files are read again."""

import os
import time

SECOND = 1_000_000_000
# A file system's clock moves in ticks, and a second write within one tick leaves the times as they were.
FINE_TICK = SECOND // 50
COARSE_TICK = 2 * SECOND

UNKNOWN = 0
FORGOTTEN = -1
STALE = -2


def settle() -> None:
    """Wait until a file that was saved just now can have a lasting stamp."""
    time.sleep(FINE_TICK / SECOND)


def stamp(status: os.stat_result, salt: int, now: int) -> int:
    """`salt` stands for whatever else decides how the file is stored, such as the ignore files above it.

    `now` may be as old as the survey. The change time is in it
    because no tool can set that back. The result fits a JSON number.
    """
    changed = status.st_ctime_ns
    if now - changed < COARSE_TICK and abs(time.time_ns() - changed) < (FINE_TICK if changed % SECOND else COARSE_TICK):
        # Too fresh to trust: this stamp will never be seen again.
        salt = time.time_ns()
    return hash((status.st_size, status.st_mtime_ns, changed, status.st_ino, salt)) >> 12
