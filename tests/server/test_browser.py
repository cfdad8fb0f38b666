from playwright.sync_api import expect

from support.browser import chromium, site

CALL = """([url, options]) => fetch(url, options).then(reply => reply.status, () => "blocked")"""


def test_a_person_claims_a_link_signs_out_and_signs_in_again(server, admin):
    link = server.post("/api/auth/invitations", {"name": "<b>guest</b>"}, admin).json["data"]["url"]
    with chromium() as page:
        page.goto(link)
        page.get_by_role("button", name="Claim my key").click()
        expect(page.get_by_text("You are signed in as <b>guest</b>")).to_be_visible()
        key = page.locator("#secret").input_value()
        assert (server.get("/api/docs", key).status, page.evaluate("document.cookie"), "#" in page.url) == (
            200,
            "",
            False,
        )
        page.reload()
        page.get_by_role("button", name="Sign out").click()
        for typed, shown in (("wrong", "that key is not valid"), (key, "You are signed in")):
            page.get_by_label("Your key", exact=True).fill(typed)
            page.get_by_role("button", name="Sign in").click()
            expect(page.get_by_text(shown)).to_be_visible()
        page.goto(link)
        page.get_by_role("button", name="Claim my key").click()
        expect(page.get_by_role("alert")).to_contain_text("used, expired or unknown")
    assert link.partition("#")[2] not in server.log


def test_a_listed_origin_calls_with_a_token_and_no_origin_rides_the_cookie(kit, serve, admin):
    with site() as listed, site() as unlisted, chromium() as page:
        server = serve(TAIKIT_CORS_ORIGINS=f"https://app.example,{listed}/")
        token = server.post("/api/auth/tokens", {"subject": "7"}, admin).json["data"]["token"]
        json, keys = {"Content-Type": "application/json"}, f"{server.url}/api/auth/api-keys"
        page.goto(f"{server.url}/login")
        assert (
            page.evaluate(CALL, ["/api/login", {"method": "POST", "headers": json, "body": f'{{"key": "{admin}"}}'}])
            == 200
        )
        ask = {"method": "POST", "headers": json | {"Authorization": f"Bearer {token}"}, "body": '{"subject": "x"}'}
        forged = {"method": "POST", "credentials": "include", "body": '{"name": "forged"}'}
        for origin, outcomes in ((listed, [200, 413]), (unlisted, ["blocked"] * 2)):
            page.goto(origin)
            asks = (ask, ask | {"body": " " * 1_100_000})
            assert [page.evaluate(CALL, [f"{server.url}/api/impact", each]) for each in asks] == outcomes
            for options in ({"credentials": "include"}, forged, forged | {"headers": json}):
                assert page.evaluate(CALL, [keys, options]) == "blocked"
    assert [key["name"] for key in kit.call("keys.list")["data"]] == ["admin"]
    assert kit.call("activity", operation="keys.create", outcome="forbidden")["data"][0]["credential"] == "login"
