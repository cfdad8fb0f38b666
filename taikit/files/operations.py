"""Keep files for the agent to read. Each principal's are its own."""

import mimetypes
import re
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from taikit.context import Context
from taikit.core import text
from taikit.core.clock import moment, now
from taikit.core.errors import Forbidden, Invalid, TooLarge
from taikit.core.fields import About, Argument, Body, Deleted, Header, Option, Record, Request, Sent, Timestamp
from taikit.core.ids import new_id
from taikit.core.operation import FORM, Content, essence, operation
from taikit.core.page import Page, PageRequest
from taikit.files import stored
from taikit.files.stored import StoredFile

MAX_NAME_BYTES = 255
# Each file counts for at least this much of the quota, so that their number is bounded too.
SMALLEST = 4096


class UploadFile(Sent, kw_only=True):
    name: Annotated[str, About("With no folder in it.")] = ""
    body: Annotated[bytes, Body("The file's own bytes.", "*/*")]
    content_type: Annotated[str, Header("Content-Type", "The file's; by default, as its name suggests.")] = ""
    marked: Annotated[str, Header("x-taikit-upload", "Any value. No other site's form can send it.")] = ""


class OneFile(Request, kw_only=True):
    id: Annotated[str, Meta(min_length=1, max_length=MAX_NAME_BYTES), Argument("Its id or name.", metavar="NAME")]


class ReadFile(OneFile, kw_only=True):
    offset: Annotated[int, Meta(ge=0, le=2**40), Option("The character to start at.")] = 0
    length: Annotated[int, Meta(ge=1, le=1_000_000), Option("The most characters.")] = 8000


class UploadedFile(Record, kw_only=True):
    id: str
    name: str
    media_type: str
    size: Annotated[int, About("In bytes.")]
    url: Annotated[str, About("Its path on the server, as a message's file part takes it.")]
    created_at: Timestamp


class FilePage(Page, kw_only=True):
    data: list[UploadedFile]


class FileText(Record, kw_only=True):
    name: str
    next_offset: Annotated[int | None, About("Where the rest starts, if there is more.")]
    text: str


@operation("files.upload", "POST /api/files", needs="files:write", creates=True, upload=True, protocol="raw")
def upload(ctx: Context, request: UploadFile) -> UploadedFile:
    """Store a file. One of the same name stays, and the name then means the newer.

    Example: curl -H "x-api-key: $KEY" -H "x-taikit-upload: 1" --data-binary "Port 5432" "http://127.0.0.1:8000/api/files?name=notes.txt"
    """
    name, quota = request.name, ctx.settings.file_quota_bytes
    if not request.marked:
        raise Forbidden("an upload needs the header x-taikit-upload, with any value")
    if not name:
        raise Invalid.field("name", "is required, in the query", "required")
    if (
        re.search(r"[/\\\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]|^[. ]*$", name)
        or len(name.encode()) > MAX_NAME_BYTES
    ):
        raise Invalid.field(
            "name", f"must be one line of up to {MAX_NAME_BYTES} bytes, with no / or \\ in it", "pattern"
        )
    sql = f"SELECT sum(CASE WHEN size > {SMALLEST} THEN size ELSE {SMALLEST} END) FROM files WHERE owner = ?"
    if int(ctx.db.value(sql, ctx.principal) or 0) + max(SMALLEST, len(request.body)) > quota:
        raise TooLarge(f"your files would be over file_quota_bytes, {quota:,}: delete some")
    file = StoredFile(new_id("fil"), name, _media_type(request), len(request.body), now())
    ctx.target = file.id
    ctx.db.insert("files", asdict(file) | {"owner": ctx.principal, "data": request.body})
    return _shown(file)


@operation("files.list", "GET /api/files", needs="files:read", mcp=True, columns=("id", "name", "size", "createdAt"))
def list_files(ctx: Context, request: PageRequest) -> FilePage:
    """List the files that the user has uploaded, newest first.

    Example: taikit files list
    """
    rows, meta = ctx.db.page(request, stored.COLUMNS, "files WHERE owner = ?", [ctx.principal], newest_first=True)
    return FilePage(data=[_shown(StoredFile(*row[1:])) for row in rows], meta=meta)


@operation("files.read", "GET /api/files/{id}/text", needs="files:read", mcp=True)
def read_file(ctx: Context, request: ReadFile) -> FileText:
    """Read a part of an uploaded text file.

    Example: taikit files read notes.txt
    """
    file = stored.find(ctx, request.id)
    whole, end = text.require_text(stored.contents(ctx.db, file), "that file"), request.offset + request.length
    return FileText(name=file.name, next_offset=end if end < len(whole) else None, text=whole[request.offset : end])


@operation("files.download", "GET /api/files/{id}/content", needs="files:read", media_type="*/*")
def download(ctx: Context, request: OneFile) -> Content:
    """Get a file's bytes. A browser shows only plain text and common images, and downloads the rest.

    Example: taikit files download notes.txt
    """
    file = stored.find(ctx, request.id)
    return Content.file(file.name, file.media_type, stored.contents(ctx.db, file))


@operation("files.delete", "DELETE /api/files/{id}", needs="files:write", destructive=True)
def delete_file(ctx: Context, request: OneFile) -> Deleted:
    """Delete a file.

    Example: taikit files delete notes.txt
    """
    file = stored.find(ctx, request.id)
    ctx.db.run("DELETE FROM files WHERE id = ?", file.id)
    return Deleted(id=file.id, deleted=True)


def _media_type(request: UploadFile) -> str:
    """curl calls whatever it sends a form."""
    given = essence(request.content_type)
    if given != FORM and re.fullmatch(r"[a-z0-9.+-]{1,64}/[a-z0-9.+-]{1,128}", given):
        return given
    return mimetypes.guess_type(request.name)[0] or "application/octet-stream"


def _shown(file: StoredFile) -> UploadedFile:
    return UploadedFile(
        id=file.id,
        name=file.name,
        media_type=file.media_type,
        size=file.size,
        url=file.url,
        created_at=moment(file.created_at),
    )
