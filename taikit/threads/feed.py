"""Following a turn's events. Those of this process come at once, and one thread looks for those of the others."""

import contextlib
import threading
import time
import weakref
from collections.abc import Iterator
from queue import Empty, SimpleQueue
from typing import Literal

from taikit.context import Context
from taikit.jobs.runner import Draining
from taikit.store.database import among
from taikit.store.store import if_it_can
from taikit.threads import log

LOOK_EVERY = 0.1
# A client that has left shows only when something is written to it.
QUIET_SECONDS = 1.0

News = tuple[int, bytes] | Literal["look", "over"]


class Follower:
    def __init__(self, ctx: Context, turn_id: str) -> None:
        self._ctx = ctx
        self.turn_id = turn_id
        self.news: SimpleQueue[News] = SimpleQueue()
        self.sent = 0

    def __iter__(self) -> Iterator[list[bytes]]:
        """All that there is, whenever there is more; and nothing, after a quiet while."""
        ahead: dict[int, bytes] = {}
        while True:
            try:
                news = self.news.get(timeout=QUIET_SECONDS)
            except Empty:
                yield []
                continue
            if isinstance(news, tuple):
                ahead[news[0]] = news[1]
            else:
                with if_it_can():
                    ahead |= log.after(self._ctx.db, self.turn_id, self.sent)
            if news != "over" and not self.news.empty():
                continue
            events = []
            while event := ahead.pop(self.sent + 1, None):
                events.append(event)
                self.sent += 1
            if events:
                yield events
            if news == "over" or log.DONE in events[-1:]:
                return


class Feed:
    def __init__(self) -> None:
        self._followers: dict[str, weakref.WeakSet[Follower]] = {}
        self._lock = threading.Lock()
        self._is_looking = False

    def follow(self, ctx: Context, turn_id: str) -> Follower:
        """For as long as the follower is kept."""
        follower = Follower(ctx, turn_id)
        with self._lock:
            self._followers.setdefault(turn_id, weakref.WeakSet()).add(follower)
            if not self._is_looking:
                self._is_looking = True
                ctx.spare.run(lambda: self._look(ctx))
        return follower

    def publish(self, turn_id: str, number: int, event: bytes) -> None:
        with self._lock:
            for follower in self._followers.get(turn_id, ()):
                follower.news.put((number, event))

    def close(self) -> None:
        pass

    def _look(self, ctx: Context) -> None:
        draining = ctx.resources.get(Draining)
        while True:
            time.sleep(LOOK_EVERY)
            with self._lock:
                self._followers = {turn: each for turn, each in self._followers.items() if each}
                if not self._followers or ctx.spare.is_closing:
                    self._is_looking = False
                    return
                followed = list(self._followers)
            with contextlib.suppress(Exception):
                rows = ctx.db.rows("SELECT id, state, events FROM turns WHERE id IN ?", among(followed))
                self._tell(dict.fromkeys(followed, ("ended", 0)) | {at[0]: at[1:] for at in rows}, draining.is_set())

    def _tell(self, states: dict[str, tuple[str, int]], is_draining: bool) -> None:
        """A server that is stopping does not wait for a person: the client resumes on another."""
        with self._lock:
            for turn_id, (state, events) in states.items():
                for follower in self._followers[turn_id]:
                    if state == "ended" or (state == "waiting" and is_draining):
                        follower.news.put("over")
                    elif events > follower.sent:
                        follower.news.put("look")
