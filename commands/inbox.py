"""`taikit inbox`, which at a terminal goes through what waits, and takes the answers."""

import sys
from typing import Any

import click

from taikit.commands import output
from taikit.commands.approvals import ask_to_decide
from taikit.commands.generated import Typed, command_for
from taikit.commands.interactions import as_answer
from taikit.commands.invocation import Invocation
from taikit.commands.render.inbox import question_lines
from taikit.commands.render.tools import request_lines
from taikit.core.errors import Invalid, TaikitError
from taikit.table import table


def _run(invocation: Invocation, data: dict[str, Any], only_list: bool) -> int:
    if only_list or invocation.wants_json or not (sys.stdin.isatty() and sys.stdout.isatty()):
        return invocation.run("inbox", data)
    waiting = invocation.send("inbox", data, whole=True)["data"]
    # The requests of one set are decided together, at the place of the first.
    sets: dict[str, list[dict[str, Any]]] = {}
    for each in waiting:
        sets.setdefault((each["approval"] and each["approval"]["grantSetId"]) or each["id"], []).append(each)
    for together in sets.values():
        if question := together[0]["question"]:
            output.write(question_lines(question))
            _answer(invocation, question)
        else:
            output.write(line for each in together for line in request_lines(each["approval"]))
            ask_to_decide(invocation, *(each["id"] for each in together))
    output.write(["That is all." if waiting else "Nothing waits for you."])
    return 0


def _answer(invocation: Invocation, question: dict[str, Any]) -> None:
    while True:
        try:
            if (given := _prompted(question)) is not None:
                invocation.send("interactions.answer", {"id": question["id"], "answer": given})
            return
        except TaikitError as error:
            output.failure(error, as_json=False)
            if not isinstance(error, Invalid):
                return


def _prompted(question: dict[str, Any]) -> Any:
    """None leaves it for later."""
    kind, options = question["format"], question["options"]
    fields = (question["schema"] or {}).get("properties")
    if fields:
        typed = {name: _line(f"  {name}") for name in fields}
        is_text = {name: isinstance(schema, dict) and schema.get("type") == "string" for name, schema in fields.items()}
        return {
            name: as_answer(text, "text" if is_text[name] else "form") for name, text in typed.items() if text
        } or None
    text = _line({"confirm": "Yes or no", "select": "Its number or name"}.get(kind, "Your answer") + " (Enter skips)")
    if kind == "select" and text not in options and text.isdecimal() and 1 <= int(text) <= len(options):
        return options[int(text) - 1]
    return as_answer(text, kind) if text else None


def _line(label: str) -> Typed:
    return Typed(click.prompt(output.harmless(output.one_line(label)), default="", show_default=False).strip())


command = command_for(
    table().entry("inbox"),
    _run,
    [click.Option(["--list", "only_list"], is_flag=True, help="Only list them, at a terminal too.")],
    "At a terminal it shows each in turn, and takes your answer.",
)
