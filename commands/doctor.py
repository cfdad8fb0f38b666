"""`taikit doctor`, which has to answer even when the settings, the database or the server are broken."""

from typing import Any

import click

import taikit
from taikit.commands.generated import command_for
from taikit.commands.invocation import Invocation
from taikit.core.errors import Forbidden, TaikitError, Unauthorized, Unavailable
from taikit.table import table


def _run(invocation: Invocation, data: dict[str, Any], fix: bool) -> int:
    # The check of the settings will say what is wrong with them.
    invocation.allow_wrong_settings()
    remote = invocation.settings.url is not None
    return invocation.show("doctor", _of_server(invocation, fix) if remote else _of_home(invocation, fix))


def _of_home(invocation: Invocation, fix: bool) -> Any:
    try:
        return invocation.send("doctor.fix" if fix else "doctor", {})
    except Unavailable:
        # Nothing is repaired beside a database that cannot be opened, and the plain check says why.
        return invocation.send("doctor", {})


def _of_server(invocation: Invocation, fix: bool) -> Any:
    import msgspec

    from taikit.doctor.finding import Diagnosis, ok, problem

    url, inside = invocation.settings.url, Diagnosis.of([])
    try:
        version = invocation.session.send("health", {})["data"]["version"]
        results = [ok("server", f"{url} answers, with version {version}")]
    except TaikitError as error:
        results = [problem("fail", "server-unreachable", error.message, "start `taikit serve`, or correct --url")]
    else:
        if version != taikit.__version__:
            message = f"the server has version {version}, and this command {taikit.__version__}"
            results.append(problem("warn", "server-version", message, "upgrade the older one"))
        try:
            inside = msgspec.convert(invocation.send("doctor.fix" if fix else "doctor", {})["data"], Diagnosis)
        except (Unauthorized, Forbidden) as error:
            fix_text = "run it on the server's machine" if fix else "put an admin's key in TAIKIT_API_KEY"
            results.append(problem("fail", "server-refused", error.message, fix_text))
    findings = [*(result.finding for result in results), *inside.findings]
    return {"data": msgspec.to_builtins(Diagnosis.of(findings, inside.repaired))}


command = command_for(
    table().entry("doctor"),
    _run,
    [click.Option(["--fix"], is_flag=True, help="Make the repairs that lose nothing.")],
    "With --url it checks that server. Exit status: 1 if any finding is a failure.",
)
