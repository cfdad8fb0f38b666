"""Check a home, and repair it."""

from collections.abc import Iterator
from typing import Annotated

from taikit.context import Context
from taikit.core.errors import Conflict
from taikit.core.fields import About, NoInput, Record
from taikit.core.operation import operation
from taikit.core.settings import is_loopback
from taikit.doctor import contents, installation, plugins
from taikit.doctor.finding import Diagnosis, Result
from taikit.store import servers

CHECKS = (
    installation.check_settings,
    installation.check_modes,
    installation.check_space,
    contents.check_contents,
    installation.check_jq,
    installation.check_contract,
    installation.check_exposure,
    plugins.check_plugins,
)


class BaseUrlCheck(Record, kw_only=True):
    ok: bool


class Machines(Record, kw_only=True):
    schedule_caller_configured: Annotated[bool, About("Whether a server fires schedules, or tick_secret is set.")]


class BaseUrlNotSet(Conflict):
    code = "base-url-not-set-in-production"


@operation("doctor", "GET /api/doctor", needs="system:read", offline=True)
def doctor(ctx: Context, request: NoInput) -> Diagnosis:
    """Check the settings, the database, the index, keys and more. It changes nothing.

    Example: taikit doctor
    """
    return Diagnosis.of(result.finding for result in _results(ctx))


@operation("doctor.fix", "POST /api/doctor/fix", needs="system:write", local_only=True, batched=True)
def fix(ctx: Context, request: NoInput) -> Diagnosis:
    """Make the repairs that lose nothing, and check again.

    Example: taikit doctor --fix
    """
    repaired = []
    for result in list(_results(ctx)):
        if result.repair:
            try:
                result.repair()
            except PermissionError:
                # It belongs to another user. The finding stays, with its fix.
                continue
            repaired.append(result.finding.code)
    return Diagnosis.of((result.finding for result in _results(ctx)), repaired)


@operation("doctor.base-url", "GET /api/doctor/base-url", needs=None, http_only=True)
def check_base_url(ctx: Context, request: NoInput) -> BaseUrlCheck:
    """Check that links will work: a server that listens beyond loopback has to know its public address.

    Example: curl http://127.0.0.1:8000/api/doctor/base-url
    """
    if ctx.settings.base_url is None and not is_loopback(ctx.settings.host):
        raise BaseUrlNotSet("the server listens beyond loopback, and does not know its address: set TAIKIT_BASE_URL")
    return BaseUrlCheck(ok=True)


@operation("doctor.machines", "GET /api/doctor/machines", needs=None, development=True)
def check_machines(ctx: Context, request: NoInput) -> Machines:
    """Check that something runs the jobs that fall due.

    Example: curl http://127.0.0.1:8000/api/doctor/machines
    """
    is_served = ctx.settings.scheduler and servers.running(ctx.db)
    return Machines(schedule_caller_configured=bool(is_served or ctx.settings.tick_secret))


def _results(ctx: Context) -> Iterator[Result]:
    for check in CHECKS:
        yield from check(ctx)
