"""Read what is indexed."""

import re
from typing import Any, TypeVar

from taikit.context import Context
from taikit.core.clock import moment, optional_moment
from taikit.core.errors import NotFound
from taikit.core.operation import operation
from taikit.core.page import page_of
from taikit.docs import register, sync
from taikit.docs.models import (
    DocPage,
    DocSummary,
    DocText,
    GetDoc,
    ListDocs,
    ListRoots,
    RootPage,
    RootSummary,
)
from taikit.docs.passage import CHUNK_LINES, chunk_of, citation
from taikit.docs.rights import require_lane
from taikit.docs.roots import Root
from taikit.docs.walk import Absence
from taikit.store.database import Row, among

Shown = TypeVar("Shown", bound=DocSummary)

_DOC_COLUMNS = "id, source, path, title, lane, project, size, updated_at"


@operation("docs.list", "GET /api/docs", needs="docs:read", columns=("typedId", "source", "path", "scope", "size"))
def list_docs(ctx: Context, request: ListDocs) -> DocPage:
    """List the indexed files in your lanes.

    Example: taikit docs list --source homelab
    """
    seen = sync.refresh(
        ctx, lambda root: request.source in (None, root.source) and request.project in (None, root.project)
    )
    source = f"laned_docs WHERE state IN {register.DOCS} AND root_id IN ?"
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
        doc_id = register.find(ctx.db, cited[1] if cited else request.id)
        [row] = ctx.db.rows(f"SELECT {_DOC_COLUMNS} FROM laned_docs WHERE id = ?", doc_id)
        _, source, path, _, lane, *_ = row
        require_lane(ctx, lane)
        passage = register.passage(ctx.db, doc_id, path)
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
    return RootPage(data=[summary_of(ctx, root, absence) for root, absence in seen], meta=meta)


def summary_of(ctx: Context, root: Root, absence: Absence | None) -> RootSummary:
    return RootSummary(
        source=root.source,
        path=root.path if ctx.caller.is_admin else None,
        machine=root.machine or None,
        scope=root.lane,
        project=root.project,
        status=absence or root.staleness(ctx.settings) or "ok",
        docs=register.count_docs(ctx.db, root),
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
