"""Ingesting into a server: the files are read here, and those that changed are uploaded."""

import socket
from collections.abc import Iterator
from typing import Any, Protocol

import msgspec

from taikit.context import Progress
from taikit.core.page import MAX_LIMIT
from taikit.core.settings import Settings
from taikit.docs import roots, storing
from taikit.docs.models import Ingest
from taikit.docs.reading import File
from taikit.docs.report import IngestReport
from taikit.docs.roots import Root
from taikit.docs.stamps import FORGOTTEN, UNKNOWN, settle
from taikit.docs.walk import Survey, survey

# Room in an upload for everything but the files.
HEADROOM = 0.95


class Server(Protocol):
    def send(self, name: str, data: dict[str, Any]) -> dict[str, Any]: ...

    def send_for_all(self, name: str, data: dict[str, Any]) -> dict[str, Any]: ...


def send_roots(server: Server, request: Ingest, settings: Settings, progress: Progress) -> IngestReport:
    chosen = roots.at_paths(request.paths, [], settings.home)
    surroundings = roots.surroundings(settings.home, chosen)
    report = IngestReport.empty(dry_run=request.dry_run)
    settle()
    for root in chosen:
        root.machine, root.source = socket.gethostname(), request.source or root.source
        held = server.send_for_all("docs.stamps", {"machine": root.machine, "path": root.path, "limit": MAX_LIMIT})
        known = {row["path"]: UNKNOWN if row["stamp"] == FORGOTTEN else row["stamp"] for row in held["data"]}
        found = survey(root.path, known, surroundings)
        files = storing.read_each(found.changed, root.source, progress)
        # A root that cannot be seen is not vouched for, so the server's copy goes on ageing.
        if not request.dry_run and not found.absence:
            files = _upload(server, root, request, found, files, int(settings.max_upload_bytes * HEADROOM))
        report.tally(root, {row["path"]: row["state"] for row in held["data"]}, found, ((file, True) for file in files))
    return report


def _upload(
    server: Server, root: Root, request: Ingest, found: Survey, files: Iterator[File], limit: int
) -> Iterator[File]:
    header = {
        "machine": root.machine,
        "path": root.path,
        "isFile": bool(root.is_file),
        "userHome": root.user_home,
        "source": request.source,
        "scope": request.scope,
        "project": request.project,
    }
    sized = (_within(file, limit) for file in files)
    for batch in storing.batches(sized, min(limit, storing.BATCH_BYTES), lambda item: item[1]):
        sent = [file for file, _ in batch]
        root.source = server.send("docs.upload", header | {"files": sent, "more": True})["data"]["source"]
        yield from sent
    for paths in storing.batches(found.removed, limit, len):
        server.send("docs.upload", header | {"removed": paths, "more": True})
    root.source = server.send("docs.upload", header)["data"]["source"]


def _within(file: File, limit: int) -> tuple[File, int]:
    """The file and its size as JSON. One that no upload could carry goes without its text."""
    size = len(msgspec.json.encode(file))
    if size > limit:
        file.state, file.text = "large", ""
        size = len(msgspec.json.encode(file))
    return file, size
