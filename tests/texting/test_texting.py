import base64
import hmac
import itertools
import json
import re
from urllib.parse import parse_qs, unquote

import pytest
from standardwebhooks import Webhook

import taikit as library
from support.model import Call
from support.processes import wait_until

pytestmark = [pytest.mark.usefixtures("carrier")]

SECRET = "a-secret-of-some-length"
BEARER = hmac.new(SECRET.encode(), b"taikit-text-inbound", "sha256").hexdigest()
IPHONE = "Mozilla/5.0 (iPhone; CPU iPhone OS 18_0 like Mac OS X) AppleWebKit/605.1.15 Mobile/15E148"
REMOVE = Call("box_remove", {"name": "web"})


class Phone:
    events = itertools.count()

    def __init__(self, server, carrier, number="+15550111"):
        self.server, self.carrier, self.number = server, carrier, number

    def send(self, text, bearer=BEARER, **more):
        body = {"eventId": str(next(self.events)), "channel": "sms", "from": self.number, "text": text}
        body |= {"conversationId": f"c{self.number}", "receivedAt": "2027-01-04T12:00:00Z"} | more
        headers = {"Authorization": f"Bearer {bearer}", "Content-Type": "application/json"}
        return self.server.post("/api/channels/text/inbound", body, headers=headers)

    @property
    def got(self):
        return [
            each["text"] for each in (json.loads(seen.body) for seen in self.carrier.calls) if each["to"] == self.number
        ]

    def exchange(self, text, **more):
        before = len(self.got)
        assert self.send(text, **more).status == 202
        wait_until(lambda: len(self.got) > before)
        return self.got[before]

    def link(self, session):
        assert "is linked" in self.exchange(f"link {session.call('text.link')['data']['code'].lower()}")
        return self


def drained(db):
    wait_until(lambda: not db.rows("SELECT 1 FROM jobs WHERE kind LIKE 'text%'"))


def test_a_phone_is_sent_on_and_anything_else_gets_a_page(server, admin):
    sent_on = server.get("/api/channels/text/link", admin, headers={"User-Agent": IPHONE})
    assert sent_on.status == 302
    assert re.fullmatch(r"sms:\+15550100\?&body=LINK \w{10}", unquote(sent_on.headers["Location"]))
    page = server.get("/api/channels/text/link", admin).body.decode()
    assert ("data:image/svg+xml" in page, "+15550100" in page, re.findall(r'(?:src|href)="http', page)) == (
        True,
        True,
        [],
    )
    assert b"LINK" not in server.get("/api/channels/text/link").body


def test_a_code_works_once_and_expires_and_strangers_are_ignored(model, kit, db, server, carrier, agent):
    phone, stranger = Phone(server, carrier), Phone(server, carrier, "+15550199")
    assert [phone.send("Hi", bearer=each).status for each in ("", SECRET)] == [401, 401]
    expired = agent.call("text.link")["data"]["code"]
    with db.transaction():
        db.run("UPDATE tokens SET expires_at = 1 WHERE kind = 'text'")
    stranger.send(expired), drained(db)
    code = agent.call("text.link")["data"]["code"]
    phone.exchange(f"LINK {code}"), stranger.send(code), stranger.send("Hello"), drained(db)
    assert (stranger.got, model.requests, agent.call("text.status")["data"]) == (
        [],
        [],
        {"linked": True, "phone": phone.number},
    )
    assert kit.call("text.secrets")["data"]["bearer"] == BEARER
    Webhook(kit.call("text.secrets")["data"]["webhookSecret"]).verify(
        carrier.calls[0].body, dict(carrier.calls[0].headers)
    )
    agent.call("text.unlink"), phone.send("Hello"), drained(db)
    assert (model.requests, agent.call("text.status")["data"]) == ([], {"linked": False})


def test_texts_are_answered_once_each_and_in_order(model, kit, db, server, carrier, agent):
    phone = Phone(server, carrier).link(agent)
    model.will([model.gate, "re 0"], "re 1", "re 2")
    assert [phone.send(f"text {at}", eventId=f"e{at}").status for at in (0, 1, 0, 2, 1)] == [202] * 5
    model.gate.set(), drained(db)
    assert (phone.got[1:], re.findall(r"text \d", model.heard)) == (
        ["re 0", "re 1", "re 2"],
        ["text 0", "text 1", "text 2"],
    )
    [thread] = agent.call("threads.list")["data"]
    kit.call("threads.mode", id=thread["id"], mode="manual")
    kit.call("threads.reply", id=thread["id"], text="A person here")
    wait_until(lambda: phone.got[-1] == "A person here")
    kit.call("threads.mode", id=thread["id"], mode="agent"), kit.call("keys.revoke", id="agent")
    phone.send("Hello"), drained(db)
    assert len(model.requests) == 3


def test_a_yes_settles_only_the_ask_that_was_sent_there(model, kit, db, box, server, carrier, new_key):
    kit.call("principals.create", name="owner", kind="human", role="admin")
    person = library.connect(server.url, new_key(principal="owner", role="admin"))
    phone = Phone(server, carrier).link(person)
    elsewhere = person.call("tools.call", name="box_remove", args={"name": "db"})["data"]["approvalId"]
    assert phone.exchange("yes") == "Done."
    for answer, told, calls in (
        ("No", "Done.", 0),
        ("yes please", "That request is called off.", 0),
        ("YES!", "Done.", 1),
    ):
        model.will(["It is live.", REMOVE])
        asked = phone.exchange("Remove it")
        assert (asked.startswith('It is live.\nMay I run box_remove {"name":"web"}?'), asked[-10:]) == (
            True,
            "YES or NO.",
        )
        assert (phone.exchange(answer), len(box.calls)) == (told, calls)
        drained(db)
    model.will(REMOVE)
    phone.exchange("Remove it"), phone.exchange("yes", conversationId="a group")
    assert (len(box.calls), kit.call("approvals.show", id=elsewhere)["data"]["state"]) == (1, "pending")
    assert (phone.exchange("yes"), len(box.calls)) == ("Done.", 2)


def test_a_service_cannot_approve_its_own_call_by_text_but_can_call_it_off(model, kit, box, server, carrier, admin):
    phone = Phone(server, carrier).link(library.connect(server.url, admin))
    model.will(REMOVE)
    assert "Someone else has to approve" in phone.exchange("Remove it")
    assert ("ask a person" in phone.exchange("yes"), "called off" in phone.exchange("no")) == (True, True)
    assert (box.calls, kit.call("inbox")["data"], "wrong, used" in phone.exchange("LINK ABCDEFGHJK")) == ([], [], True)


@pytest.mark.databases("sqlite")
def test_replies_go_through_twilios_api_in_pieces(model, kit, db, serve, carrier):
    phone = Phone(serve(TAIKIT_TEXT_ACCOUNT="AC1", TAIKIT_TEXT_TOKEN="token"), carrier)
    model.will("a&b=é " * 400)
    phone.send(kit.call("text.link")["data"]["code"]), phone.send("Hello"), drained(db)
    sent = [parse_qs(seen.body.decode()) for seen in carrier.calls[1:]]
    assert ("".join(each["Body"][0] for each in sent), len(sent)) == (("a&b=é " * 400).strip(), 2)
    assert (sent[0]["To"], sent[0]["From"]) == ([phone.number], ["+15550100"])
    assert carrier.calls[1].target == "/2010-04-01/Accounts/AC1/Messages.json"
    assert carrier.calls[1].headers["Authorization"] == "Basic " + base64.b64encode(b"AC1:token").decode()
