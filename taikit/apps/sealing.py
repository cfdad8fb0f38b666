"""The sealed bundle: the one document that an app's frame shows. It holds no data, and can reach no address."""

import functools
import html
from importlib.resources import files

from taikit.access.pages import hashes_of_inline
from taikit.core.late import hashlib
from taikit.core.operation import HTML, Content

_CLOSED = "default-src 'none'; base-uri 'none'; form-action 'none'"


def script(name: str) -> str:
    return files(__package__).joinpath("browser", name).read_text(encoding="utf-8")


@functools.lru_cache(maxsize=256)
def hash_of(app_id: str, name: str, digest: str) -> str:
    return hashlib.sha256(_page(app_id, name, digest)).hexdigest()


def sealed(app_id: str, name: str, digest: str) -> Content:
    headers = {
        # Opened by itself, it still has no origin. A form's submit event needs allow-forms, though none is sent.
        "Content-Security-Policy": f"{_runtime()[0]}; sandbox allow-scripts allow-forms",
        "Cache-Control": "private, max-age=31536000, immutable",
        "Referrer-Policy": "no-referrer",
    }
    return Content(_page(app_id, name, digest), f"{HTML}; charset=utf-8", tuple(headers.items()))


def _page(app_id: str, name: str, digest: str) -> bytes:
    """The policy is in it too, for a frame that is given it as text."""
    policy, inline = _runtime()
    return (
        f'<!doctype html>\n<html lang="en" data-app="{html.escape(app_id)}" data-version="{digest}">\n'
        f'<meta charset="utf-8">\n<meta http-equiv="Content-Security-Policy" content="{policy}">\n'
        f"<title>{html.escape(name)}</title>\n{inline}</html>\n"
    ).encode()


@functools.cache
def _runtime() -> tuple[str, str]:
    code = '"use strict";\n' + "".join(map(script, ("kit.js", "charts.js", "frame.js")))
    inline = f"<style>{script('kit.css')}</style>\n<body>\n<script>{code}</script>\n"
    return "; ".join([_CLOSED, *hashes_of_inline(inline.encode())]), inline
