"""Bringing the index up to date with the roots on this machine."""

import functools
from collections import deque
from collections.abc import Callable

from taikit.context import Context
from taikit.core.clock import now, seconds
from taikit.docs import register, roots, watch_socket
from taikit.docs.roots import Root
from taikit.docs.walk import Absence, Survey, survey
from taikit.store.store import if_it_can

VOUCH_EVERY = 10


def refresh(ctx: Context, wanted: Callable[[Root], bool] = lambda root: True) -> list[tuple[Root, Absence | None]]:
    """Make the wanted roots current, before a question is answered. Gives each, and why it cannot be seen."""
    if ctx.db.row("SELECT 1 FROM word_backlog LIMIT 1"):
        from taikit.docs.index import catch_up

        catch_up(ctx.db, ctx.progress)
    stored = roots.stored(ctx.db)
    chosen, started = list(filter(wanted, stored)), now()
    current = watch_socket.current(ctx, [root.id for root in chosen if not root.is_copy])
    surroundings = functools.cache(lambda: roots.surroundings(ctx.settings.home, stored))
    seen: list[tuple[Root, Absence | None]] = []
    for root in chosen:
        if root.is_copy:
            seen.append((root, None))
            continue
        found = Survey()
        if root.id not in current:
            known = register.stamps(ctx.db, root)
            found = survey(root.path, known, surroundings())
            if found.changed or found.removed:
                from taikit.docs.storing import store

                deque(store(ctx.db, root, found, known, ctx.progress), maxlen=0)
        if ctx.store.is_shared and _is_news(root, found, started, seconds(ctx.settings.copy_max_age)):
            with if_it_can():
                roots.vouch(ctx.db, root, whole=not found.absence, as_of=started, durable=False)
        seen.append((root, found.absence))
    return seen


def _is_news(root: Root, found: Survey, at: float, max_age: float) -> bool:
    """Whether other machines should hear of a survey. Telling them of each would make every read a write."""
    if root.ingested_at is None:
        return not found.absence
    return bool(found.absence) or at - root.ingested_at > min(VOUCH_EVERY, max_age / 2)
