"""From what a pack is called, a path, an address or a name in the index, to the pack."""

import os
import re
from typing import Annotated
from urllib.parse import urljoin

import msgspec
from msgspec import Struct

from taikit.context import Context
from taikit.core.documents import parse_document
from taikit.core.errors import Invalid, NotFound, Unimplemented, Upstream
from taikit.core.fields import SLUG, Shaped, Slug
from taikit.core.outbound import Limits, Outbound, origin_of
from taikit.core.text import read_text, require_text
from taikit.packs import files
from taikit.packs.manifest import Pack
from taikit.tools.discovery import is_address

SECONDS = 30

Sha256 = Annotated[str, Shaped("[0-9A-Fa-f]{64}", "a SHA-256, as 64 hexadecimal digits")]


class Entry(Struct):
    name: Slug
    version: str
    url: str
    """It may be relative to the index."""
    sha256: Sha256
    description: str = ""


class _Index(Struct):
    packs: list[Entry]


def is_path(reference: str) -> bool:
    return not is_address(reference) and not re.fullmatch(SLUG, reference)


def find(ctx: Context, reference: str, sha256: str | None) -> Pack:
    if is_path(reference):
        return files.opened(files.archive_at(reference), os.path.abspath(os.path.expanduser(reference)), sha256)
    if is_address(reference):
        return files.opened(
            _fetched(ctx, reference, public_only=not ctx.caller.is_admin), reference.partition("?")[0], sha256
        )
    entry = next((each for each in entries(ctx) if each.name == reference), None)
    if entry is None:
        raise NotFound("the index has no pack of that name: see `taikit packs search`; a folder is written ./NAME")
    index = ctx.settings.pack_index or ""
    if is_address(index) or is_address(entry.url):
        url = urljoin(index, entry.url)
        # The operator has vouched for where the index is, and not for where it points.
        archive = _fetched(ctx, url, public_only=is_address(index) and origin_of(url) != origin_of(index))
    else:
        archive = files.archive_at(os.path.join(os.path.dirname(_path(ctx, index)), entry.url))
    pack = files.opened(archive, reference, entry.sha256, sha256)
    if pack.manifest.name != reference:
        raise Upstream(f"the index's {reference} is really {pack.manifest.name}: tell whoever keeps it")
    return pack


def entries(ctx: Context) -> list[Entry]:
    if not (index := ctx.settings.pack_index):
        raise Unimplemented("no index of packs is set: set TAIKIT_PACK_INDEX; or write a folder as ./NAME")
    try:
        is_remote = is_address(index)
        text = (
            require_text(_fetched(ctx, index, public_only=False), "it") if is_remote else read_text(_path(ctx, index))
        )
        return msgspec.convert(parse_document(text, "it"), _Index).packs
    except (Invalid, msgspec.ValidationError) as error:
        raise Upstream(f"pack_index is no index of packs: {error}") from None


def _path(ctx: Context, index: str) -> str:
    return ctx.settings.path(os.path.expanduser(index))


def _fetched(ctx: Context, url: str, *, public_only: bool) -> bytes:
    if not origin_of(url):
        raise Invalid.field("pack", "must be an http:// or https:// address with no credentials in it")
    reply = ctx.resources.get(Outbound).ask("GET", url, {}, None, Limits(SECONDS, files.MAX_BYTES, public_only, True))
    if reply.status != 200:
        raise Upstream(f"{url.partition('?')[0]} answered {reply.status}")
    return reply.body
