"""Chromium, and another site for it to visit."""

import contextlib
import http.server
import shutil
import threading

import pytest
from playwright.sync_api import expect, sync_playwright

# As long as Playwright waits for an action. For an assertion its default is 5 s, which a busy machine can pass.
expect.set_options(timeout=30_000)


@contextlib.contextmanager
def chromium():
    program = shutil.which("chromium") or shutil.which("chromium-browser") or pytest.skip("no chromium on PATH")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=program, args=["--disable-gpu"]) as browser,
    ):
        yield browser.new_page()


class _Blank(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(b"<!doctype html><title>Another site</title>")

    def log_message(self, *arguments):
        pass


@contextlib.contextmanager
def site():
    """Its origin, which is another port of loopback: the same site as ours, so that cookies are sent."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), _Blank) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
