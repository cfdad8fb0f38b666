"""Opening an app, and its calls."""

from typing import Annotated, Any

from taikit.apps import levels, opening, sealing
from taikit.apps.operations.apps import OneApp, mounted
from taikit.apps.showing import reason_of
from taikit.apps.stored import Snapshot, StoredApp
from taikit.apps.surface import OpenSurface
from taikit.context import Context
from taikit.core.errors import Conflict, Forbidden, NotFound
from taikit.core.fields import Argument, Name, Option, ToolName
from taikit.core.operation import HTML, Content
from taikit.guard.call import Call, Outcome
from taikit.guard.running import call_within_conditions
from taikit.tools import stored as tools


class OpenApp(OneApp, kw_only=True):
    pending: Annotated[bool, Option("With nothing to serve, answer `pending` or `failed`, and not with an error.")] = (
        False
    )


class CallFromApp(OneApp, kw_only=True):
    ref: Annotated[ToolName, Argument("A tool that the app declares.", metavar="TOOL")]
    args: Annotated[dict[str, Any], Option("Its arguments.")] = {}


class OneBundle(OneApp, kw_only=True):
    hash: Annotated[Name, Argument("As opening the app gives it.")]


@mounted("apps.open", "GET /api/apps/{id}/open", "apps:read")
def open_app(ctx: Context, request: OpenApp) -> OpenSurface:
    """Run an app's queries with your own rights, and draw it.

    Example: taikit apps open Memory
    """
    app = levels.find(ctx, request.id)
    if app.served is None and request.pending:
        retryable = None if app.status == "pending" else not app.review_state and app.setback.retryable
        return OpenSurface(kind=app.status, id=app.id, name=app.name, reason=reason_of(ctx, app), retryable=retryable)
    served = _served(ctx, app)
    view, failures, _ = opening.drawn(ctx, served.design, app.progress.props)
    opening.mark_unasked_writes(ctx, view, served.design)
    name, bundle = served.design.name, _bundle_of(app)
    return OpenSurface(
        kind="ready", id=app.id, name=name, version=served.number, bundle=bundle, view=view, failures=failures
    )


@mounted("apps.call", "POST /api/apps/{id}/call", "apps:read", mutates=False)
def call(ctx: Context, request: CallFromApp) -> Outcome:
    """Call one of an app's tools, through the guard and with your own rights, as its buttons do.

    Example: taikit apps call Memory facts_add --args '{"fact": "The NAS is nas.lan"}'
    """
    if request.ref not in _served(ctx, levels.find(ctx, request.id)).design.tools:
        raise Forbidden("the app does not declare that tool")
    return call_within_conditions(ctx, Call(ctx.caller, tools.find(ctx, request.ref), request.args))


@mounted("apps.bundle", "GET /api/apps/{id}/bundle/{hash}", "apps:read", media_type=HTML)
def bundle(ctx: Context, request: OneBundle) -> Content:
    """Get the sealed document that an app's frame shows. Its address is the SHA-256 of its bytes.

    Example: taikit apps bundle Memory "$(taikit apps open Memory --jq .data.bundle)"
    """
    app = levels.find(ctx, request.id)
    if app.served is None or request.hash != _bundle_of(app):
        raise NotFound("that is not the bundle that the app serves: open it again")
    return sealing.sealed(app.id, app.served.design.name, app.served.design.digest)


def _bundle_of(app: StoredApp) -> str | None:
    return sealing.hash_of(app.id, app.served.design.name, app.served.design.digest) if app.served else None


def _served(ctx: Context, app: StoredApp) -> Snapshot:
    if app.served is None:
        raise Conflict(f"the app cannot be served: {reason_of(ctx, app)}")
    return app.served
