"""One principal can neither read nor change another's things, by any operation of the table.

Ada and Bob have the same role: an editor's, and the making of keys and tokens. Ada has one of everything, with SECRET
wherever it can hold text. A new operation fails the first test until it is in one of the groups below.
"""

import re
from collections import defaultdict
from types import SimpleNamespace
from unittest.mock import Mock
from urllib.parse import quote, urlencode

import pytest

import taikit as library
from support import apps, automations
from support.door import Browser, Client
from support.model import Call, thread_of, until
from support.processes import wait_until
from taikit.access.roles import BUILT_IN
from taikit.store.tables import TABLES
from taikit.table import table
from taikit.texting import links

SECRET = "for-ada-alone"
PERMISSIONS = [*BUILT_IN["editor"].definition.permissions, "keys:write", "tokens:write"]
TASK = {"steps": [automations.NOTE]}
VIEW = apps.text("Bob was here")
DECIDING = ("approvals.decide", "approvals.revoke")
SEARCHES = {"impact": {"subject": "5432"}, "impact.many": {"subjects": ["5432"]}, "recall": {"query": "5432"}}
SEARCHES |= {"docs.list": {}}


def in_order(names):
    """`a.b,c` is a.b and a.c."""
    noun, dot, verbs = names.rpartition(".")
    return [f"{noun}{dot}{verb}" for verb in verbs.split(",")]


def named(text):
    return {name for names in text.split() for name in in_order(names)}


# Their permission is one over other people, or over the installation, and the role lacks it.
PRIVILEGED = named("""
    keys.list,show,check members.actions,invoke principals.create,list,show,edit,disable,enable,sign-out,delete
    roles.create,list,show,edit,grants,history,rollback,delete
    apps.baselines.set,delete apps.reject-review,approve-review
    tools.import,add,reload,remove,sources,edit connections.configure mcp.servers.add,remove guard.freeze,unfreeze
    rules.add,list,remove channels.add,list,remove threads.mode,reply text.secrets docs.ingest impact.scan
    config.show,get,set,unset,check,reload db.status,migrate,copy backup restore export import doctor doctor.fix
    packs.preview,install,update,list,search,uninstall plugins.list jobs.list tick embed metrics
""")
# The team's, by design: whoever has the permission reads and changes them.
SHARED = named("""
    facts.add,list,get,edit,history,restore,delete sessions.add,list,get,timeline,edit,delete
    vision.set,list,get,edit,delete tools.list,search,show guard.status mcp.servers.list apps.baselines.list
    resources.list,show,get docs.roots emit topics.receive
""")
# They name no stored thing of anyone's.
IMPERSONAL = named("""
    health llms openapi status jwks whoami expressions.eval slots.script threads.warm studio text.link,link-page
    doctor.base-url,machines,present,present-echo,act-as,act-as-echo
    mcp.resource,resource-at-root,issuer,issuer-at-root,card,card-at-root,card-as-file,connect,register
    apps.create,import ask notify triggers.create login.page,begin
""")
# What opens them is a secret that only its owner was given. The tests of each feature try wrong ones.
BY_SECRET = named("""
    setup keys.claim login logout login.return,finish,follow connections.callback webhooks.receive triggers.receive
    interactions.callback,callback-page,media text.inbound mcp.authorize,consent,federate,vouch,token,revoke
    approvals.submit
""")
# It needs a plugin, and mints through the same checks as keys.create.
OF_PLUGINS = {"keys.link"}
# They only carry calls of the other operations.
CARRYING = named("mcp.post,post-to-server,listen,listen-to-server,end,end-on-server")


def on_things(ada):
    """Bob has to be refused each, and Ada is not. What ends a thing comes after what needs it."""
    app, automation, run = {"id": ada.app}, {"id": ada.automation}, {"id": ada.run}
    thread, question, connection = {"id": ada.thread}, {"id": ada.question}, {"id": ada.connection}
    groups = [
        ("apps.show,history,open,ship-diff,shares,export,fork", app),
        ("apps.bundle", app | {"hash": ada.bundle}),
        ("apps.call", app | {"ref": "box_restart", "args": {"name": "web"}}),
        ("apps.place", app | {"slot": "home"}),
        ("apps.share", app | {"principal": "role:viewer", "level": "viewer"}),
        ("apps.unshare", app | {"principal": "role:viewer"}),
        ("apps.save", app | {"name": "Mine", "view": VIEW}),
        ("apps.restore", app | {"version": 1}),
        ("apps.edit", app | {"instruction": "Say more"}),
        ("apps.props", {"id": ada.remix, "props": {"a": 2}}),
        ("apps.reseed", {"id": ada.remix}),
        ("apps.approve-in-client", {"appId": ada.remix}),
        ("apps.delete", app),
        ("runs.show,stop,rerun,resume", run),
        ("automations.dry-run,run,disable,enable", automation),
        ("automations.edit", automation | {"task": TASK}),
        ("automations.delete", automation),
        ("hooks.remove", {"id": ada.hook}),
        ("triggers.revoke", {"id": ada.trigger}),
        ("threads.steer", thread | {"text": "Stop"}),
        ("threads.heartbeat,show,stop,stream", thread),
        ("threads.send", {"threadId": ada.thread, "message": "Go on"}),
        ("threads.delete", thread),
        ("files.read,download,delete", {"id": ada.file}),
        ("approvals.show,page", {"id": ada.approval}),
        ("approvals.decide", {"ids": [ada.approval], "decision": {"approve": False}}),
        ("approvals.revoke", {"id": ada.approval}),
        ("grants.revoke", {"id": ada.grant}),
        ("interactions.show,react", question),
        ("interactions.answer", question | {"answer": {}}),
        ("interactions.cancel", question),
        ("connections.show", connection),
        ("connections.reconnect", connection | {"apiKey": "a:b"}),
        ("connections.sub-services", connection | {"subServices": []}),
        ("connections.delete", connection),
        ("resources.set", {"id": "note", "text": "Mine"}),
        ("resources.delete", {"id": "note"}),
        ("docs.get", {"id": ada.doc}),
        ("get", {"typedId": ada.doc}),
        ("docs.stamps,upload", {"machine": "laptop", "path": "/etc"}),
        ("docs.forget", {"id": "etc"}),
        ("mcp.clients.revoke", {"id": ada.client}),
        ("keys.create", {"name": "another", "principal": "ada"}),
        ("keys.invite", {"name": "ada"}),
        ("keys.edit", {"id": ada.key, "role": "viewer"}),
        ("keys.rotate,revoke", {"id": ada.key}),
    ]
    return [(name, data) for names, data in groups for name in in_order(names)]


def on_lists(ada):
    """Ada's things are in her answer, and not in Bob's."""
    lists = "apps.list,placements slots.list runs.list triggers.list threads.list files.list approvals.list grants.list"
    lists += " inbox interactions.list notifications.list connections.list mcp.clients.list activity"
    return [
        *((name, {}) for name in sorted(named(lists))),
        *SEARCHES.items(),
        *((name, data | {"scopes": ["ada"]}) for name, data in SEARCHES.items()),
        ("activity", {"principal": "ada"}),
        ("runs.list", {"owner": "ada"}),
        ("runs.list", {"automationId": ada.automation}),
        ("interactions.list", {"all": "true"}),
        ("automations.show", {"id": ada.automation}),
        ("text.status", {}),
    ]


def on_namesakes(ada):
    """Bob's own, under the names that Ada has used; and what tells of her things only that they exist."""
    automation = {"name": "nightly", "when": {"topic": "go"}, "task": TASK}
    return [
        ("automations.apply", {"folder": "ops", "automations": []}),
        ("automations.add", automation),
        ("automations.draft", automation | {"name": "drafted"}),
        ("hooks.add", {"topic": "deployed", "tool": "notify"}),
        ("apps.seed", {"component": "card", "slot": "home"}),
        ("apps.unplace", {"id": ada.app, "slot": "home"}),
        ("slots.report", {"slots": [{"id": "home", "label": "Bob's"}]}),
        ("files.upload", b"Bob's"),
        ("connections.initiate", {"toolkit": "box", "apiKey": "bob:password"}),
        ("tools.call", {"name": "box_remove", "args": {"name": "web"}}),
        ("guard.explain", {"name": "box_restart", "args": {"name": "web"}}),
        ("tools.impact", {"tools": ["box_restart"]}),
        ("tokens.create", {"subject": "user-42"}),
        ("brief", {"query": "5432"}),
        *((name, {}) for name in sorted(named("automations.list hooks.list apps.review-queue connections.catalog"))),
        ("activity-counts", {}),
        ("docs.prune", {}),
        ("text.unlink", {}),
    ]


def status_of(server, key, name):
    route = table().entry(name).route
    return server.request(
        route.method, route.path(defaultdict(lambda: "ada")), {} if route.has_body else None, key
    ).status


def send(server, key, name, data):
    route = table().entry(name).route
    if isinstance(data, bytes):
        return server.post(f"{route.template}?name=notes.txt", data, key, headers={"x-taikit-upload": "1"})
    path = re.sub(r"\{(\w+)\}", lambda at: quote(str(data[at[1]]), safe=""), route.template)
    rest = {field: value for field, value in data.items() if f"{{{field}}}" not in route.template}
    # A call's owner decides it only when signed in.
    signed_in = Browser(server, key).headers | {"Content-Type": "application/json"} if name in DECIDING else {}
    target, body = (path, rest) if route.has_body else (f"{path}?{urlencode(rest, doseq=True)}", None)
    return server.request(route.method, target, body, None if signed_in else key, signed_in)


def is_refusal(reply):
    """Two operations on a turn answer as they do when there is none."""
    return reply.status in (403, 404) or reply.body in (b'{"data":{"active":false}}', b'{"data":{"landed":false}}')


def stored(db):
    """Every row, without what a mere visit or the passing of time changes."""
    busy = named("audit jobs rates servers word_backlog word_totals fact_counts")
    return {
        (each.name, row)
        for each in TABLES
        if each.name not in busy
        for row in db.rows(f"SELECT {', '.join(each.columns.replace('last_used_at', '').split())} FROM {each.name}")
    }


@pytest.fixture
def people(kit, model, carrier, box, serve):
    """The server, and a key of each. Ada alone holds the lane `ada`."""
    kit.call("roles.create", name="member", permissions=PERMISSIONS, tools=["*"])
    kit.call("connections.configure", toolkit="box", auth="basic", required=False)
    kit.call("apps.baselines.set", component="card", view=apps.text("A card"), props={"a": 1}, review=True)
    keys = []
    for name, lanes in (("ada", ["ada"]), ("bob", [])):
        kit.call("principals.create", name=name, kind="human", role="member", lanes=lanes)
        link = kit.call("keys.invite", name=name, role="member", lanes=lanes)["data"]["url"]
        keys.append(kit.call("keys.claim", token=link)["data"]["key"])
    return serve("--dev", "--workers", "1"), *keys


@pytest.fixture
def ada(people, kit, db, model):
    server, key, _ = people
    session = library.connect(server.url, key)

    def made(operation, field="id", /, **data):
        return session.call(operation, **data)["data"][field]

    own, text = SimpleNamespace(), f"port 5432 {SECRET}"
    minted = session.call("keys.create", name="script", role="member")["data"]
    # Nobody decides or answers with the key that asked.
    own.key, script = minted["id"], library.connect(server.url, minted["key"])
    own.connection = made("connections.initiate", toolkit="box", api_key=f"ada:{SECRET}")
    own.app = apps.create(session, apps.stack(apps.text(text), apps.RESTART | {"args": {"name": "web"}}), {})["id"]
    own.bundle = made("apps.open", "bundle", id=own.app)
    own.remix = made("apps.seed", component="card")
    session.call("apps.place", id=own.app, slot="home")
    session.call("slots.report", slots=[{"id": "home", "label": SECRET}])
    steps = [{"id": "a", "tool": "box_restart", "args": {"name": text}}]
    nightly = {"name": "nightly", "when": {"every": "1d"}, "task": {"steps": steps}}
    session.call("automations.apply", folder="ops", automations=[nightly])
    own.automation = made("automations.show", id="nightly")
    own.run = automations.run(session, {"id": own.automation}, note=SECRET)["id"]
    own.hook = made("hooks.add", topic="deployed", tool="notify", args={"message": text})
    own.trigger = made("triggers.create", topic="go", name=SECRET)
    own.file = session.upload("notes.txt", text.encode())["data"]["id"]
    model.will(Call("box_remove", {"name": "db"}))
    own.thread = thread_of(until(session.stream("threads.send", message=text), "tool-approval-request"))
    own.question = script.call("ask", question=text, to="ada", schema={"type": "object"})["data"]["id"]
    granted = made("tools.call", "approvalId", name="box_restart", args={"name": SECRET})
    kit.call("approvals.decide", ids=[granted], decision={"approve": True, "remember": {"reach": "tool"}})
    own.grant = session.call("grants.list")["data"][0]["id"]
    own.approval = script.call("tools.call", name="box_remove", args={"name": SECRET})["data"]["approvalId"]
    session.call("resources.set", id="note", text="For the team")
    session.call("docs.upload", machine="laptop", path="/etc", scope="ada", files=[{"path": "a", "text": text}])
    own.doc = f"doc:{db.value('SELECT id FROM docs')}"
    client = Client(server)
    client.tokens(Browser(server, key))
    own.client = client.id
    session.call("tokens.create", subject="user-42")
    code = re.search("[A-Z0-9]{10}", str(session.call("text.link")).replace("+15550100", ""))[0]
    with db.transaction():
        assert links.redeem(db, code, "+15550199")
    wait_until(lambda: not db.row("SELECT 1 FROM jobs WHERE kind IN ('approval', 'run') OR state = 'running'"))
    return own


@pytest.mark.databases
def test_each_operation_is_in_one_group():
    tried = [{name for name, _ in calls(Mock())} for calls in (on_things, on_lists, on_namesakes)]
    groups = [*tried, PRIVILEGED, SHARED, IMPERSONAL, BY_SECRET, OF_PLUGINS, CARRYING]
    assert sorted(name for group in groups for name in group) == sorted(table().entries)


def test_nothing_of_anothers_is_read_or_changed(people, ada, db, box):
    server, adas, bobs = people
    before, wrong = stored(db), []
    box.calls.clear()

    def as_bob(name, data, hidden):
        reply = send(server, bobs, name, data)
        wrong.extend(f"{name} shows {each}" for each in hidden if each.encode() in reply.body and each not in str(data))
        if changed := before - stored(db):
            wrong.append(f"{name} changes {sorted({row[0] for row in changed})}")
            before.difference_update(changed)
        return reply

    # That an automation exists, and its id, is for everyone to see; and `impact` cites what it may not quote.
    ids = [at for name, at in vars(ada).items() if name not in ("automation", "hook", "doc")]
    for name, data in on_lists(ada):
        telling = [SECRET, "0199", *([] if name.startswith("impact") else [*ids, ada.doc])]
        reply = as_bob(name, data, telling)
        meta = reply.json.get("meta", {})
        if meta.get("available") != meta.get("returned") or reply.status not in (200, 403, 404):
            wrong.append(f"{name} counts what it does not show, or fails: {reply.body[:200]}")
        hers = send(server, adas, name, data | ({"scopes": ["ada"]} if name in SEARCHES else {}))
        if not any(each.encode() in hers.body for each in telling):
            wrong.append(f"{name} shows nothing to Ada either: {hers.body[:200]}")
    for name, data in on_things(ada):
        if not is_refusal(reply := as_bob(name, data, [SECRET, *ids])):
            wrong.append(f"{name} is not refused: {reply.status} {reply.body[:200]}")
    wrong += [f"{name} is not refused" for name in PRIVILEGED if status_of(server, bobs, name) != 403]
    for name, data in on_namesakes(ada):
        if (reply := as_bob(name, data, [SECRET, ada.approval, ada.connection, ada.grant, ada.remix])).status in (
            400,
            403,
            422,
            500,
        ):
            wrong.append(f"{name} was not tried: {reply.body[:200]}")
    assert box.calls == []
    counted = send(server, bobs, "activity-counts", {}).json["data"]["total"]
    assert counted == send(server, bobs, "activity", {}).json["meta"]["available"]

    for name, data in on_things(ada):
        if is_refusal(reply := send(server, adas, name, data)) or reply.status in (400, 401, 422, 500):
            wrong.append(f"{name} is refused to Ada too: {reply.body[:200]}")
    assert not wrong, "\n".join(wrong)
