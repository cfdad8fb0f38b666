"""A call's outcome, as the result that a client and its model get."""

from typing import Any

import msgspec
from msgspec import UNSET, Raw

from taikit.context import Context
from taikit.guard.call import Outcome
from taikit.guard.running import page_url
from taikit.mcp import shapes
from taikit.tools.stored import StoredTool

Result = dict[str, Any]

_encode = msgspec.json.Encoder().encode
# What each kind of content block has to hold.
_BLOCKS: dict[str, dict[str, type]] = {
    "text": {"text": str},
    "image": {"data": str, "mimeType": str},
    "audio": {"data": str, "mimeType": str},
    "resource": {"resource": dict},
    "resource_link": {"uri": str, "name": str},
}


def of(ctx: Context, tool: StoredTool, outcome: Outcome) -> Result:
    """Structured content is always an object: the envelope that HTTP gives, with a tool's output as its `data`."""
    if outcome.status != "ok":
        return _unfinished(ctx, outcome)
    output = outcome.output
    if shapes.may_give_blocks(tool) and _are_blocks(output):
        return {"content": output, "isError": False}
    is_page = tool.source.kind == "built-in" and ctx.table.entry(tool.draft.key).reply == "page"
    envelope = output if is_page else {"data": output}
    if outcome.replayed:
        return structured(envelope | {"replayed": True})
    return structured(envelope, output if isinstance(output, str) else None)


def structured(envelope: Any, text: str | None = None) -> Result:
    encoded = _encode(envelope)
    content = [{"type": "text", "text": text or encoded.decode()}]
    return {"content": content, "structuredContent": Raw(encoded), "isError": False}


def failed(text: str, details: Any) -> Result:
    return structured(details, text) | {"isError": True}


def _unfinished(ctx: Context, outcome: Outcome) -> Result:
    if outcome.status == "pending-approval":
        command, page = f"taikit approvals approve {outcome.approval_id}", page_url(ctx, str(outcome.approval_id))
        where = f"by running `{command}`" + (f", or at {page}" if page else "")
        text = (
            f"It has not run: it waits for approval {outcome.approval_id} ({outcome.reason}). Ask the user to decide,"
            f" {where} . Do not approve it yourself. Afterwards, make this very same call again to get its outcome."
        ).replace("` .", "`.")
        return failed(text, msgspec.to_builtins(outcome) | {"command": command, "url": page})
    if outcome.error:
        said = "" if outcome.output is UNSET else f"\n{_encode(outcome.output).decode()}"
        return failed(f"{outcome.error.message}{said}", outcome)
    return failed(f"{'Blocked' if outcome.status == 'blocked' else 'Not connected'}: {outcome.reason}", outcome)


def _are_blocks(output: Any) -> bool:
    def is_block(item: Any) -> bool:
        fields = _BLOCKS.get(str(item.get("type"))) if isinstance(item, dict) else None
        return fields is not None and all(isinstance(item.get(name), kind) for name, kind in fields.items())

    return isinstance(output, list) and bool(output) and all(map(is_block, output))
