"""Check a home, and repair it."""

from collections.abc import Iterator

from taikit.context import Context
from taikit.core.fields import NoInput
from taikit.core.operation import operation
from taikit.doctor import contents, installation
from taikit.doctor.finding import Diagnosis, Result

CHECKS = (
    installation.check_settings,
    installation.check_modes,
    contents.check_contents,
    installation.check_jq,
    installation.check_contract,
    installation.check_exposure,
)


@operation("doctor", "GET /api/doctor", needs="system:read")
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


def _results(ctx: Context) -> Iterator[Result]:
    for check in CHECKS:
        yield from check(ctx)
