"""Short ways to describe automations, and to wait for their runs."""

import datetime
import secrets

from standardwebhooks import Webhook

from support.processes import wait_until

NOTE = {"id": "note", "tool": "sessions_add", "args": {"summary": "it ran"}}
RESTART = {"id": "restart", "tool": "box_restart", "args": {"name": "web"}}
REMOVE = {"id": "remove", "tool": "box_remove", "args": {"name": "web"}}


def add(session, *steps, when=None, name=None, **more):
    task = {"steps": list(steps or [NOTE])}
    name, when = name or f"a{secrets.token_hex(4)}", when or {"topic": "go"}
    return session.call("automations.add", name=name, when=when, task=task, **more)["data"]


def decide(session, approval_id, approve=True):
    return session.call("approvals.decide", ids=[approval_id], decision={"approve": approve})["data"]


def granted(session, *steps, **more):
    saved = add(session, *steps, **more)
    decide(session, saved["grantSetId"])
    return saved


def start(session, automation, **event):
    return session.call("automations.run", id=automation["id"], event=event)["data"]["runId"]


def shown(session, run_id):
    return session.call("runs.show", id=run_id)["data"]


def settled(session, run_id, *states):
    """The run, once it has come to one of the states; by default, once it has ended or waits."""
    states = states or ("ok", "error", "waiting", "stopped", "interrupted", "missed")
    wait_until(lambda: shown(session, run_id)["status"] in states)
    return shown(session, run_id)


def run(session, automation, **event):
    return settled(session, start(session, automation, **event))


def runs(session, **filters):
    """Oldest first."""
    return session.call("runs.list", limit=10_000, **filters)["data"][::-1]


def signed(secret, body, message_id=None, age=0):
    """The headers that the standardwebhooks package makes."""
    message_id = message_id or f"msg_{secrets.token_hex(8)}"
    at = datetime.datetime.now(datetime.UTC) - datetime.timedelta(seconds=age)
    headers = {"webhook-id": message_id, "webhook-timestamp": str(int(at.timestamp()))}
    return headers | {
        "webhook-signature": Webhook(secret).sign(message_id, at, body),
        "Content-Type": "application/json",
    }
