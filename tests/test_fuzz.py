"""Seeded damage to sound input, for each parser whose own tests have none.

A parser gives a value that can go on the wire, or refuses with one of our errors. It raises nothing else.
"""

import contextlib
import io
import json
import math
import random
import time
import zipfile
from urllib.parse import urlsplit

import msgspec
import pytest

from support.damage import ODD, SCALE, damaged
from support.processes import REPOSITORY
from taikit import TaikitError
from taikit.automations import schedule
from taikit.automations.definition import Definition, Task, When
from taikit.config import file as config_file
from taikit.core import archives, jsonc, outbound, payloads, signatures
from taikit.core.documents import parse_body, parse_document
from taikit.core.fields import time_of
from taikit.core.operation import FORM
from taikit.core.sources import Sources
from taikit.mcp.oauth import clients, redirects
from taikit.mcp.protocol import id_in, id_of
from taikit.packs import manifest
from taikit.tools.arguments import check_schema, checker
from taikit.tools.openapi.response import read_response

pytestmark = pytest.mark.databases()


def holds(parse, samples, count, refusal=TaikitError):
    """Gives what was accepted, which has to be some."""
    accepted, faults = [], {}
    for text in damaged(samples, count):
        try:
            accepted.append(parse(text))
        except refusal as error:
            str(error).encode()
        except Exception as error:
            faults.setdefault(f"{type(error).__name__}: {error}"[:60], repr(text).replace("9" * 5000, "9…")[:300])
    assert not faults, "\n".join(f"{fault} for {text}" for fault, text in faults.items())
    assert accepted
    return accepted


def on_the_wire(value):
    assert msgspec.json.decode(msgspec.json.encode(value)) == value


def test_a_document_is_plain_json_data():
    samples = ['a: [1, 2.5, "x\\ty"]\nb: &a {c: on}\nd: *a\ne: |\n  text\n', '{"a": [1, 2.5, "x"], "b": {"c": null}}']
    samples += ["- 1\n- a: 2027-01-04\n  0x1F: ''\n"]
    holds(lambda text: on_the_wire(parse_document(text, "it")), samples, 400)
    assert parse_document('{"\\ud83d\\ude00": [.inf,]}', "it") == {"😀": [None]}


def test_a_body_and_a_form_are_plain_json_data():
    part = b'--b\r\nContent-Disposition: form-data; name="a"\r\nContent-Transfer-Encoding: base64\r\n\r\neA==\r\n'
    encoded = b"--b\r\nContent-Disposition: form-data; name*=utf-8''%C3%A9\r\n\r\nx\r\n--b--\r\n"
    holds(lambda body: on_the_wire(parse_body(body, 8)), [b'{"a": [1, 2.5, "x"], "b": {"c": null}}'], 1000)
    holds(lambda body: on_the_wire(payloads.read_payload(body, FORM, 8)), [b"a=1&b=%C3%A9+x&a="], 500)
    kind = "multipart/form-data; boundary=b"
    holds(lambda body: on_the_wire(payloads.read_payload(body, kind, 8)), [part + encoded], 1000)
    holds(
        lambda kind: on_the_wire(payloads.read_payload(part + encoded, kind, 8)),
        [kind, kind.replace("=", "*=utf-8''")],
        500,
    )


def test_an_upstreams_reply_is_plain_json_data_whatever_it_says_it_is():
    kinds = [
        f"{kind}; charset={name}" for kind in ("application/json", "text/plain") for name in ("utf-16", "idna", "hex")
    ]
    holds(lambda kind: on_the_wire(read_response(kind, b'{"a": "\xc3\xa9"}')), kinds, 500, ())
    holds(lambda body: on_the_wire(read_response("application/json", body)), [b'{"a": [1.5, "x"]}'], 500, ())


def test_json_with_comments_is_edited_whenever_it_parses():
    def edit(text):
        try:
            before = jsonc.parse(text)
        except ValueError:
            return
        if isinstance(before, dict):
            changed = jsonc.with_value(text, ["new"], [1])
            assert str(jsonc.parse(changed)) == str(before | {"new": [1]})
            assert str(jsonc.parse(jsonc.without(changed, ["new"]))) == str(before)

    holds(edit, ['{\n  // a\n  "a": {"b": [1, "//",],}, /* c */\n  "d": true\n}\n', "{ }", "{,}"], 2000, ())


def test_no_damaged_signature_verifies_for_another_body():
    secret = signatures.new_secret()
    standard, sent_at = signatures.signed(secret, "a", b"sent"), int(time.time())
    for scheme, headers in (
        ("standard", standard),
        ("github", {"x-hub-signature-256": "sha256=" + "0" * 64}),
        ("stripe", {"stripe-signature": f"t={sent_at},v1={'0' * 64}"}),
    ):
        for name, value in headers.items():

            def verify(text, scheme=scheme, headers=headers, name=name):
                return signatures.verifies(scheme, secret, headers | {name: text}, b"other")

            assert not any(holds(verify, [value], 200, ()))


def test_a_zip_file_is_read_or_refused():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("é/a.json", "{}" * 50)
        with archive.open("é/b", "w", force_zip64=True) as large:
            large.write(b"b")
    chance = random.Random(2)

    def overwritten(data):
        at = chance.randrange(len(data))
        return data[:at] + chance.randbytes(1) + data[at + 1 :]

    samples = [overwritten(overwritten(buffer.getvalue())) for _ in range(1000 * SCALE)]
    for data in samples:
        with contextlib.suppress(TaikitError):
            on_the_wire(list(archives.unzipped(data, 16, 1000)))
    holds(lambda data: archives.unzipped(data, 16, 1000), [buffer.getvalue()], 500)


def test_a_pack_is_read_or_refused():
    folder = REPOSITORY / "examples/packs/daily-digest"
    files = {str(at.relative_to(folder)): at.read_bytes() for at in folder.rglob("*") if at.is_file()}
    for name in (name for name in files if name.endswith((".yaml", ".json"))):
        holds(lambda data, name=name: manifest.read(files | {name: data}, "", "here"), [files[name]], 10)


def test_a_schedule_and_an_expiry_are_in_the_calendar():
    def slot(timezone=None, **when):
        first = schedule.first_after(Definition(when=When(**when), task=Task(), timezone=timezone), 1.8e9)
        assert first is None or 1.8e9 < first < schedule.HORIZON

    holds(lambda text: slot(cron=text), ["*/5 1-3 L JAN,2 *", "0 0 * * 5#2", "0 9 1W * MON-FRI", "@daily"], 1000)
    holds(lambda text: slot(at=text), ["2030-01-31T09:00:00+01:00", "9999-12-31T23:59", "0001-01-01"], 500)
    holds(lambda text: slot(text, cron="@daily"), ["Europe/Berlin", "UTC"], 300)
    assert all(map(math.isfinite, holds(lambda text: time_of(f"{text}0", "a"), ["2030-01-31T09:00:00+01:0"], 500)))


def test_an_address_has_one_origin_and_a_redirect_goes_where_it_says():
    def judge(text):
        assert outbound.origin_of(origin := outbound.origin_of(text)) == origin
        if redirects.is_allowed(text) and text.lower().startswith(("http:", "https:")):
            with contextlib.suppress(ValueError):
                assert urlsplit(text).hostname in redirects.destination(text).lower()

    holds(
        judge, ["https://a.example:8443/b?c=d", "http://127.0.0.1:1/callback", "http://[::1]/", "editor://a"], 2000, ()
    )


def test_a_clients_metadata_is_read_or_refused():
    sample = {"redirect_uris": ["editor://a"], "client_name": "An editor", "grant_types": ["authorization_code"]}
    holds(lambda raw: msgspec.json.encode(clients.read(raw, clients.Metadata)), [json.dumps(sample).encode()], 500)


def test_the_id_at_a_messages_edge_is_the_one_that_parsing_gives():
    def judge(raw):
        found = id_in(raw)
        with contextlib.suppress(TaikitError):
            message = parse_body(raw, 8)
            assert found in (id_of(message), None)
        return found

    params = '"params": {"id": 1, "a": ",\\"id\\": 2}", "b": {"c": 3, "id": 4}}'
    samples = [f'{{"jsonrpc": "2.0", "id": 57, {params}}}'.encode(), f'{{{params}, "id": "a\\n", "b": 1}}\n'.encode()]
    assert list(map(id_in, samples)) == [57, "a\n"]
    holds(judge, samples, 2000, ())


def test_any_schema_checks_arguments_and_fetches_nothing(upstream):
    address = f"{upstream.url}/schema"
    parts = [{keyword: address} for keyword in ("$ref", "$dynamicRef", "$recursiveRef")]
    parts += [{"$schema": "http://json-schema.org/draft-07/schema#", "items": {"$ref": address}}, {"multipleOf": 0.1}]
    parts += [
        {"$id": address, "$ref": "other"},
        {"$ref": "#"},
        {"pattern": "\\p{L}("},
        {"patternProperties": {"(": {}}},
    ]
    chance = random.Random(3)

    def made(depth):
        part, keyword = (
            chance.choice(parts),
            chance.choice(["items", "not", "if", "contains", "unevaluatedItems", "allOf"]),
        )
        return part | {keyword: [made(depth - 1)] if keyword == "allOf" else made(depth - 1)} if depth else part

    for _ in range(40 * SCALE):
        schema = {"type": "object", "properties": {"a": made(chance.randrange(3))}}
        check_schema(schema, "schema")
        for value in ("x", 0.3, [["x"]], {"a": 1}):
            with contextlib.suppress(TaikitError):
                checker(schema)({"a": value})
    assert upstream.calls == []


def test_any_text_of_a_setting_is_read_back_as_it_was_set(home):
    for text in [f"a{odd}b" for odd in ODD]:
        config_file.change(Sources(), "model_instructions", text)
        config_file.change(Sources(), "threads", 2)
        assert Sources().valid().settings().model_instructions == text


def test_a_damaged_file_of_settings_is_told_of(home):
    def read(data):
        (home / "config.toml").write_bytes(data)
        return Sources().valid()

    home.mkdir()
    holds(read, [b'# a\nport = 8000\njq_timeout = 0.5\ncors_origins = ["*"]\naudit_retention = "1y"\n'], 300)


@pytest.mark.databases("sqlite")
def test_a_damaged_export_is_imported_or_refused(kit, ingest, tmp_path):
    ingest({"a": "5432"})
    kit.call("facts.add", fact="A fact")
    kit.call("roles.create", name="ops")
    kit.call("export", path=(file := tmp_path / "export.jsonl"))

    refusals = set()
    for data in damaged([file.read_bytes()], 20):
        file.write_bytes(data)
        try:
            kit.call("import", path=file)
        except TaikitError as error:
            refusals.add(error.code)
    assert refusals == {"validation"}
