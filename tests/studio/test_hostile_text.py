"""Whatever is stored is shown as text. The same walk puts each view that no other test does before axe."""

import pytest
from playwright.sync_api import expect

from support.model import Call, talk, thread_of

pytestmark = pytest.mark.databases("sqlite")

MARKUP = "<img src=x onerror=alert(1)>"
HOSTILE = f"\"'>{MARKUP} [a](javascript:alert(1)) ![b](http://127.0.0.1/b.png) needle"
NAME = f"\"'>{MARKUP}"
ATTRIBUTES = {"onerror": "alert(1)"}
SENSELESS_SCHEMAS = [
    {"properties": {name: {"$ref": "#"} for name in "abcdef"}, "required": list("abcdef")},
    {"properties": {"a": {"type": "string", "x-tai42-expression": {"language": "jq", "label": ATTRIBUTES}}}},
    {"properties": {"a": {"type": "string", "x-tai42-expression": {"language": "jq", "keys": 5}}}},
]


def store_everywhere(kit, server, agent, model, box, ingest):
    """Gives each view that shows some of it."""

    def call(operation, /, **fields):
        return kit.call(operation, **fields)["data"]

    ingest({f"{MARKUP}.env": f"PORT=5432 # {HOSTILE}\n", "notes.md": HOSTILE}, project=NAME)
    call("facts.add", fact=HOSTILE, detail=HOSTILE, category=NAME, topic_key=NAME, scope=f"project:{NAME}")
    call("sessions.add", summary=HOSTILE, details=HOSTILE, project=NAME, agent=NAME, machine=NAME, tags=[MARKUP])
    call("vision.set", text=HOSTILE)
    call("notify", message=HOSTILE, title=NAME)
    call("rules.add", action="ask", tools=["box_remove"], note=HOSTILE, condition=f'.name == "{MARKUP}"')
    call("tools.edit", name="box_remove", description=HOSTILE)
    call("roles.create", name="odd", description=HOSTILE)
    principal = call("principals.create", name=NAME)["id"]
    key = call("keys.create", name=NAME, principal=principal, condition=f'"{MARKUP}" != ""')["id"]
    server.get("/api/doctor", call("keys.create", name="refused", principal=principal)["key"])
    step = {"id": "look", "tool": "impact", "args": {"subject": NAME}}
    automation = call("automations.add", name=NAME, description=HOSTILE, when={"topic": "t"}, task={"steps": [step]})
    run = call("automations.run", id=automation["id"], event=HOSTILE)["runId"]
    agent.call("tools.call", name="box_remove", args={"name": HOSTILE})
    fields = {NAME: {"enum": [HOSTILE], "title": NAME, "description": HOSTILE}}
    agent.call("ask", question=HOSTILE, format="form", schema={"type": "object", "properties": fields})
    for schema in SENSELESS_SCHEMAS:
        agent.call("ask", question="And this?", format="form", schema={"type": "object"} | schema)
    agent.call("ask", question=HOSTILE, options=[NAME, "other"])
    box.answer = lambda seen: (200, {HOSTILE: HOSTILE}, {})
    model.will([HOSTILE, Call("box_show", {"name": NAME})], f"```\n{HOSTILE}\n```\n# {HOSTILE}")
    thread = thread_of(talk(agent, HOSTILE))
    client = {"client_name": NAME, "redirect_uris": [f"{server.url}/back"], "token_endpoint_auth_method": "none"}
    assert server.post("/api/mcp/register", client).status == 201
    design = {"name": NAME, "description": HOSTILE, "view": {"type": "text", "text": HOSTILE}}
    call("apps.baselines.set", component="odd", review=True, **design)
    app = call("apps.seed", component="odd")["id"]
    call("apps.save", id=app, **design | {"view": {"type": "markdown", "text": HOSTILE}})
    call("apps.share", id=app, principal=principal, level="viewer")
    audited_elsewhere = [
        *("impact?subject=needle", "inbox", "memory?query=needle", "memory/facts/1", "memory/docs/2", "memory/brief"),
        *("tools/catalog/box_remove", f"automations/runs/{run}", "access/roles/odd", "activity", f"chat/{thread}"),
    ]
    others = [
        *("inbox/notifications", "memory/facts", "memory/log", "memory/log/1", "memory/vision", "memory/vision/1"),
        *("memory/docs", "tools?source=box", "tools/rules", "automations", f"automations/all/{automation['id']}"),
        *("automations/runs", "access/keys", f"access/keys/{key}", "access/principals"),
        *(f"access/principals/{principal}", "access/roles", "access/clients"),
        *("apps", f"apps/all/{app}", "apps/baselines", "apps/reviews"),
    ]
    return audited_elsewhere, others


def test_hostile_text_stays_text_in_every_view(kit, model, box, ingest, server, agent, studio):
    page, asked_for = studio.page, []
    page.on("request", lambda request: asked_for.append(request.url))
    audited_elsewhere, others = store_everywhere(kit, server, agent, model, box, ingest)
    for view in (*audited_elsewhere, *others):
        studio.go(view)
        expect(page.locator("main"), view).to_contain_text(MARKUP)
        assert page.locator("main :is(img, [onerror], [href^=javascript])").count() == 0, view
        if view in others:
            studio.audit(dark=False)
    for view in "memory/roots", "tools/connections":
        studio.go(view)
        studio.audit(dark=False)
    assert [url for url in asked_for if not url.startswith((f"{server.url}/", "data:")) or url.endswith("/x")] == []
