"""Signing in, the first load, a proxy's prefix, and what a role is shown."""

import contextlib
import http.server
import threading

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.databases("sqlite")

FIRST_LOAD_BYTES = 200_000


@contextlib.contextmanager
def proxy(server, prefix):
    """It takes the prefix off, as nginx does, and has nothing outside it."""

    class Forward(http.server.BaseHTTPRequestHandler):
        def forward(self):
            if not self.path.startswith(f"{prefix}/"):
                return self.send_error(404)
            body = self.rfile.read(int(self.headers["Content-Length"] or 0)) or None
            reply = server.request(self.command, self.path.removeprefix(prefix), body, headers=self.headers.items())
            self.send_response_only(reply.status)
            for name, value in reply.headers.items():
                self.send_header(name, value)
            self.end_headers()
            return self.wfile.write(reply.body)

        do_GET = do_POST = forward

    class Proxy(http.server.ThreadingHTTPServer):
        request_queue_size = 64

    with Proxy(("127.0.0.1", 0), Forward) as running:
        threading.Thread(target=running.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{running.server_port}{prefix}"
        finally:
            running.shutdown()


def test_a_link_signs_in_once_within_the_first_loads_budget(visitor, server, kit, admin):
    page, link, loaded = visitor.page, kit.call("studio")["data"]["url"], []
    page.on("requestfinished", lambda request: loaded.append(request))
    page.goto(link)
    visitor.sees("Nothing is indexed yet")
    assert page.url == f"{server.url}/"
    assert sum(len(request.response().body()) for request in list(loaded)) < FIRST_LOAD_BYTES, "before gzip"
    assert all(request.url.startswith(server.url) and "openapi" not in request.url for request in loaded)

    page.keyboard.type("vault.lan")
    visitor.sees("not certain for vault.lan")
    visitor.press("Sign out")
    visitor.sees("Sign in to taikit")
    assert (page.context.cookies(), page.url, "vault" in page.content()) == ([], f"{server.url}/", False)
    page.goto(link)
    visitor.sees("That link is used")
    visitor.field("Your key").fill("tk_wrong")
    visitor.press("Sign in")
    expect(page.get_by_role("alert")).not_to_contain_text("That link")
    visitor.audit()

    visitor.sign_in(f"{server.url}/studio/inbox", admin)
    expect(page).to_have_title("Inbox · taikit")
    kit.call("keys.revoke", id="admin")
    visitor.sees("Sign in to taikit")
    assert {"/api/login/follow", "/api/login"} < {path for _, path in visitor.refusals}
    assert {status for status, _ in visitor.refusals} == {401}
    visitor.refusals.clear()


def test_a_viewer_behind_a_prefix_is_shown_only_what_it_may_do(visitor, server, new_key, remember):
    page = visitor.page
    remember("Backups run at night")
    with proxy(server, "/ops/taikit") as base:
        visitor.sign_in(f"{base}/studio/memory/facts", new_key(role="viewer"))
        sections = page.get_by_role("navigation", name="Sections")
        expect(sections).to_contain_text("Memory")
        expect(sections).not_to_contain_text("Doctor")
        expect(page.locator("main button:visible")).to_have_count(0)
        visitor.follow("Backups run at night")
        visitor.sees("Version 1")
        assert page.url == f"{base}/studio/memory/facts/1"
        expect(page.locator("main button:visible")).to_have_count(0)

        sections.get_by_text("API reference").click()
        expect(page.locator("[href$='/api/facts.list']")).to_be_visible()
        expect(page.locator("[href$='/api/facts.add']")).to_have_count(0)
        page.goto(f"{base}/studio/access/keys")
        visitor.sees("There is no such view for you")
        page.goto("about:blank")
