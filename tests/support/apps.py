"""Short ways to describe apps."""

import json

CONTAINERS = [{"name": "web", "state": "running", "size": 3}, {"name": "db", "state": "exited", "size": 5}]
RESTART = {"type": "button", "label": "Restart", "tool": "box_restart", "args": {"name": {"jq": ".name"}}}
TABLE = {
    "type": "table",
    "rows": {"jq": "$all"},
    "columns": [{"label": "Name", "value": {"jq": ".name"}}],
    "buttons": [RESTART],
}
ALL = {"all": {"tool": "box_list"}}


def jq(expression):
    return {"jq": expression}


def text(value):
    return {"type": "text", "text": value}


def stack(*children):
    return {"type": "stack", "children": list(children)}


def create(session, view=TABLE, queries=ALL, name="Boxes", **more):
    return session.call("apps.create", name=name, queries=queries, view=view, **more)["data"]


def opened(session, app, **more):
    return session.call("apps.open", id=app["id"], **more)["data"]


def saying(words, name="Boxes"):
    """A model's answer."""
    return f"Here it is:\n```json\n{json.dumps({'name': name, 'view': text(words)})}\n```"


def listing(box, containers=CONTAINERS):
    otherwise = box.answer
    box.answer = lambda seen: (200, containers, {}) if seen.target == "/v1/containers" else otherwise(seen)
