import pytest
from playwright.sync_api import expect

from support.browser import chromium, site
from support.door import Client, Door, query_of
from support.processes import wait_until

NAME = '<img src=x onerror="document.title=1"> & Co'
PATIENCE = 60_000


@pytest.mark.databases("sqlite")
def test_a_person_signs_in_consents_and_approves_a_call(box, server, admin):
    with site() as other, chromium() as page:
        complaints, callback = [], f"{other}/callback"
        page.on("console", lambda message: message.type == "error" and complaints.append(message.text))
        client = Client(server, client_name=f"\u202e{NAME}")
        address = server.url + client.address(redirect_uri=callback)
        page.goto(address)
        page.get_by_label("Your key", exact=True).fill(admin)
        page.get_by_role("button", name="Sign in").click()
        expect(page.locator("#client")).to_have_text(NAME, timeout=PATIENCE)
        page.get_by_role("button", name="Allow").click()
        page.wait_for_url(f"{callback}?**")
        door = Door(server, client.redeem(query_of(page.url)["code"], redirect_uri=callback).json["access_token"])
        page.goto(door.call("box_remove", name="a\u202eb")["structuredContent"]["url"])
        expect(page.get_by_text(r'"name": "a\u202eb"')).to_be_visible(timeout=PATIENCE)
        page.get_by_role("button", name="Approve").click()
        expect(page.get_by_role("heading")).to_have_text("It was approved", timeout=PATIENCE)
        # A job makes the call, and until that has ended a retry is told so.
        wait_until(lambda: not door.call("box_remove", name="a\u202eb")["isError"])
        assert (len(box.calls), complaints) == (1, [])
        page.goto(other)
        page.set_content(f'<iframe src="{address}"></iframe>')
        assert page.frames[1].get_by_role("button").count() == 0
