"""The one form: the jq editor wherever it is declared, refusals in place, and every operation of the contract."""

import json

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.databases("sqlite")

JQ = {
    "x-tai42-expression": {
        "language": "jq",
        "label": "host",
        "blurb": "The machine in question.",
        "keys": [{"name": "port", "gloss": "Where it listens."}],
        "variables": [{"name": "step", "blurb": "How far on.", "sample": 2}],
        "sample": {"port": 5432},
    }
}
TEXT = {"type": "string"}
SCHEMA = {
    "type": "object",
    "$defs": {"text": TEXT, "tree": {"type": "object", "properties": {"branch": {"$ref": "#/$defs/tree"}}}},
    "properties": {
        "referred": {"$ref": "#/$defs/text"} | JQ,
        "either": {"anyOf": [TEXT, {"type": "integer"}, {"type": "null"}]} | JQ,
        "listed": {"type": "array", "items": TEXT | JQ},
        "named": {"type": "object", "additionalProperties": TEXT | JQ},
        "foreign": TEXT | {"x-tai42-expression": {"language": "cel"}},
        "tree": {"$ref": "#/$defs/tree"},
    },
}

_DRAW_ALL = """async () => {
    const at = path => import(new URL(path, document.querySelector("link[rel=icon]").href));
    const [{ operationNames }, { operationForm }] = await Promise.all([at("core/api.js"), at("form/operation.js")]);
    const unlabelled = [];
    for (const name of operationNames) {
        const { node } = await operationForm(name, { showAll: true });
        document.body.append(node);
        const controls = [...node.querySelectorAll("input, select, textarea")];
        if (controls.some(each => !each.labels.length && !each.ariaLabel)) unlabelled.push(name);
        node.remove();
    }
    return [operationNames.length, unlabelled];
}"""


_READ_BACK = """async ([name, values]) => {
    const { operationForm } = await import(new URL("form/operation.js", document.querySelector("link[rel=icon]").href));
    return (await operationForm(name, { values })).read();
}"""


def test_the_jq_editor_stands_wherever_a_schema_declares_it(kit, agent, studio):
    page = studio.page
    asked = agent.call("ask", question="Which?", format="form", schema=SCHEMA)["data"]["id"]
    studio.go("inbox")
    studio.press("Add to Listed")
    studio.press("Add to Named")
    studio.field("Named name 1").fill("next")
    expect(page.locator(".jq")).to_have_count(4)
    for label in "Referred", "Either", "Listed 1", "Named value 1":
        editor = studio.field(label).locator("..")
        expect(editor).to_contain_text(". is the hostThe machine in question.")
        editor.get_by_role("button", name=".port").click()
        page.keyboard.type(" + ")
        editor.get_by_role("button", name="$step").click()
        expect(editor.locator("output")).to_have_text("5434")
    studio.field("Referred").fill(".port +")
    expect(studio.field("Result of Referred")).to_contain_text("syntax error")
    page.locator("input[name=foreign]").fill("a > 1")
    studio.audit()
    studio.press("Answer")
    studio.sees("Nothing waits for you")
    typed = ".port + $step"
    expected = {"referred": ".port +", "either": typed, "listed": [typed], "named": {"next": typed}, "foreign": "a > 1"}
    assert kit.call("interactions.show", id=asked)["data"]["answer"] == expected


def test_refusals_are_marked_in_place_and_every_operation_has_a_form(kit, studio):
    page = studio.page
    studio.go("automations")
    studio.open("New automation")
    studio.press("Add to Steps")
    studio.field("Args").fill("{not json")
    studio.press("Create")
    expect(studio.field("Args")).to_have_accessible_description(
        "Taken as they are. Must be JSON, in which text has double quotes"
    )

    for label, text in {"Args": "", "Topic": "Not A Segment", "ID": "1st", "Tool": "impact"}.items():
        studio.field(label).fill(text)
    studio.press("Create")
    invalid = page.locator("[aria-invalid=true]")
    expect(invalid).to_have_count(3)
    assert [each.get_attribute("name") for each in invalid.all()] == ["name", "when.topic", "task.steps.0.id"]
    expect(page.locator(".fault:visible")).to_contain_text(
        ["Is required", "Must be one path segment", "Must be a name"]
    )
    expect(invalid.first).to_be_focused()
    studio.was_refused((422, "/api/automations"))

    for label, text in {"Name": "deploys", "Topic": "deploy", "ID": "first"}.items():
        studio.field(label).fill(text)
    studio.field("Kind of Args expr").select_option(label="Templated")
    page.locator("[name='task.steps.0.argsExpr.kwargs']").fill('{"field": "host"}')
    studio.field("Content").fill("{subject: .event[$field]}")
    expect(studio.field("Result of Content")).to_have_text(json.dumps({"subject": "db"}, separators=(",", ":")))
    studio.press("Create")
    expect(page.locator("h1")).to_have_text("deploys")
    [step] = kit.call("automations.list")["data"][0]["task"]["steps"]
    assert step["argsExpr"] == {"content": "{subject: .event[$field]}", "kwargs": {"field": "host"}}

    drawn, unlabelled = page.evaluate(_DRAW_ALL)
    assert (drawn > 200, unlabelled) == (True, [])

    # What no control can hold is kept while its neighbour is edited.
    query = {"tool": "recall", "args": {"query": "backups", "project": ""}}
    view = {"type": "table", "rows": [], "columns": [{"label": "Two\r\nlines", "value": ""}]}
    app = {"id": "a", "name": "A", "queries": {"found": query}, "view": view}
    assert page.evaluate(_READ_BACK, ["apps.save", app]) == app


def test_an_answer_gives_up_the_reaction_that_it_overtakes(kit, agent, studio):
    page, held = studio.page, []
    schema = {"type": "object", "properties": {"region": {"enum": ["eu", "us"]}}}
    asked = agent.call("ask", question="Where?", format="form", schema=schema, on_react="{}")["data"]["id"]
    page.route("**/react", lambda route: held.append(route))
    page.get_by_role("link", name="Inbox").click()
    with page.expect_request("**/react"):
        studio.field("Region").select_option(label="us")
    with page.expect_event("requestfailed", lambda request: request.url.endswith("/react"), timeout=20_000):
        page.get_by_role("button", name="Answer").click()
    studio.sees("Nothing waits for you")
    expect(page.locator(".toast.bad")).to_have_count(0)
    assert kit.call("interactions.show", id=asked)["data"]["answer"] == {"region": "us"}
