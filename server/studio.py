"""The Studio's page and files. They are no operations, and hold nothing that is not public."""

import functools
import hashlib
import json
import re
from pathlib import Path
from typing import Any

from taikit.core.operation import HTML, Content
from taikit.core.settings import Settings
from taikit.server import browsers, callers, compression
from taikit.table import Table

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; frame-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types apps"
)

_STATIC = Path(__file__).with_name("static")
_PAGE_HEADERS = (
    ("Content-Security-Policy", POLICY),
    ("Referrer-Policy", "no-referrer"),
    ("Cross-Origin-Opener-Policy", "same-origin"),
)
_ASSET_HEADERS = (("Cache-Control", "public, max-age=31536000, immutable"),)
_MEDIA_TYPES = {".css": "text/css; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".svg": "image/svg+xml"}
_VIEWS = "access|activity|api|apps|automations|chat|doctor|impact|inbox|memory|tools"
_PAGE = re.compile(rf"/|/studio/?|/studio/(?:{_VIEWS})(?:/[^/]+){{0,3}}/?")


class Studio:
    """It reads its files once, at the first request for any of them."""

    def __init__(self, table: Table) -> None:
        self._table = table

    def answer(self, settings: Settings, method: str, path: str, environ: dict[str, Any]) -> Content | None:
        """None for whatever is not the Studio's, which the table then answers or refuses."""
        if not (path == "/" or path.startswith("/studio")) or not settings.studio or method not in ("GET", "HEAD"):
            return None
        callers.refuse_foreign(settings, environ)
        if _PAGE.fullmatch(path):
            return self._page(path, settings.no_auth or browsers.presented_login(settings, environ) is not None)
        folder, assets = self._assets
        if not path.startswith(f"/{folder}/") or (body := assets.get(path.removeprefix(f"/{folder}/"))) is None:
            return None
        return compression.if_accepted(Content(body, _MEDIA_TYPES[Path(path).suffix], _ASSET_HEADERS), environ)

    def _page(self, path: str, may_be_signed_in: bool) -> Content:
        """Its links are relative, so a proxy may put any prefix before them."""
        assets = "../" * (path.count("/") - 1) + self._assets[0]
        # With no login the page does not ask who it is, which would leave a refusal in the audit trail.
        text = self._template.format(assets=assets, login="presented" if may_be_signed_in else "none")
        return Content(text.encode(), HTML, _PAGE_HEADERS)

    @functools.cached_property
    def _template(self) -> str:
        return (_STATIC / "index.html").read_text("utf-8")

    @functools.cached_property
    def _assets(self) -> tuple[str, dict[str, bytes]]:
        """Their folder, which is named by their content, and each one by its path in that."""
        assets = {"operations.js": _operations(self._table)}
        for entry in _STATIC.iterdir():
            found = {f"{entry.name}/{at.name}": at for at in entry.iterdir()} if entry.is_dir() else {entry.name: entry}
            assets |= {name: at.read_bytes() for name, at in found.items() if name.endswith(tuple(_MEDIA_TYPES))}
        digest = hashlib.sha256(repr(sorted(assets.items())).encode()).hexdigest()
        return f"studio/assets/{digest[:12]}", assets


def _operations(table: Table) -> bytes:
    """What every page needs of the OpenAPI document, which is far too large for the first load."""
    offered = {
        name: [entry.route.method, entry.route.template, entry.needs, int(entry.destructive)]
        for name, entry in table.listed().items()
        if table.works(name) and not entry.local_only and not entry.development
    }
    return f"export default {json.dumps(offered, separators=(',', ':'))};\n".encode()
