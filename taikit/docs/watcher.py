"""Keeping the index of the watched roots current. It vouches for a root only when nothing is in doubt."""

import os
import time
from collections.abc import Callable, Collection, Mapping

from taikit.context import Context
from taikit.core.clock import seconds
from taikit.core.errors import Conflict
from taikit.docs import roots, storing
from taikit.docs.lookout import Lookout, Unwatchable
from taikit.docs.mounts import Mounts
from taikit.docs.roots import Root
from taikit.docs.walk import Survey

# Each takes one of the user's inotify instances, of which there are 128 by default.
MAX_ROOTS = 32
# More is left to whoever asks, who can show progress and holds nobody else up.
MAX_CHANGES = 500


class Watcher:
    """For one thread."""

    def __init__(self, announce: Callable[[str], None]) -> None:
        self._announce = announce
        self._mounts = Mounts()
        self._lookouts: dict[int, Lookout] = {}
        self._swept: dict[int, float] = {}
        self._unwatchable: set[int] = set()

    def catch_up(self, ctx: Context, root_ids: Collection[int]) -> list[int]:
        """Store what has changed under these roots. Gives those for which that is certain to be all."""
        stored = self._roots(ctx)
        return [root.id for root in stored if root.id in root_ids and self._is_caught_up(ctx, root, stored)]

    def tend(self, ctx: Context) -> None:
        """Sweep a root that is new or due, so that no question has to wait for it."""
        stored = self._roots(ctx)
        # One that is not yet whole is being ingested.
        if root := next((root for root in stored if root.ingested_at and self._is_due(ctx, root)), None):
            self._sweep(ctx, root, stored)

    def close(self) -> None:
        for root_id in list(self._lookouts):
            self._drop(root_id)
        self._mounts.close()

    def _roots(self, ctx: Context) -> list[Root]:
        stored = [root for root in roots.stored(ctx.db) if not root.is_copy]
        if self._mounts.have_changed():
            # They are swept when next asked about, since a host of containers mounts things all day.
            for root_id in list(self._lookouts):
                self._drop(root_id)
        for root_id in self._swept.keys() - {root.id for root in stored}:
            self._drop(root_id)
            del self._swept[root_id]
        return stored

    def _is_due(self, ctx: Context, root: Root) -> bool:
        return root.id not in self._swept or time.monotonic() - self._swept[root.id] > seconds(ctx.settings.sweep_every)

    def _is_caught_up(self, ctx: Context, root: Root, stored: list[Root]) -> bool:
        if self._is_due(ctx, root):
            return self._sweep(ctx, root, stored)
        if root.id in self._unwatchable:
            return False
        lookout = self._lookouts.get(root.id)
        # Another revision means that someone else has written its docs, who may have seen other things.
        if lookout and (lookout.root.path, lookout.root.revision) == (root.path, root.revision):
            try:
                if changes := lookout.changes(ctx.db, roots.surroundings(ctx.settings.home, stored)):
                    return self._store(ctx, lookout.root, *changes)
            except (Unwatchable, OSError):
                pass
        return self._sweep(ctx, root, stored)

    def _sweep(self, ctx: Context, root: Root, stored: list[Root]) -> bool:
        self._drop(root.id)
        self._swept[root.id] = time.monotonic()
        if not os.path.isdir(root.path):
            return False
        surroundings = roots.surroundings(ctx.settings.home, stored)
        try:
            lookout = self._lookouts[root.id] = Lookout(root, surroundings, self._mounts, self._room(ctx))
            changes = lookout.sweep(ctx.db, surroundings)
        except Unwatchable as why:
            self._drop(root.id)
            if root.id not in self._unwatchable:
                self._unwatchable.add(root.id)
                self._announce(f"the root {root.source} is swept for each question, as {why}")
            return False
        self._unwatchable.discard(root.id)
        return self._store(ctx, root, *changes)

    def _room(self, ctx: Context) -> int:
        """How many watches one more root may take. Half of the user's are left for editors and the like."""
        if len(self._lookouts) >= MAX_ROOTS:
            raise Unwatchable(f"{MAX_ROOTS} others are watched")
        try:
            with open("/proc/sys/fs/inotify/max_user_watches", "rb") as limit:
                allowed = min(ctx.settings.max_watches, int(limit.read()) // 2)
        except OSError:
            raise Unwatchable("the kernel does not say how many watches it allows") from None
        return allowed - sum(lookout.watches for lookout in self._lookouts.values())

    def _store(self, ctx: Context, root: Root, found: Survey, known: Mapping[str, int]) -> bool:
        try:
            is_whole = not found.absence and len(found.changed) + len(found.removed) <= MAX_CHANGES
            for file, _ in storing.store(ctx.db, root, found, known, ctx.progress) if is_whole else ():
                # No event tells when a fault other than a file's permissions has passed.
                is_whole &= file.state != "unreadable" or not os.access(root.folder + file.path, os.R_OK)
        except Conflict:
            is_whole = False
        if not is_whole:
            self._drop(root.id)
        return is_whole

    def _drop(self, root_id: int) -> None:
        if lookout := self._lookouts.pop(root_id, None):
            lookout.close()
