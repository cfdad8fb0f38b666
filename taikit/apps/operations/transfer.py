"""An app as a file."""

import re
from typing import Annotated, Any

import msgspec

from taikit.apps import levels
from taikit.apps.document import Design, is_binding
from taikit.apps.operations.apps import CreateApp, OneApp, design_of, mounted
from taikit.apps.saving import added
from taikit.apps.showing import AppDocument, require_built, shown
from taikit.context import Context
from taikit.core import archives
from taikit.core.documents import parse_body
from taikit.core.errors import Forbidden, Invalid, Malformed
from taikit.core.fields import Body, Header, Sent
from taikit.core.operation import Content, essence
from taikit.core.settings import MIB
from taikit.core.text import require_text
from taikit.docs.passage import MASK, Passage

MEDIA_TYPE = "application/vnd.taikit.app"
FORMAT = "taikit-app/1"
ENTRY = "app.json"
MAX_ENTRIES = 16
MAX_INFLATED = 2 * MIB

_NAMING = ("type", "tool")
_PROSE = ("text", "label", "title", "description", "note", "empty")
# With the key that it is the value of, if any. One that interpolates is left as it is from there on.
_JQ_STRING = re.compile(r'("?([\w-]{1,64})"?: *)?"((?:[^"\\]|\\[^(])*)"')


class ImportApp(Sent, kw_only=True):
    body: Annotated[bytes, Body("A .taikitapp file.", MEDIA_TYPE)]
    content_type: Annotated[str, Header("Content-Type", "No other site's form can send either type.")] = ""


@mounted("apps.export", "GET /api/apps/{id}/export", "apps:read", media_type=MEDIA_TYPE)
def export(ctx: Context, request: OneApp) -> Content:
    """Get an app as a .taikitapp file, with no data, props, shares or history, and with secrets masked.

    Example: taikit apps export Memory >memory.taikitapp
    """
    design = require_built(ctx, levels.find(ctx, request.id)).design
    document = {"format": FORMAT} | _masked(msgspec.to_builtins(design), "")
    name = re.sub("[^a-z0-9]+", "-", design.name.lower()).strip("-") or "app"
    body = archives.zipped({ENTRY: msgspec.json.format(msgspec.json.encode(document))})
    return Content(body, MEDIA_TYPE, (("Content-Disposition", f'attachment; filename="{name}.taikitapp"'),))


@mounted("apps.import", "POST /api/apps/import", creates=True, batched=True, protocol="raw")
def import_app(ctx: Context, request: ImportApp) -> AppDocument:
    """Make an app of your own from a .taikitapp file.

    Example: curl -H "x-api-key: $KEY" -H "Content-Type: application/vnd.taikit.app" --data-binary @memory.taikitapp http://127.0.0.1:8000/api/apps/import
    """
    if essence(request.content_type) not in (MEDIA_TYPE, "application/octet-stream"):
        raise Forbidden(f"an import needs Content-Type: {MEDIA_TYPE} or application/octet-stream")
    levels.require_lasting(ctx)
    files = archives.unzipped(request.body, MAX_ENTRIES, MAX_INFLATED)
    if ENTRY not in files:
        raise Invalid.field("", f"the file holds no {ENTRY}: `taikit apps export` makes one that does")
    try:
        document = parse_body(require_text(files[ENTRY], ENTRY).encode(), ctx.settings.max_body_depth)
    except Malformed:
        raise Invalid.field("", f"{ENTRY} is not JSON, or is nested too deeply") from None
    if not isinstance(document, dict) or document.pop("format", None) != FORMAT:
        raise Invalid.field("format", f"must be {FORMAT}: a later one needs a later taikit")
    given = ctx.table.accept(
        ctx.table.load("apps.create"), {at: document.get(at) for at in Design.__struct_fields__ if at in document}
    )
    assert isinstance(given, CreateApp)
    if given.view is None or given.name is None:
        raise Invalid.field("name" if given.view else "view", "is required", "required")
    return shown(ctx, added(ctx, design_of(given), "imported"))


def _masked(value: Any, name: str) -> Any:
    """By the rules that mask a file of settings. `name` is what the value is given as."""
    if is_binding(value):
        return {"jq": _JQ_STRING.sub(lambda at: f'{at[1] or ""}"{_masked_text(at[2] or name, at[3])}"', value["jq"])}
    if isinstance(value, dict):
        # A form's field, or a header, has its name beside its value.
        beside = value.get("name", value.get("key"))
        names = {"value": beside} if isinstance(beside, str) else {}
        return {key: item if key in _NAMING else _masked(item, names.get(key, str(key))) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_masked(item, name) for item in value]
    if type(value) is int:
        return value if _masked_text(name, str(value)) == str(value) else MASK
    return _masked_text(name, value) if isinstance(value, str) else value


def _masked_text(name: str, text: str) -> str:
    start = f"{name}: " if name and name not in _PROSE else ""
    masked = Passage(start + text, "app.yaml" if start else "app.txt").masked_text
    return masked.removeprefix(start) if masked.startswith(start) else MASK
