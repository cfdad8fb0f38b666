"""Take docs out of the index, and leave nothing of their text."""

import os

from taikit.audit import trail
from taikit.context import Context
from taikit.core.errors import Conflict, NotFound
from taikit.core.operation import operation
from taikit.core.power import GLOBAL
from taikit.docs import index, register, roots, sync
from taikit.docs.models import (
    Forget,
    Forgotten,
    Prune,
)
from taikit.docs.rights import require_lane, require_say_over
from taikit.docs.roots import Root


@operation("docs.forget", "DELETE /api/docs/{id:path}", needs="docs:write", destructive=True, batched=True)
def forget(ctx: Context, request: Forget) -> Forgotten:
    """Remove a source or one doc, and purge its text from the database.

    It stays out until it is ingested again. To keep a file out for good, list it in `.taikitignore`.

    Example: taikit docs forget homelab
    """
    with trail.change(ctx):
        stored = roots.stored(ctx.db)
        path = os.path.realpath(os.path.expanduser(request.id)) if ctx.caller.is_operator else None
        chosen = [root for root in stored if root.source == request.id] or [
            root for root in stored if not root.is_copy and os.path.realpath(root.path) == path
        ]
        forgotten = _drop(ctx, chosen, stored) if chosen else _forget_doc(ctx, request.id, path, stored)
    index.purge(ctx.db)
    return forgotten


@operation("docs.prune", "POST /api/docs/prune", needs="docs:write", destructive=True, batched=True)
def prune(ctx: Context, request: Prune) -> Forgotten:
    """Remove the roots that are missing or empty, and purge the text of everything deleted so far.

    Example: taikit docs prune --dry-run
    """
    gone = [root for root, absence in sync.refresh(ctx) if absence in ("missing", "empty")]
    if request.dry_run:
        docs = sum(register.count_docs(ctx.db, root) for root in gone)
        return Forgotten(sources=[root.source for root in gone], docs=docs, dry_run=True)
    with trail.change(ctx):
        forgotten = _drop(ctx, gone, [])
    index.purge(ctx.db)
    return forgotten


def _drop(ctx: Context, chosen: list[Root], others: list[Root]) -> Forgotten:
    """Drop whole roots. Any of `others` that encloses one does not take its files over."""
    docs = 0
    for root in chosen:
        require_say_over(ctx, root)
        beside = [other for other in others if other not in chosen and other.machine == root.machine]
        outer = roots.enclosing(root, beside)
        unseen = root.is_copy and not root.uploaded and root.staleness(ctx.settings) != "old"
        if unseen and beside and not outer and root.lane != GLOBAL:
            # Through a link it may lie inside one of those, which would read its files again in another lane.
            raise Conflict(f"only {root.machine} can tell whether its other roots cover this one: forget it there")
        docs += index.drop_root(ctx.db, root)
        if outer and not root.uploaded:
            resolve = str if root.is_copy else os.path.realpath
            inside = os.path.relpath(resolve(root.path), resolve(outer.path))
            index.leave_out(ctx.db, outer, inside if root.is_file else f"{inside}/")
    ctx.target = ", ".join(root.source for root in chosen)
    return Forgotten(sources=[root.source for root in chosen], docs=docs, dry_run=False)


def _forget_doc(ctx: Context, reference: str, path: str | None, stored: list[Root]) -> Forgotten:
    for root in sorted(stored, key=lambda root: len(root.path)):
        folder = os.path.join(os.path.realpath(root.folder), "")
        if path and not root.is_copy and path.startswith(folder) and os.path.isfile(path):
            reference = f"{root.source}/{path.removeprefix(folder)}"
    try:
        doc_id = register.find(ctx.db, reference)
    except NotFound:
        raise NotFound("no source or doc has that name: see `taikit docs roots`") from None
    [(root_id, inside, lane)] = ctx.db.rows("SELECT root_id, path, lane FROM laned_docs WHERE id = ?", doc_id)
    require_lane(ctx, lane)
    index.leave_out(ctx.db, next(root for root in stored if root.id == root_id), inside)
    ctx.target = f"doc:{doc_id}"
    return Forgotten(sources=[], docs=1, dry_run=False)
