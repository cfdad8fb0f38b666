"""A question's attachments. Whoever has one's address may fetch it, so its id cannot be guessed."""

import mimetypes
from typing import Annotated

from taikit.core.fields import About, Name, Record, Shaped
from taikit.core.late import secrets
from taikit.core.operation import Content
from taikit.store.database import Database

MEDIA_ROUTE_PREFIX = "/api/interactions/media/"
MEDIA_ID_PATTERN = "^[0-9a-f]{32}$"


class NewAttachment(Record, kw_only=True, forbid_unknown_fields=True):
    name: Name
    media_type: Annotated[
        Annotated[str, Shaped(r"[a-z0-9.+-]{1,64}/[a-z0-9.+-]{1,128}", "a media type such as image/png")] | None,
        About("By default, as its name suggests."),
    ] = None
    data: Annotated[bytes, About("In base64.")]


class Attachment(Record, kw_only=True):
    id: str
    name: str
    media_type: str
    size: int
    url: Annotated[str, About("Its path on the server.")]


def store(db: Database, ask_id: str, upload: NewAttachment) -> Attachment:
    media_id = secrets.token_hex(16)
    media_type = upload.media_type or mimetypes.guess_type(upload.name)[0] or "application/octet-stream"
    db.insert(
        "media", {"id": media_id, "ask_id": ask_id, "name": upload.name, "media_type": media_type, "data": upload.data}
    )
    url = MEDIA_ROUTE_PREFIX + media_id
    return Attachment(id=media_id, name=upload.name, media_type=media_type, size=len(upload.data), url=url)


def served(db: Database, media_id: str) -> Content | None:
    row = db.row("SELECT name, media_type, data FROM media WHERE id = ?", media_id)
    return Content.file(row[0], row[1], bytes(row[2])) if row else None
