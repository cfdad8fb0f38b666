import time

import pytest

from support.browser import chromium
from support.door import Client, query_of
from taikit.access import providers
from taikit.core.caller import Caller
from taikit.core.errors import Unauthorized
from taikit.core.outbound import Limits, Outbound

JSON = {"Content-Type": "application/json"}


def cookie_of(reply):
    return {"Cookie": reply.headers["Set-Cookie"].partition(";")[0]}


def begin(server):
    """The browser's cookie, and the query that it comes back with."""
    begun = server.post("/api/login/begin", {"provider": "gitea"}, headers=JSON)
    back = Outbound().send("GET", begun.json["data"]["url"], {}, None, Limits(10))
    return cookie_of(begun), query_of(back.headers["Location"])


def finish(server, cookie, query):
    return server.post("/api/login/finish", {"provider": "gitea", "query": query}, headers=JSON | cookie)


def admit(server, key, **more):
    return server.post(
        "/api/auth/member-actions/invoke", {"action": "gitea.admit", "input": {"user": "on-call"} | more}, key
    )


def test_a_login_is_that_of_the_linked_key_and_ends_with_it(gitea, kit, server, admin):
    assert "taikit keys link NAME gitea 42" in finish(server, *begin(server)).json["error"]
    kit.call("principals.create", name="on-call@gitea", role="admin")
    key = admit(server, admin).json["data"]["result"]["key"]
    assert admit(server, admin, role="admin").status == 409
    signed_in = finish(server, *begin(server))
    who = server.get("/api/auth/me", headers=cookie_of(signed_in)).json["data"]
    assert (who["principal"]["name"], who["key"], who["credential"]) == ("on-call@gitea", key, "login")
    assert "keys:write" not in who["permissions"]
    assert server.post("/api/login/begin", {"provider": "gitea"}, headers=JSON | cookie_of(signed_in)).status == 409

    def statuses(login):
        return server.get("/api/auth/me", headers=cookie_of(login)).status, finish(server, *begin(server)).status

    kit.call("principals.disable", id="on-call@gitea")
    assert statuses(signed_in) == (401, 401)
    kit.call("principals.enable", id="on-call@gitea")
    signed_in = finish(server, *begin(server))
    kit.call("principals.sign-out", id="on-call@gitea")
    assert statuses(signed_in) == (401, 200)
    for ending in ("keys.rotate", "keys.revoke"):
        signed_in = finish(server, *begin(server))
        kit.call(ending, id=key)
        assert statuses(signed_in) == (401, 401)
        key = admit(server, admin).json["data"]["result"]["key"]


@pytest.mark.databases("sqlite")
def test_only_the_browser_that_began_can_finish_and_only_who_holds_a_role_can_link_it(
    gitea, kit, server, admin, new_key
):
    kit.call("roles.create", name="porter", permissions=["keys:write", "principals:write"])
    assert admit(server, new_key(role="porter"), role="admin").status == 403
    assert admit(server, admin, user="").json["fields"] == [{"path": "input.user", "type": "pattern"}]
    admit(server, admin)
    other, (cookie, query) = begin(server)[0], begin(server)
    assert server.get("/api/auth/me", headers=cookie).status == 401
    refused = [({}, query), (other, query), (cookie, {"code": "a-code"}), (cookie, query | {"code": "wrong"})]
    assert [finish(server, *each).status for each in refused] == [401] * 4
    assert server.post("/api/login/finish", {"provider": "gitea", "query": query}, headers=cookie).status == 403
    assert server.get("/login/github").status == 404
    assert finish(server, cookie, query).status == 200
    [event] = kit.call("activity", limit=1)["data"]
    assert (event["operation"], event["outcome"], event["target"]) == ("login.finish", "ok", "gitea")


@pytest.mark.databases("sqlite")
def test_a_browser_signs_in_by_the_button_and_goes_on_to_the_page_that_it_wanted(gitea, server, admin):
    with chromium() as page:
        page.goto(server.url + Client(server).address())
        page.get_by_role("button", name="Sign in with Gitea").click()
        page.get_by_text("no working key is linked").wait_for()
        assert page.url == f"{server.url}/login/gitea"
        admit(server, admin)
        page.get_by_role("button", name="Sign in with Gitea").click()
        page.get_by_text("An editor").first.wait_for()
        assert "/api/mcp/authorize?" in page.url


@pytest.mark.databases("sqlite")
def test_an_attempt_is_for_one_provider_and_lasts_ten_minutes(kit, monkeypatch):
    ctx = kit.context(Caller(door="http"))
    ctx.login = providers.new_pending()
    assert providers.attempt_of(ctx, "a").state != providers.attempt_of(ctx, "b").state
    monkeypatch.setattr(providers, "now", lambda: time.time() + 602)
    with pytest.raises(Unauthorized, match="has expired"):
        providers.attempt_of(ctx, "a")
