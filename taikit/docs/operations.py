"""Index folders, and read what is indexed."""

import os
import re
from typing import Any, TypeVar

from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import moment, now, optional_moment
from taikit.core.errors import Conflict, Forbidden, Invalid, NotFound
from taikit.core.operation import operation
from taikit.core.page import page_of
from taikit.core.power import GLOBAL, PRIVATE
from taikit.docs import index, roots, sync
from taikit.docs.lanes import own_lane
from taikit.docs.models import (
    DocPage,
    DocSummary,
    DocText,
    Forget,
    Forgotten,
    GetDoc,
    Ingest,
    Labels,
    ListDocs,
    ListRoots,
    ListStamps,
    Prune,
    RootPage,
    RootSummary,
    Stamp,
    StampPage,
    Upload,
)
from taikit.docs.passage import CHUNK_LINES, chunk_of, citation
from taikit.docs.reading import File, tidy
from taikit.docs.report import IngestReport
from taikit.docs.roots import Root
from taikit.docs.stamps import FORGOTTEN, UNKNOWN, settle
from taikit.docs.walk import Absence, survey
from taikit.store.database import Row, among

Shown = TypeVar("Shown", bound=DocSummary)

_DOC_COLUMNS = "id, source, path, title, lane, project, size, updated_at"


@operation("docs.ingest", "POST /api/docs/ingest", needs="docs:write", local_only=True, batched=True)
def ingest(ctx: Context, request: Ingest) -> IngestReport:
    """Index every text file under each PATH, or bring its index up to date.

    Only what changed is read, and it is safe to stop and run again. With --url, the files are read here and
    their contents are sent.

    Example: taikit docs ingest examples/homelab --project home
    """
    stored = roots.stored(ctx.db) if ctx.store.exists() else []
    chosen = roots.at_paths(request.paths, stored, ctx.settings.home)
    report = IngestReport.empty(dry_run=request.dry_run)
    inner = []
    for root in chosen:
        _label(root, request)
        inner += roots.adopt(root, [each for each in stored if each not in chosen])
    report.notices += [f"{root.path} is the root {root.source}, which answers for its own files" for root in inner]
    ctx.target = ", ".join(root.source for root in chosen)
    # Once a root is saved, any question may index it, and the report has to be of what there was before.
    earlier = [(index.stamps(ctx.db, root), index.states(ctx.db, root)) if root.id else ({}, {}) for root in chosen]
    if not request.dry_run:
        with trail.change(ctx):
            for root in (*chosen, *inner):
                roots.save(ctx.db, root)
    surroundings = roots.surroundings(ctx.settings.home, [*stored, *chosen])
    settle()
    for root, (known, before) in zip(chosen, earlier, strict=True):
        started = now()
        found = survey(
            root.path, {path: UNKNOWN if at == FORGOTTEN else at for path, at in known.items()}, surroundings
        )
        if request.dry_run:
            files = ((file, True) for file in sync.read_each(found.changed, root.source, ctx.progress))
            report.tally(root, before, found, files)
        else:
            report.tally(root, before, found, sync.store(ctx.db, root, found, known, ctx.progress))
            roots.vouch(ctx.db, root, whole=not found.absence, as_of=started, durable=True)
    return report


@operation("docs.upload", "POST /api/docs/upload", needs="docs:write", upload=True, batched=True)
def upload(ctx: Context, request: Upload) -> RootSummary:
    """Store a batch of files from another machine. `docs ingest --url` does this for you.

    Example: taikit docs upload --machine nas --path /etc --files '[{"path": "exports", "text": "/srv"}]'
    """
    prepared = [index.prepare(_checked(file)) for file in {file.path: file for file in request.files}.values()]
    with trail.change(ctx):
        stored = roots.stored(ctx.db)
        root = _uploaded(ctx, stored, request.machine, request.path)
        if root is None:
            root = roots.new(request.machine, request.path, request.is_file, "", stored)
            root.owner = ctx.caller.principal or root.owner
        if request.scope and request.scope != PRIVATE:
            _require_lane(ctx, request.scope)
        _label(root, request)
        root.user_home = request.user_home or root.user_home
        root.ingested_at = None if request.more else now()
        roots.save(ctx.db, root)
        index.remove(ctx.db, root, request.removed)
        index.put(ctx.db, root, prepared)
        ctx.target = root.source
    return _summary(ctx, root, None)


@operation("docs.stamps", "GET /api/docs/stamps", needs="docs:write")
def list_stamps(ctx: Context, request: ListStamps) -> StampPage:
    """List what is held of an uploaded root, so that a client sends only what changed.

    Example: taikit docs stamps --machine nas --path /etc
    """
    root = _uploaded(ctx, roots.stored(ctx.db), request.machine, request.path)
    rows, meta = ctx.db.page(request, "id, path, stamp, state", "docs WHERE root_id = ?", [root.id if root else 0])
    return StampPage(data=[Stamp(path=path, stamp=stamp, state=state) for _, path, stamp, state in rows], meta=meta)


@operation("docs.list", "GET /api/docs", needs="docs:read", columns=("typedId", "source", "path", "scope", "size"))
def list_docs(ctx: Context, request: ListDocs) -> DocPage:
    """List the indexed files in your lanes.

    Example: taikit docs list --source homelab
    """
    seen = sync.refresh(
        ctx, lambda root: request.source in (None, root.source) and request.project in (None, root.project)
    )
    source = f"laned_docs WHERE state IN {index.DOCS} AND root_id IN ?"
    parameters = [among(root.id for root, _ in seen)]
    if request.scopes or not ctx.caller.is_admin:
        source += " AND lane IN ?"
        parameters.append(among(request.scopes or ctx.caller.power.lanes))
    rows, meta = ctx.db.page(request, _DOC_COLUMNS, source, parameters)
    return DocPage(data=[_doc(row, DocSummary) for row in rows], meta=meta)


@operation("docs.get", "GET /api/docs/{id:path}", needs="docs:read")
def get_doc(ctx: Context, request: GetDoc) -> DocText:
    """Show an indexed file, or one chunk of it, with its secrets masked.

    Example: taikit docs get homelab/compose.yaml --chunk 0
    """
    cited = re.fullmatch(r"(.*)#chunk([0-9]{1,9})", request.id, re.DOTALL)
    chunk = int(cited[2]) if cited and request.chunk is None else request.chunk
    sync.refresh(ctx)
    with ctx.db.snapshot():
        doc_id = index.find(ctx.db, cited[1] if cited else request.id)
        [row] = ctx.db.rows(f"SELECT {_DOC_COLUMNS} FROM laned_docs WHERE id = ?", doc_id)
        _, source, path, _, lane, *_ = row
        _require_lane(ctx, lane)
        passage = index.passage(ctx.db, doc_id, path)
    start, text, chunks = (chunk or 0) * CHUNK_LINES, None, 0
    if passage:
        chunks = chunk_of(passage.text.removesuffix("\n").count("\n") + 1) + 1
        if (chunk or 0) >= chunks:
            raise NotFound(f"that doc's last chunk is {chunks - 1}")
        text = "\n".join(passage.masked_lines(start, None if chunk is None else start + CHUNK_LINES))
    return _doc(
        row, DocText, citation=citation(source, path, chunk or 0), chunks=chunks, first_line=start + 1, text=text
    )


@operation(
    "docs.roots",
    "GET /api/docs/roots",
    needs="docs:read",
    columns=("source", "path", "machine", "scope", "project", "status", "docs"),
)
def list_roots(ctx: Context, request: ListRoots) -> RootPage:
    """List the indexed roots, and whether each can be trusted.

    Example: taikit docs roots
    """
    seen, meta = page_of(request, sync.refresh(ctx))
    return RootPage(data=[_summary(ctx, root, absence) for root, absence in seen], meta=meta)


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
        docs = sum(index.count_docs(ctx.db, root) for root in gone)
        return Forgotten(sources=[root.source for root in gone], docs=docs, dry_run=True)
    with trail.change(ctx):
        forgotten = _drop(ctx, gone, [])
    index.purge(ctx.db)
    return forgotten


def _drop(ctx: Context, chosen: list[Root], others: list[Root]) -> Forgotten:
    """Drop whole roots. Any of `others` that encloses one does not take its files over."""
    docs = 0
    for root in chosen:
        _require_say_over(ctx, root)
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
        doc_id = index.find(ctx.db, reference)
    except NotFound:
        raise NotFound("no source or doc has that name: see `taikit docs roots`") from None
    [(root_id, inside, lane)] = ctx.db.rows("SELECT root_id, path, lane FROM laned_docs WHERE id = ?", doc_id)
    _require_lane(ctx, lane)
    index.leave_out(ctx.db, next(root for root in stored if root.id == root_id), inside)
    ctx.target = f"doc:{doc_id}"
    return Forgotten(sources=[], docs=1, dry_run=False)


def _label(root: Root, labels: Labels) -> None:
    root.source = labels.source or root.source
    root.lane = labels.scope or root.lane
    root.project = labels.project or root.project


def _uploaded(ctx: Context, stored: list[Root], machine: str, path: str) -> Root | None:
    root = next((root for root in stored if root.uploaded and (root.machine, root.path) == (machine, path)), None)
    if root:
        _require_say_over(ctx, root)
    return root


def _require_say_over(ctx: Context, root: Root) -> None:
    """Whoever uploaded a root may change it. Anyone else has to hold every lane in it."""
    if not (root.uploaded and root.owner == ctx.caller.principal):
        for (lane,) in [(root.lane,), *ctx.db.rows("SELECT DISTINCT lane FROM laned_docs WHERE root_id = ?", root.id)]:
            _require_lane(ctx, lane)


def _checked(file: File) -> File:
    """An uploaded file, held to the rules that one read from the disk is."""
    if file.text and file.state != "text":
        raise Invalid.field("files", "only a file whose state is text may carry text")
    file.text = tidy(file.text)
    file.size = file.size or len(file.text.encode())
    file.lane, notice = own_lane(file.path, file.text, file.lane)
    file.notice = notice or file.notice
    return file


def _require_lane(ctx: Context, lane: str) -> None:
    if not ctx.caller.holds(lane):
        raise Forbidden(f"that has text in the lane {lane}, which the key lacks")


def _summary(ctx: Context, root: Root, absence: Absence | None) -> RootSummary:
    return RootSummary(
        source=root.source,
        path=root.path if ctx.caller.is_admin else None,
        machine=root.machine or None,
        scope=root.lane,
        project=root.project,
        status=absence or root.staleness(ctx.settings) or "ok",
        docs=index.count_docs(ctx.db, root),
        ingested_at=optional_moment(root.ingested_at),
    )


def _doc(row: Row, kind: type[Shown], **more: Any) -> Shown:
    doc_id, source, path, title, lane, project, size, updated_at = row
    return kind(
        id=doc_id,
        typed_id=f"doc:{doc_id}",
        source=source,
        path=path,
        title=title,
        scope=lane,
        project=project,
        size=size,
        updated_at=moment(updated_at),
        **more,
    )
