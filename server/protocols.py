"""A failure, in the shape of the protocol that its endpoint keeps."""

from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from taikit.access import pages
from taikit.core.errors import TaikitError
from taikit.core.operation import HTML, Content, Operation
from taikit.core.settings import Settings
from taikit.mcp.oauth.refusals import in_oauth_words


def failure(
    settings: Settings,
    operation: Operation | None,
    error: TaikitError,
    environ: dict[str, Any],
    parameters: Mapping[str, str] = {},
) -> Content:
    protocol = operation and operation.protocol
    if protocol is None or protocol == "raw":
        content = Content.json(error.envelope())
    elif protocol == "ingest":
        topic = {"topic": parameters["topic"][:128]} if "topic" in parameters else {}
        content = Content.json({"status": "rejected", "error": error.message, **topic, **error.details})
    elif protocol == "mcp":
        from taikit.server import mcp_door

        content = mcp_door.failure(settings, error, environ, parameters.get("slug"))
    elif protocol == "page" and HTML in environ.get("HTTP_ACCEPT", ""):
        words = in_oauth_words(error)
        content = pages.rendered("access/refusal.html", message=error.with_id, code=words["error"])
    else:
        content = Content.json(in_oauth_words(error))
    return replace(content, status=error.status, headers=(*error.headers.items(), *content.headers))
