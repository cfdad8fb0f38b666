"""From words to a design. What is wrong with the model's answer is fed back to it, and so is a trial of it."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from taikit.agent.briefing import for_model
from taikit.agent.fitting import BYTES_PER_TOKEN
from taikit.agent.provider import Prompt, Said, Words, provider_of
from taikit.apps import checking, opening
from taikit.apps.document import Design
from taikit.apps.surface import Drawn
from taikit.catalog.operations.tools import SearchTools, ranked
from taikit.context import Context
from taikit.core.errors import Invalid
from taikit.guard.call import may_call
from taikit.store.database import as_text
from taikit.tools import stored as tools

ATTEMPTS = 4
MAX_TOOLS = 30

_KIT = """\
You write a small live page, called an app, as one JSON object. Answer with the whole object and nothing else.
{"name": "a short title", "description"?: "…", "queries": {"NAME": {"tool": "a read tool", "args"?: {…}}}, "view": NODE}
Wherever B is allowed, write {"jq": "expression"}. V is a string, a number or B. Any value inside args may be B.
Each query's output is the jq variable $NAME, and $props holds the page's props. A query's args can read only $props.
In a table's columns and buttons, and in a chart's x and y, `.` is one row. Elsewhere it is null.
NODE is one of these, and each may also have "if": B.
{"type": "stack", "children": [NODE], "direction"?: "column" | "row"}
{"type": "card", "title"?: V, "children": [NODE]}
{"type": "tabs", "tabs": [{"label": "…", "children": [NODE]}]}
{"type": "text", "text": V, "style"?: "body" | "heading" | "muted" | "code"}
{"type": "markdown", "text": V}
{"type": "stat", "label": V, "value": V, "note"?: V}
{"type": "badge", "text": V, "tone"?: "neutral" | "info" | "good" | "warning" | "bad" | B}
{"type": "table", "rows": B, "columns": [{"label": "…", "value": B, "tone"?: B}], "buttons"?: [a button], "empty"?: "…"}
{"type": "bar" | "line", "title"?: V, "rows": B, "x": B, "y": B}
{"type": "button", "label": V, "tool": "…", "args"?: {…}}
{"type": "form", "label": V, "tool": "…", "args"?: {…}, "fields": [{"name": "an argument, or body.size for one inside \
another", "label"?: "…", "kind"?: "text" | "multiline" | "number" | "checkbox" | "select", "options"?: ["…"] | B, \
"value"?: V, "required"?: true}]}
Use only the tools below, and never make data up. When you change an app, keep all that you are not asked to change."""


class NoValidAnswer(Exception):
    """Its text is the last fault."""


def drafted(ctx: Context, before: Design | None, instruction: str, props: dict[str, Any]) -> Design:
    """Raises NoValidAnswer, or Upstream if the model cannot be asked."""
    ctx = replace(ctx, caller=for_model(ctx.caller, ctx.settings))
    asked = f"Change this app.\n{as_text(before)}\n\n{instruction}" if before else instruction
    asked += f"\n\n$props has the shape {as_text(_shape(props))}" if props else ""
    system, said = [_KIT, _tools(ctx, before, instruction)], [Said("user", asked)]
    valid, fault = None, ""
    for _ in range(ATTEMPTS):
        heard = provider_of(ctx).answer(Prompt(system, [], said, min(8192, ctx.settings.model_context // 4)))
        answer = "".join(each.text for each in heard if isinstance(each, Words) and each.kind == "text")
        try:
            design = _design_in(answer)
            checking.check(ctx, design)
        except Invalid as error:
            fault = error.message
        else:
            # A source may be down, or a column truly empty, so a trial is held against it only once.
            if valid or not (fault := _trial(ctx, design, props)):
                return design
            valid = design
        said = [said[0], Said("assistant", answer or "…"), Said("user", f"{fault}\nAnswer with the whole app again.")]
    if valid:
        return valid
    raise NoValidAnswer(fault)


def _design_in(answer: str) -> Design:
    """Models put fences and remarks around it."""
    if "{" not in answer:
        raise Invalid("that is not an app: it holds no JSON object")
    try:
        return msgspec.json.decode(answer[answer.find("{") : answer.rfind("}") + 1], type=Design)
    except (ValueError, RecursionError) as error:
        raise Invalid(f"that is not an app: {error}") from None


def _tools(ctx: Context, before: Design | None, instruction: str) -> str:
    """Those in use, then the best matches, then the rest, as far as a quarter of the context goes."""
    found = [*ranked(ctx, SearchTools(query=instruction)), *tools.summaries(ctx)]
    usable = [each.name for each in found if may_call(ctx.caller, each.name, each.risk)]
    room, lines = ctx.settings.model_context * BYTES_PER_TOKEN // 4, ["The tools:"]
    for name in list(dict.fromkeys([*(at for at in (before.tools if before else ()) if at in usable), *usable]))[
        :MAX_TOOLS
    ]:
        if tool := tools.get(ctx, name):
            told = {"name": name, "risk": tool.risk, "description": tool.description[:300]}
            line = as_text(told | {"args": tool.draft.input_schema})
            gives = as_text({"output": tool.draft.output_schema}) if tool.draft.output_schema else ""
            line += gives if len(gives) < room // 4 and not tool.edits.filter else ""
            if len(line) <= room:
                room, lines = room - len(line), [*lines, line]
    return "\n".join(lines)


def _trial(ctx: Context, design: Design, props: dict[str, Any]) -> str:
    """What goes wrong when it is opened, with the shapes of the outputs, which the model could only guess."""
    view, failures, outputs = opening.drawn(ctx, design, props)
    refused = {name for name, each in failures.items() if each.error and each.error.code == "validation"}
    faults = list(dict.fromkeys(_faults(view))) if refused == failures.keys() else []
    shapes = "".join(f"\n${name} has the shape {as_text(_shape(output))[:2000]}" for name, output in outputs.items())
    return f"When it is opened: {'; '.join(faults[:5])}.{shapes}" if faults else ""


def _faults(node: Drawn) -> Iterator[str]:
    if node.type == "problem":
        yield node.text or ""
    elif node.type == "stat" and not node.text:
        yield "a stat is empty"
    elif node.type == "table" and node.children:
        for number in range(len(node.labels)):
            if not any(row.children[number].text for row in node.children):
                yield f"column {number + 1} of a table is empty in every row"
    elif node.values and all(value is None for value in node.values):
        yield "a chart has no number"
    else:
        yield from (fault for child in node.children for fault in _faults(child))


def _shape(value: Any, depth: int = 5) -> Any:
    if isinstance(value, dict) and depth:
        return {name: _shape(item, depth - 1) for name, item in list(value.items())[:40]}
    if isinstance(value, list) and depth:
        return [_shape(item, depth - 1) for item in value[:1]]
    return {str: "string", bool: "boolean", int: "number", float: "number"}.get(
        type(value), None if value is None else "…"
    )
