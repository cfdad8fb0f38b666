"""Seeded requests: a value arrives as it was sent, and a damaged request is answered, never with a 500."""

import io
import json
import random
from urllib.parse import quote, quote_plus, urlencode

import pytest

from support.damage import ODD, SCALE, damaged
from support.door import CHALLENGE, FORM, META, VERIFIER, Client, request
from support.processes import read_reply
from taikit import TaikitError
from taikit.core.caller import Caller
from taikit.server import inputs

PIECES = [*(odd for odd in ODD if len(odd) < 20), *["a", "7", "a1"] * 20]


def some_text(chance):
    return "".join(chance.choices(PIECES, k=chance.randint(1, 3)))


def outcome(attempt, *arguments, **options):
    try:
        return attempt(*arguments, **options)
    except TaikitError as error:
        return error.envelope()


def read(kit, method, target, body=b""):
    operation, parameters = kit.table.find(method, inputs.raw_path(target), development=True)
    environ = {"QUERY_STRING": target.partition("?")[2], "wsgi.input": io.BytesIO(body)}
    environ["CONTENT_TYPE"] = FORM["Content-Type"]
    return inputs.read(kit.context(Caller.operator("http")), operation, parameters, environ)


@pytest.mark.databases("sqlite")
def test_a_path_a_query_and_a_body_give_what_the_same_values_give_directly(kit):
    chance, accepted = random.Random(4), 0

    def value_of(field):
        if field.kind == "boolean":
            return chance.random() < 0.5
        if field.kind == "integer":
            return chance.choice([-1, 0, 1, 7, 2**64])
        return chance.choice([*field.choices, some_text(chance)])

    for entry in [*kit.table.entries.values()] * 3 * SCALE:
        operation, route = kit.table.load(entry.name), entry.route
        if operation.protocol:
            continue
        fields = [at for at in entry.fields if at.required or at.name in route.parameters or chance.random() < 0.3]
        data = {at.name: [value_of(at), value_of(at)] if at.repeats else value_of(at) for at in fields}
        rest = {name: value for name, value in data.items() if name not in route.parameters}
        if route.has_body:
            sent = route.path(data), json.dumps(rest, ensure_ascii=chance.random() < 0.5).encode()
        else:
            sent = (f"{route.path(data)}?{urlencode(rest, True, quote_via=chance.choice([quote, quote_plus]))}",)
        expected = outcome(kit.table.accept, operation, data, by_contract=True)
        assert outcome(read, kit, route.method, *sent) == expected, (entry.name, sent)
        accepted += not isinstance(expected, dict)
    assert accepted > 200


@pytest.mark.databases("sqlite")
def test_a_forms_values_arrive_as_sent_whether_or_not_their_letters_are_escaped(kit):
    chance = random.Random(5)

    def as_curl_does(text):
        return "".join(letter if not letter.isascii() else quote_plus(letter) for letter in text)

    for _ in range(200 * SCALE):
        subject, *resources = (some_text(chance) for _ in range(3))
        pairs = [("subject_token", subject), ("unknown", "a"), ("code", ""), *(("resource", at) for at in resources)]
        escape = chance.choice([quote_plus, as_curl_does])
        got = read(kit, "POST", "/api/mcp/token", "&".join(f"{name}={escape(at)}" for name, at in pairs).encode())
        assert (got.subject_token, got.resource, got.code) == (subject, resources, None)
    for body in (b"code=\xff", b"code=%ff", b"code=a&code=b", b"a=b&" * 300):
        assert outcome(read, kit, "POST", "/api/mcp/token", body)["code"] == "validation"


def test_a_damaged_request_is_answered_and_never_with_a_500(kit, serve, admin, remember):
    server = serve(TAIKIT_FAILURE_RATE="9999/s")
    client = Client(server).id
    remember("A fact")
    link = server.post("/api/trigger-links", {"topic": "a"}, admin).json["data"]["url"].removeprefix(server.url)
    form, parts = f"Content-Type: {FORM['Content-Type']}", "Content-Type: multipart/form-data; boundary=b"
    call = json.dumps(request("tools/call", name="get", arguments={"typedId": "fact:1"}, _meta=META))
    authorize = f"client_id={client}&state=a&response_type=code&code_challenge={CHALLENGE}&resource=a"
    samples = [
        ("GET /api/facts", "/1", "Cookie: a=b; taikit_login=tkl_a", ""),
        ("GET /api/facts", "?limit=2&cursor=1&scope=global", "Accept-Encoding: gzip;q=0.5", ""),
        ("GET /api/auth/principals/", "admin%2Fa", "Origin: http://127.0.0.1:1", ""),
        ("GET /api/grants", "?org=a", "Host: localhost:1", ""),
        ("GET /studio", "/memory/facts/1", "Accept: text/html", ""),
        ("GET /api/interactions/", "media/med_a", "Accept: text/html", ""),
        ("GET /api/interactions/callback/", "tkq_a", "Accept: text/html", ""),
        ("GET /api/approvals/", "apr_a%41/page", "Accept: text/html", ""),
        ("GET /.well-known/", "oauth-protected-resource/api/mcp/a", "Accept: */*", ""),
        ("GET /api/mcp/authorize?", authorize, "Accept: text/html", ""),
        ("POST /api/facts", "", "Content-Type: application/json", '{"fact": "A \\u00e9", "pinned": true}'),
        ("POST /api/files", "?name=a%20b.txt", "x-taikit-upload: 1\r\nContent-Type: text/plain", "a"),
        ("POST /api/mcp", "", "MCP-Protocol-Version: 2026-07-28\r\nMcp-Method: tools/call\r\nMcp-Name: get", call),
        (
            "POST /api/mcp/token",
            "",
            form,
            f"grant_type=authorization_code&client_id={client}&code=a&code_verifier={VERIFIER}",
        ),
        ("POST /api/mcp/revoke", "", f"{form}\r\nAuthorization: Basic YSUyMGI6Yw==", "token=a"),
        ("POST /universal_webhook/", "a.b", f"{form}\r\nIdempotency-Key: a", "a=1&b=%C3%A9"),
        (f"POST {link}", "", parts, '--b\r\nContent-Disposition: form-data; name="a"\r\n\r\nx\r\n--b--\r\n'),
    ]
    faults, statuses = [], set()
    for start, *pieces in samples:
        for place, piece in enumerate(pieces):
            for text in damaged([piece], 8 * bool(piece), seed=len(start) + place):
                # Most odd letters reach the application only as escapes.
                text = quote(text, safe="/?&=%+") if place == 0 else text
                target, headers, body = (text if at == place else each for at, each in enumerate(pieces))
                head = f"{start}{target} HTTP/1.1\r\nx-api-key: {admin}\r\nContent-Length: {len(body.encode())}"
                with server.connect() as connection:
                    connection.sendall(f"{head}\r\n{headers}\r\n\r\n{body}".encode())
                    statuses.add(status := read_reply(connection).status)
                faults += [(start, text[:200])] * (status >= 500)
    assert (faults, {200, 201, 202, 400, 404, 422} - statuses, "Traceback" in server.log) == ([], set(), False)
