"""Work that asks the model. Its job is an app's lock, and one whose process has died lets go by itself."""

from msgspec import Struct
from msgspec.structs import replace

from taikit.access import credentials
from taikit.access.credentials import Standing
from taikit.agent.provider import require_model
from taikit.apps import checking, levels, stored
from taikit.apps.document import Design
from taikit.apps.stored import Lineage, Setback, StoredApp
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Conflict, Forbidden, Invalid, RateLimited, TaikitError, Upstream
from taikit.jobs import queue, runner
from taikit.jobs.queue import Claim
from taikit.store.mentions import clipped

MAX_AT_ONCE = 3
MAX_INSTRUCTIONS = 50


class Build(Struct, kw_only=True):
    app: str
    standing: Standing
    start: Design | None
    lineage: Lineage | None
    """That of what it makes."""
    instructions: list[str]
    is_replay: bool = False
    """An instruction that fails is then passed over."""
    note: str


def require_agent(ctx: Context) -> None:
    require_model(ctx.settings)
    if not ctx.caller.may("threads:write"):
        raise Forbidden("making an app from words uses the agent's model, which needs threads:write")


def require_idle(app: StoredApp, version: int | None) -> None:
    if app.is_building:
        raise Conflict("it is being built or edited right now: try again when that is done")
    if version not in (None, app.version):
        raise Conflict(f"it was edited meanwhile, and is now at version {app.version}: look at it again")


def begin(ctx: Context, app: StoredApp, build: Build) -> Claim:
    """Inside a transaction."""
    theirs = (
        "SELECT count(*) FROM jobs WHERE kind = 'app-build' AND state = 'running' AND due_at > ? AND payload LIKE ?"
    )
    if ctx.db.value(theirs, now(), f'%"principal":"{ctx.principal}"%') >= MAX_AT_ONCE:
        raise RateLimited(f"{MAX_AT_ONCE} of your builds are under way: wait for one of them")
    claim = queue.take(ctx, "app-build", build)
    app.job_id, app.is_building, app.progress.setback = claim.id, True, None
    stored.save(ctx.db, app)
    return claim


def set_going(ctx: Context, app: StoredApp, claim: Claim) -> StoredApp:
    """A server answers at once. Any other process might not outlive the build, and so waits for it."""
    if ctx.events is None:
        runner.run(ctx, claim)
        return levels.find(ctx, app.id)
    runner.run_behind(ctx, claim)
    return app


def see_through(ctx: Context, app: StoredApp, claim: Claim) -> StoredApp:
    runner.run(ctx, claim)
    after = levels.find(ctx, app.id)
    if after.version == app.version:
        raise Upstream(f"{after.setback.reason}; the app is as it was")
    return after


def carry_out(ctx: Context, build: Build) -> None:
    app, caller = stored.get(ctx.db, build.app), credentials.as_it_stands(ctx.db, ctx.settings, build.standing)
    if app is None:
        return
    unapplied: dict[str, str] = {}
    ctx = replace(ctx, caller=caller or build.standing.nominal)
    made = _made(ctx, build, app, unapplied) if caller else Setback("the key that asked has stopped working", True)
    with ctx.db.transaction():
        current = stored.get(ctx.db, app.id)
        if current is None or (current.job_id, current.version) != (app.job_id, app.version):
            return
        current.job_id = None
        if levels.level_of(ctx, current) not in ("editor", "owner") and isinstance(made, Design):
            made = Setback("whoever asked may no longer edit it", False)
        if isinstance(made, Setback):
            current.progress.setback = made
            stored.save(ctx.db, current)
        else:
            current.progress.unapplied = unapplied if build.is_replay else current.progress.unapplied
            stored.add_version(ctx.db, current, made, build.lineage, clipped(build.note, 500), ctx.principal)


def _made(ctx: Context, build: Build, app: StoredApp, unapplied: dict[str, str]) -> Design | Setback:
    from taikit.apps.drafting import ATTEMPTS, NoValidAnswer, drafted

    design = build.start
    try:
        for instruction in build.instructions:
            try:
                design = drafted(ctx, design, instruction, app.progress.props)
            except NoValidAnswer as fault:
                unapplied[instruction] = f"the model gave no valid app in {ATTEMPTS} tries: {fault}"
                if not build.is_replay:
                    return Setback(unapplied[instruction], False)
        assert design
        if design is build.start:
            checking.check(ctx, design)
    except TaikitError as error:
        return Setback(error.message, not isinstance(error, Invalid))
    return design


def build_of(ctx: Context, app: StoredApp, start: Design | None, lineage: Lineage | None, words: list[str]) -> Build:
    if lineage:
        lineage = replace(lineage, instructions=[*lineage.instructions, *words])
        if len(lineage.instructions) > MAX_INSTRUCTIONS:
            raise Conflict(f"a remix keeps at most {MAX_INSTRUCTIONS} instructions: restore an earlier version")
    standing, note = Standing.of(ctx.caller), "; ".join(words)
    return Build(app=app.id, standing=standing, start=start, lineage=lineage, instructions=words, note=note)
