"""Index folders of this machine, and take those of others."""

from taikit.audit import trail
from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import Invalid
from taikit.core.operation import operation
from taikit.core.power import PRIVATE
from taikit.docs import index, register, roots, storing
from taikit.docs.lanes import own_lane
from taikit.docs.models import (
    Ingest,
    Labels,
    RootSummary,
)
from taikit.docs.operations.looking import summary_of
from taikit.docs.reading import File, tidy
from taikit.docs.report import IngestReport
from taikit.docs.rights import require_lane, require_say_over
from taikit.docs.roots import Root
from taikit.docs.stamps import FORGOTTEN, UNKNOWN, settle
from taikit.docs.uploads import ListStamps, Stamp, StampPage, Upload
from taikit.docs.walk import survey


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
    earlier = [
        (register.stamps(ctx.db, root), register.states(ctx.db, root)) if root.id else ({}, {}) for root in chosen
    ]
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
            files = ((file, True) for file in storing.read_each(found.changed, root.source, ctx.progress))
            report.tally(root, before, found, files)
        else:
            report.tally(root, before, found, storing.store(ctx.db, root, found, known, ctx.progress))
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
            require_lane(ctx, request.scope)
        _label(root, request)
        root.user_home = request.user_home or root.user_home
        root.ingested_at = None if request.more else now()
        roots.save(ctx.db, root)
        index.remove(ctx.db, root, request.removed)
        index.put(ctx.db, root, prepared)
        ctx.target = root.source
    return summary_of(ctx, root, None)


@operation("docs.stamps", "GET /api/docs/stamps", needs="docs:write")
def list_stamps(ctx: Context, request: ListStamps) -> StampPage:
    """List what is held of an uploaded root, so that a client sends only what changed.

    Example: taikit docs stamps --machine nas --path /etc
    """
    root = _uploaded(ctx, roots.stored(ctx.db), request.machine, request.path)
    rows, meta = ctx.db.page(request, "id, path, stamp, state", "docs WHERE root_id = ?", [root.id if root else 0])
    return StampPage(data=[Stamp(path=path, stamp=stamp, state=state) for _, path, stamp, state in rows], meta=meta)


def _label(root: Root, labels: Labels) -> None:
    root.source = labels.source or root.source
    root.lane = labels.scope or root.lane
    root.project = labels.project or root.project


def _uploaded(ctx: Context, stored: list[Root], machine: str, path: str) -> Root | None:
    root = next((root for root in stored if root.uploaded and (root.machine, root.path) == (machine, path)), None)
    if root:
        require_say_over(ctx, root)
    return root


def _checked(file: File) -> File:
    """An uploaded file, held to the rules that one read from the disk is."""
    if file.text and file.state != "text":
        raise Invalid.field("files", "only a file whose state is text may carry text")
    file.text = tidy(file.text)
    file.size = file.size or len(file.text.encode())
    file.lane, notice = own_lane(file.path, file.text, file.lane)
    file.notice = notice or file.notice
    return file
