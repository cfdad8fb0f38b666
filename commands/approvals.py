"""`taikit approvals`, with `approve`, `deny` and `watch` beside its operations."""

import functools
import sys
import time

import click

from taikit.commands import output
from taikit.commands.generated import group_for, own_command
from taikit.commands.invocation import Invocation
from taikit.commands.polling import Poll
from taikit.core.errors import TaikitError
from taikit.core.page import MAX_LIMIT

WAIT_SECONDS = 120


def _decide(
    approve: bool, invocation: Invocation, ids: tuple[str, ...], remember: str | None, duration: str | None
) -> int:
    if duration and not remember:
        raise click.UsageError("--for goes with --remember.")
    remembered = remember and {"reach": remember} | ({"duration": duration} if duration else {})
    reply = invocation.send("approvals.decide", {"ids": ids, "decision": {"approve": approve, "remember": remembered}})
    if invocation.wants_json:
        return invocation.show("approvals.decide", reply)
    if not approve:
        output.write(f"{each}: declined" for each in reply["data"]["ids"])
        return 0
    output.notices(f"It is remembered as {grant}." for grant in reply["data"]["grants"])
    return max(_outcome_of(invocation, each) for each in reply["data"]["ids"])


def _outcome_of(invocation: Invocation, approval_id: str) -> int:
    deadline = time.monotonic() + WAIT_SECONDS
    while (reply := invocation.send("approvals.show", {"id": approval_id}))["data"]["state"] == "pending":
        if time.monotonic() > deadline:
            break
        time.sleep(0.1)
    return invocation.show("approvals.show", reply)


def _watch(invocation: Invocation) -> int:
    from taikit.commands.render.tools import request_lines

    poll, seen = Poll(invocation), set[str]()
    asks = sys.stdin.isatty() and sys.stdout.isatty() and not invocation.wants_json
    waiting = invocation.send("approvals.list", {"limit": MAX_LIMIT, "skipImpact": True})["data"]
    while True:
        for new in (each["id"] for each in waiting if each["id"] not in seen):
            if not (request := (poll.send("approvals.show", {"id": new}) or {}).get("request")):
                continue
            if invocation.wants_json:
                invocation.print_json({"data": request})
            else:
                output.write(request_lines(request))
            if asks:
                ask_to_decide(invocation, new)
        seen = {each["id"] for each in waiting}
        if poll.reader_has_left():
            return 0
        waiting = poll.send("approvals.list", {"limit": MAX_LIMIT, "skipImpact": True}) or []


def decision_asked() -> bool | None:
    """None leaves it for later."""
    choices = click.Choice(["yes", "no", "skip", "y", "n"], case_sensitive=False)
    answer = click.prompt("Approve (yes, no, skip)", type=choices, default="skip", show_choices=False, err=True)
    return None if answer == "skip" else bool(answer.startswith("y"))


def ask_to_decide(invocation: Invocation, *ids: str) -> None:
    try:
        if (approve := decision_asked()) is not None:
            invocation.send("approvals.decide", {"ids": ids, "decision": {"approve": approve}})
    except TaikitError as error:
        output.failure(error, as_json=False)


def _deciding(name: str, summary: str, remembering: str, sample: str) -> click.Command:
    parameters: list[click.Parameter] = [
        click.Argument(["ids"], nargs=-1, required=True, metavar="ID..."),
        click.Option(["--remember"], type=click.Choice(["tool", "exact"]), help=remembering),
        click.Option(
            ["--for", "duration"], metavar="DURATION", help="How long that holds, or `standing`. [default: 30d]"
        ),
    ]
    callback = functools.partial(_decide, name == "approve")
    return own_command(name, callback, parameters, summary, sample)


command = group_for("approvals", {})
for _each in (
    _deciding(
        "approve",
        "Approve calls, all or none, and show how each ends.",
        "Also grant this key the tool, or this exact call.",
        "taikit approvals approve ID --remember tool --for 7d",
    ),
    _deciding(
        "deny",
        "Deny calls, all or none. Each is blocked until `approvals revoke`.",
        "Deny the whole tool, or this exact call, for a time.",
        "taikit approvals deny ID",
    ),
    own_command(
        "watch",
        _watch,
        [],
        "Print each call that waits, as it comes. A terminal is asked to decide it.",
        "taikit approvals watch",
    ),
):
    command.add_command(_each)
