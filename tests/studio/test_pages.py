"""Each page's main task, checked by axe in both themes."""

import re

import pytest
from playwright.sync_api import expect

from support.apps import saying
from support.model import Call
from support.processes import REPOSITORY, wait_until

pytestmark = pytest.mark.databases("sqlite")
on_two_workers = pytest.mark.parametrize("server", [2], indirect=True)


def test_impact_is_explored_by_keyboard(kit, studio):
    page = studio.page
    kit.call("docs.ingest", paths=[REPOSITORY / "examples/homelab"])
    page.keyboard.type("5432")
    expect(page.locator(".hit mark", has_text="5432").first).to_be_visible()
    expect(page.locator(".file").first).to_contain_text("Text withheld")
    studio.audit()
    studio.press("Show lane private")
    expect(page.locator(".file").first).to_contain_text("DB_PORT=5432")
    assert page.url.endswith("?subject=5432&lane=private")

    page.locator(".node", has_text="variable DB_PORT").click()
    expect(page.locator(".hit:focus")).to_contain_text("pg_dumpall")
    page.keyboard.press("Enter")
    expect(page.locator("[data-reveal]")).to_contain_text("pg_dumpall")
    studio.audit()

    page.keyboard.press("Control+k")
    studio.field("Search or run").fill("memcached")
    studio.audit()
    page.keyboard.press("Enter")
    studio.sees("Nothing depends on memcached")
    studio.field("Direct only").check()
    studio.sees("No line spells memcached")
    held = []
    page.route("**/api/impact", lambda route: held.append(route))
    studio.field("Direct only").uncheck()
    expect(page.locator(".verdict")).to_be_hidden()
    wait_until(lambda: page.evaluate("1") and held)
    held[0].abort()
    page.unroute("**/api/impact")
    studio.sees("The server cannot be reached")
    assert (page.locator(".verdict").count(), "ERR_FAILED" in studio.errors.pop()) == (0, True)
    studio.field("Subject").focus()
    page.keyboard.press("Escape")
    page.keyboard.type("gd")
    studio.sees("The settings are valid")
    studio.audit()
    page.go_back()
    expect(studio.field("Subject")).to_have_value("memcached")


@on_two_workers
def test_the_inbox_is_live_and_is_worked_through_on_a_phone(kit, box, ingest, agent, studio):
    page = studio.page
    ingest({"compose.yaml": "services:\n  redis:\n    image: redis\n"})
    page.set_viewport_size({"width": 375, "height": 700})
    studio.press("Menu")
    page.get_by_role("link", name="Inbox").click()
    studio.sees("Nothing waits for you")

    agent.call("tools.call", name="box_remove", args={"name": "redis"})
    agent.call("tools.call", name="box_restart", args={"name": "d\u3164b", "body": {"name": 2**63 - 1}})
    sizes = {"type": "object", "properties": {"region": {"enum": ["eu", "us"]}, "size": {"type": "integer"}}}
    asked = [
        agent.call("ask", question=f"A {format}?", format=format, **more)["data"]["id"]
        for format, more in {
            "select": {"options": ["left", "right"]},
            "text": {},
            "form": {"schema": sizes, "on_react": "{options: {size: [10, 20]}}"},
        }.items()
    ]
    studio.sees("A form?")
    studio.sees("redis: 1 file mentions it")
    studio.sees(str(2**63 - 1))
    studio.sees(r"d\u3164b")
    assert page.evaluate("document.documentElement.scrollWidth") == 375
    studio.audit()

    studio.field("Answer").fill("Typed before the others go")
    page.get_by_label("Remember").first.select_option("tool")
    kit.call("facts.add", fact="The wiki keeps its sessions in redis")
    studio.press("Approve")
    studio.sees("redis: 1 file and 1 fact mention it")
    assert box.calls == []
    studio.press("Approve")
    expect(page.get_by_role("button", name="Deny")).to_have_count(1)
    studio.press("Deny")
    studio.press("right")
    page.locator("article", has_text="A text?").get_by_role("button", name="Answer").click()
    studio.field("Region").select_option(label="us")
    # The reaction to the last change would be refused, if the answer overtook it.
    with page.expect_response(lambda reply: reply.url.endswith("/react") and '"size":20' in reply.request.post_data):
        page.get_by_role("combobox", name="Size").select_option(label="20")
    page.locator("article", has_text="A form?").get_by_role("button", name="Answer").click()
    studio.sees("Nothing waits for you")

    answers = [kit.call("interactions.show", id=each)["data"]["answer"] for each in asked]
    assert answers == ["right", "Typed before the others go", {"region": "us", "size": 20}]
    wait_until(lambda: box.calls)
    assert [(call.method, call.target) for call in box.calls] == [("DELETE", "/v1/containers/redis")]
    studio.go("tools/grants")
    expect(page.locator("table")).to_contain_text(["box_remove", "box_restart"])
    studio.audit()


def test_memory_is_written_recalled_and_restored(kit, remember, studio):
    page = studio.page
    for number in range(52):
        remember(f"Host number {number} is in the attic, and nobody is to unplug it")
    studio.go("memory/facts")
    studio.press("Show more")
    studio.sees("52 of 52")
    expect(page.locator("tbody tr")).to_have_count(52)
    studio.open("Add a fact")
    studio.field("Fact").fill("Backups run at two")
    studio.field("Detail").fill("By restic")
    studio.press("Add")
    studio.follow("Backups run at two")
    studio.sees("Version 1")
    studio.open("Edit")
    studio.field("Fact").fill("Backups run at three")
    studio.field("Detail").fill("")
    studio.press("Save")
    expect(page.locator("del")).to_have_text(["- fact: Backups run at two", "- detail: By restic"])
    studio.audit()
    studio.press("Restore")
    studio.sees("Version 3")

    studio.go("memory")
    page.keyboard.type("backups")
    expect(page.locator("[data-row]")).to_contain_text("Backups run at two")
    studio.audit()
    studio.go("memory/brief")
    expect(page.locator("pre")).to_contain_text("Host number")
    studio.field("Budget").fill("200")
    studio.sees(f"{kit.call('brief', budget=200)['data']['tokens']} of 200 tokens spent")
    studio.sees("Over the budget")
    studio.audit()

    for view, opener, label, submit in (
        ("log", "Log work", "Summary", "Add"),
        ("vision", "Set a vision", "Text", "Save"),
    ):
        studio.go(f"memory/{view}")
        studio.open(opener)
        studio.field(label).fill("One box")
        studio.press(submit)
        expect(page.locator("tbody")).to_contain_text("One box")

    studio.go("memory/facts/53")
    studio.open("Delete")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Delete")).to_be_focused()
    assert kit.call("facts.get", id="53")["data"]["detail"] == "By restic"
    studio.open("Delete")
    studio.press("Delete")
    studio.sees("50 of 52")


def test_a_tool_is_connected_tried_and_automated(kit, box, agent, studio):
    page = studio.page
    studio.go("tools/connections")
    studio.open("Configure")
    studio.field("Auth").fill("bearer")
    studio.press("Save")
    studio.sees("Saved")
    studio.open("Connect")
    expect(studio.field("API key")).to_have_attribute("type", "password")
    studio.field("API key").fill("a-box-key")
    studio.press("Connect")
    studio.sees("active")

    studio.go("tools")
    page.keyboard.press("/")
    page.keyboard.type("inspect")
    expect(page.locator("tbody tr")).to_have_count(1)
    studio.follow("box_show")
    studio.field("Name").fill("db")
    studio.press("Call")
    studio.sees("GET /v1/containers/db")
    expect(page.locator(".decides")).to_contain_text("Default")
    assert box.calls[0].headers["Authorization"] == "Bearer a-box-key"
    studio.audit()

    provider = {"authorize_url": f"{box.url}/authorize", "token_url": f"{box.url}/token"}
    kit.call("connections.configure", toolkit="box", client_id="client", client_secret="client-secret", **provider)
    studio.go("tools/connections")
    studio.open("Connect")
    studio.press("Connect")
    with page.expect_popup() as consent:
        page.get_by_role("link", name="Go to the provider").click()
    expect(consent.value.locator("body")).to_contain_text("It is connected")
    consent.value.close()
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.locator("tbody").first).to_contain_text("activeoauth2")

    studio.go("automations")
    studio.open("New automation")
    studio.press("Add to Steps")
    typed = {"Name": "nightly", "Cron": "0 3 * * *", "ID": "check", "Tool": "ask", "Args": '{"question": "Go on?"}'}
    for label, text in typed.items():
        studio.field(label).fill(text)
    studio.audit()
    studio.press("Create")
    studio.sees("Next firings")
    studio.open("Edit")
    studio.field("Cron").fill("0 4 * * *")
    studio.press("Save")
    studio.sees("0 4 * * *")
    studio.press("Run")
    studio.sees("It waits for a person")
    studio.audit()
    studio.open("Stop")
    studio.press("Stop")
    expect(page.locator(".title")).to_contain_text("stopped")
    studio.press("Rerun")
    expect(page.locator(".title")).to_contain_text("waiting")
    assert [run["status"] for run in kit.call("runs.list")["data"]] == ["waiting", "stopped"]

    steps = [{"id": name, "tool": "box_show", "args": {"name": name}} for name in ("web", "db")]
    box.answer = lambda seen: (500 if seen.target.endswith("db") else 200, {}, {})
    check = agent.call("automations.add", name="check", when={"topic": "t"}, task={"steps": steps})["data"]
    agent.call("connections.initiate", toolkit="box", api_key="a-box-key")
    studio.go(f"automations/runs/{agent.call('automations.run', id=check['id'])['data']['runId']}")
    expect(page.locator(".title")).to_contain_text("error")
    box.answer = lambda seen: (200, {}, {})
    studio.press("Resume")
    expect(page.locator(".timeline .good .track")).to_have_count(2)
    expect(page.locator(".timeline li").first).to_contain_text(re.compile(r"\d m?s"))
    assert [call.target.split("/")[-1] for call in box.calls[1:]] == ["web", "db", "db"]


@on_two_workers
def test_chat_streams_and_waits_for_an_approval_through_a_reload(kit, model, box, server, visitor, tmp_path):
    studio, page = visitor, visitor.page
    page.goto(kit.call("studio")["data"]["url"])
    studio.sees("Nothing is indexed yet")
    words = ["I will **remove** it:\n\n1. `db`\n   - first\n\n| a | b |\n|---|---|\n| c | d |\n\n", model.gate, "Now."]
    model.will([*words, Call("box_remove", {"name": "db"})], "It is gone.")
    studio.go("chat")
    (tmp_path / "notes.txt").write_text("The db is unused")
    page.locator("[type=file]").set_input_files(tmp_path / "notes.txt")
    studio.sees("notes.txt")
    studio.field("Message").fill("Remove db")
    page.keyboard.press("Enter")
    expect(page.locator(".markdown :is(strong, ol ul, td)")).to_have_text(["remove", "first", "c", "d"])
    model.gate.set()
    studio.sees("asks by chat")
    assert re.search(r"/studio/chat/thr_\w+$", page.url)

    page.reload()
    studio.sees("asks by chat")
    studio.audit()
    assert box.calls == []
    studio.press("Approve")
    studio.sees("It is gone.")
    expect(page.locator(".message")).to_have_count(2)
    expect(page.locator(".call .badge")).to_have_text("ok")
    assert ([call.method for call in box.calls], "notes.txt" in model.heard) == (["DELETE"], True)


def test_access_is_granted_rolled_back_and_seen_in_the_activity(kit, server, studio):
    page = studio.page
    kit.call("roles.create", name="deployer", permissions=["docs:read"])
    studio.go("access/roles/deployer")
    studio.open("Edit")
    studio.field("memory:read").check()
    studio.press("Save")
    expect(page.locator("ins").first).to_have_text("+ permissions: memory:read")
    studio.audit()
    studio.open("Roll back")
    studio.press("Roll back")
    expect(page.locator("del")).to_have_text("- permissions: memory:read")

    studio.go("access")
    studio.open("New key")
    studio.field("Name").fill("ci")
    studio.field("Role").fill("deployer")
    studio.press("Create")
    secret = page.locator(".secret code").inner_text()
    assert [server.get(path, secret).status for path in ("/api/docs", "/api/facts")] == [200, 403]
    studio.press("Done")
    page.locator(".row-link", has_text="ci").click()
    studio.sees("What it has done")
    studio.open("Revoke")
    studio.press("Revoke")
    expect(page.locator(".title")).to_contain_text("revoked")

    studio.follow("What it has done")
    expect(page.locator("tbody tr")).to_contain_text("facts.list")
    studio.sees("1 refused or failed")
    studio.audit()

    studio.go("api")
    page.keyboard.type("facts.add")
    expect(page.locator(".endpoint")).to_have_count(1)
    studio.audit()
    studio.follow("/api/facts")
    studio.field("Fact").fill("It's tried")
    studio.press("Show as curl")
    studio.sees("""-d '{"fact":"It'\\''s tried"}'""")
    studio.press("Send")
    studio.sees('"fact:1"')
    studio.audit()


def test_an_app_is_opened_edited_shared_and_reviewed(kit, model, remember, studio):
    page, frame = studio.page, studio.page.frame_locator("taikit-app iframe")
    remember("Backups run at night")
    table = {"type": "table", "rows": {"jq": "$found.data"}, "columns": [{"label": "Title", "value": {"jq": ".title"}}]}
    design = {"queries": {"found": {"tool": "recall", "args": {"query": "backups"}}}, "view": table}
    app = kit.call("apps.create", name="Memory", **design)["data"]["id"]
    studio.go("apps")
    studio.follow("Memory")
    expect(frame.get_by_role("cell")).to_have_text("Backups run at night")
    studio.open("Edit")
    expect(page.locator("output").first).to_contain_text("Backups run at night")
    studio.field("Label").fill("What we know")
    studio.press("Save")
    expect(frame.get_by_role("columnheader")).to_have_text("What we know")
    expect(page.locator("del")).to_have_count(1)
    studio.press("Restore")
    expect(frame.get_by_role("columnheader")).to_have_text("Title")
    studio.open("Share")
    studio.field("Principal").fill("role:viewer")
    studio.field("Level").select_option(label="viewer")
    studio.press("Share")
    studio.sees("Remove")
    assert [each["principal"] for each in kit.call("apps.shares", id=app)["data"]["grants"]] == ["role:viewer"]

    with page.expect_download() as exported:
        studio.follow("Export")
    studio.go("apps")
    page.locator("[type=file]").set_input_files(exported.value.path())
    expect(frame.get_by_role("cell")).to_have_text("Backups run at night")
    assert app not in page.url

    kit.call("apps.baselines.set", component="search", review=True, **design)
    studio.go("apps/baselines")
    studio.open("Remix")
    studio.press("Remix")
    studio.sees("Remix of")
    model.will(saying("Refused words", "Remixed"), saying("Reviewed words", "Remixed"))
    for version in 2, 3:
        studio.open("Ask for a change")
        studio.field("Instruction").fill("Say it in words")
        studio.press("Change it")
        studio.sees(f"Version {version} waits for review")
        if version == 2:
            studio.open("Reject")
            studio.field("Note").fill("Too blunt")
            studio.press("Reject")
            studio.sees("was rejected. Too blunt")
    studio.go("apps/reviews")
    studio.follow("Remixed")
    expect(page.locator(".card", has_text="waits for review").locator("ins")).to_contain_text(["Reviewed words"])
    studio.press("Approve")
    expect(frame.get_by_text("Reviewed words")).to_be_visible()
    studio.press("Fork")
    studio.sees("Forked")
    assert kit.call("apps.list")["meta"]["available"] == 4
