import email
import email.policy
import json

import pytest
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook

from support.automations import NOTE, add, run
from support.machine import reserved_port
from support.processes import taikit
from taikit.core.errors import Forbidden

ODD = "<!channel> é =?utf-8?q?=0D=0ABcc:_x@example.com?=\r\nX-Evil: 1"


def channel(kit, kind, address, **more):
    return kit.call("channels.add", name=kind, kind=kind, address=address, **more)["data"]


def test_a_webhook_is_signed_and_tried_again(kit, db, upstream):
    secret = channel(kit, "webhook", f"{upstream.url}/hook/hunter2")["secret"]
    upstream.answer = lambda seen: (500 if len(upstream.calls) == 1 else 204, {}, {})
    assert taikit("notify", "Done 🎉").status == 0
    listed = kit.call("channels.list")["data"]
    assert "answered 500" in listed[0]["error"]
    assert "channels-failing" in [each["code"] for each in kit.call("doctor")["data"]["findings"]]
    assert "hunter2" not in str([listed, db.rows("SELECT * FROM channels"), db.rows("SELECT * FROM jobs")])
    with db.transaction():
        db.run("UPDATE jobs SET due_at = 0 WHERE kind = 'notice'")
    kit.call("tick")
    first, second = (Webhook(secret).verify(seen.body, dict(seen.headers)) for seen in upstream.calls)
    assert (first, first["data"]["message"], kit.call("channels.list")["data"][0]["error"]) == (second, "Done 🎉", None)


def test_text_stays_text_on_slack_and_ntfy(kit, upstream):
    channel(kit, "slack", f"{upstream.url}/slack")
    channel(kit, "ntfy", f"{upstream.url}/ntfy".replace("//", "//me:p%40ss@"))
    kit.call("notify", message=ODD)
    ntfy, slack = sorted(upstream.calls, key=lambda seen: seen.target)
    assert json.loads(slack.body)["text"].startswith("&lt;!channel&gt; é")
    assert (ntfy.body.decode(), ntfy.headers["X-Evil"], ntfy.headers["Authorization"]) == (
        ODD,
        None,
        "Basic bWU6cEBzcw==",
    )


@pytest.fixture
def mailbox():
    class Handler(list):
        async def handle_DATA(self, server, session, envelope):
            self.append(envelope)
            return "250 OK"

    with reserved_port() as port:
        controller = Controller(Handler(), hostname="127.0.0.1", port=port, ready_timeout=60)
        controller.start()
        yield f"smtp://127.0.0.1:{port}", controller.handler
        controller.stop()


def test_mail_goes_to_those_named_alone(kit, mailbox):
    address, received = mailbox
    assert taikit("channels", "add", "mail", "smtp", "--to", "ops@example.com", stdin=address.encode()).status == 0
    kit.call("notify", message=ODD)
    [envelope] = received
    mail = email.message_from_bytes(envelope.content, policy=email.policy.default)
    assert (envelope.rcpt_tos, mail["X-Evil"], mail["Bcc"]) == (["ops@example.com"], None, None)
    assert mail.get_content().strip() == ODD


def test_approvals_questions_and_failures_go_out_and_arguments_do_not(kit, box):
    channel(kit, "webhook", f"{box.url}/hook", only=["approval", "question", "failure"])
    kit.call("notify", message="not wanted")
    kit.call("tools.call", name="box_remove", args={"name": "hunter2"})
    kit.call("ask", question="Go on?")
    failing = add(kit, NOTE | {"argsExpr": 'error("hunter2")'})
    run(kit, failing), run(kit, failing)
    assert [json.loads(seen.body)["data"]["kind"] for seen in box.calls] == ["approval", "question", "failure"]
    assert not any(b"hunter2" in seen.body for seen in box.calls)
    assert len(kit.call("notifications.list", kind="failure")["data"]) == 2


def test_only_an_admin_adds_a_channel_and_one_can_be_for_one_principal(kit, agent, upstream):
    with pytest.raises(Forbidden):
        channel(agent, "slack", upstream.url)
    channel(kit, "slack", upstream.url, principal="agent")
    assert [kit.call("notify", message="x", to=to)["data"]["channels"] for to in (None, "agent")] == [[], ["slack"]]
    assert len(agent.call("notifications.list")["data"]) == 1
