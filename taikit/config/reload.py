"""A reload, across every server on the database.

With the gate shut, each server checks its own home's settings and reports. Only if all are sound is a new generation
published, which each then swaps in. A server that does not answer in time swaps when it next looks.
"""

import time
from collections.abc import Callable, Iterable
from typing import Any

from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.live import Live
from taikit.store import gate, servers
from taikit.store.database import Database
from taikit.store.gate import Shared, State
from taikit.store.servers import Server
from taikit.store.store import if_it_can

PATIENCE = 2.0
POLL = 0.01


def reload(ctx: Context, *, afresh: bool) -> tuple[int, list[Server]]:
    """Gives the new generation, and the servers as they then stand."""
    _refuse(ctx.live.candidate().problems)
    proposal = gate.shut(ctx.db)
    try:
        own = ctx.live.candidate(proposal)
        _refuse(own.problems)
        running = _wait(ctx, proposal, servers.workers(ctx.db), lambda server: server.checked == proposal)
        answered = [server for server in running if server.checked == proposal]
        _refuse(f"the server {each.url} on {each.machine}: {each.problem}" for each in answered if each.problem)
        # A server speaks for its home, since it has the variables that count.
        offers = {ctx.live.home: ctx.live.offer(own)} | {server.home: server.offer for server in answered}
        offers[ctx.live.home] = offers.pop(ctx.live.home)
        ctx.target = f"generation {proposal}"
        with trail.change(ctx):
            gate.publish(ctx.db, proposal, _merged({} if afresh else gate.state(ctx.db).shared, offers))
        ctx.live.follow(gate.state(ctx.db))
        return proposal, servers.as_servers(_wait(ctx, proposal, answered, lambda at: at.generation == proposal))
    finally:
        with if_it_can():
            gate.release(ctx.db, proposal)


def join(live: Live, db: Database) -> None:
    """A starting server hands its settings on as a reload would, so that no other home prunes by a default."""
    with db.transaction():
        gate.share(db, _merged(gate.state(db).shared, {live.home: live.offer()}))


def take_part(live: Live, state: State, server: Server) -> bool:
    """A server's side of it. Gives whether its report has changed."""
    before = server.checked, server.generation
    if state.is_shut and state.proposal != server.checked:
        candidate = live.candidate(state.proposal)
        server.checked, server.problem = state.proposal, next(iter(candidate.problems), None)
        server.needs_restart, server.offer = live.needs_restart(candidate), live.offer(candidate)
    live.follow(state)
    server.generation = live.generation
    return before != (server.checked, server.generation)


def _wait(ctx: Context, proposal: int, awaited: list[Server], done: Callable[[Server], bool]) -> list[Server]:
    ids, renewed = {server.id for server in awaited}, time.monotonic()
    deadline = renewed + PATIENCE
    while True:
        running = servers.workers(ctx.db)
        if time.monotonic() > deadline or all(done(server) for server in running if server.id in ids):
            return running
        if time.monotonic() - renewed > gate.LEASE / 6:
            gate.hold(ctx.db, proposal)
            renewed = time.monotonic()
        time.sleep(POLL)


def _merged(earlier: Shared, offers: dict[str, dict[str, Any]]) -> Shared:
    """What a home no longer offers is withdrawn. Where two offer one setting, the later wins."""
    kept = {name: (home, value) for name, (home, value) in earlier.items() if home not in offers}
    return kept | {name: (home, value) for home, offer in offers.items() for name, value in offer.items()}


def _refuse(problems: Iterable[str]) -> None:
    for problem in problems:
        raise Invalid(f"nothing was reloaded, and the old settings stay in force: {problem}")
