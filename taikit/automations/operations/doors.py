"""Where other systems post their deliveries."""

import hashlib
import re
from typing import Annotated, Any

import msgspec
from msgspec.structs import replace

from taikit.access import credentials, rates, tokens
from taikit.automations import saving, stored
from taikit.automations.definition import Trigger
from taikit.automations.firing import Delivered
from taikit.automations.operations.automations import mounted
from taikit.automations.operations.hooks import Emit, delivered
from taikit.automations.stored import StoredAutomation
from taikit.context import Context
from taikit.core import signatures
from taikit.core.documents import parse_body
from taikit.core.errors import Malformed, NotFound, Unavailable, Unverified
from taikit.core.fields import SLUG, About, Body, Header, Sent
from taikit.core.operation import FORM, JSON, Content
from taikit.core.payloads import read_payload
from taikit.core.signatures import Scheme

_DOOR: dict[str, Any] = {"needs": None, "accepts": True, "batched": True, "media_type": JSON}


class Delivery(Sent, kw_only=True):
    body: Annotated[bytes, Body("Any JSON value, or a form.")]
    content_type: Annotated[str, Header("Content-Type", "JSON, or a form.")] = ""
    headers: Annotated[dict[str, str], Header("*", "Those of its signature, and any Idempotency-Key.")]

    def event(self, ctx: Context) -> Any:
        return read_payload(self.body, self.content_type, ctx.settings.max_body_depth)

    @property
    def key(self) -> str | None:
        return self.headers.get("webhook-id") or self.headers.get("idempotency-key")


class ToSource(Delivery, kw_only=True):
    source: Annotated[str, About("The `webhook` of one or more automations.")]


class ToTopic(Delivery, kw_only=True):
    topic: Annotated[str, About("The topic.")]


class ToLink(Delivery, kw_only=True):
    token: Annotated[str, About("The end of a trigger link.")]


@mounted("webhooks.receive", "POST /api/webhooks/{source}", protocol="raw", **_DOOR)
def receive(ctx: Context, request: ToSource) -> Content:
    """Deliver a signed webhook. It goes to each automation of that source whose own secret verifies it.

    Example: curl -H "X-Hub-Signature-256: sha256=$DIGEST" --json @push.json http://127.0.0.1:8000/api/webhooks/github
    """
    scheme, verified = _verified(ctx, request, _listening(ctx, "webhook", request.source))
    if scheme is None:
        raise Unverified("the signature is missing, wrong or more than five minutes old")
    event, cause, key = _unwrapped(ctx, request, scheme, Trigger(kind="webhook", name=request.source))
    return Content.json({"data": delivered(ctx, verified, event, cause, key, is_signed=True)})


@mounted("topics.receive", "POST /universal_webhook/{topic}", protocol="ingest", **_DOOR)
def receive_on_topic(ctx: Context, request: ToTopic) -> Content:
    """Fire a topic. With a key it fires every listener; else those that are public, or whose secret verifies it.

    Example: curl -H "x-api-key: $KEY" -d version=1.3 http://127.0.0.1:8000/universal_webhook/deployed
    """
    if not re.fullmatch(SLUG, request.topic):
        raise Malformed("a topic is one path segment of lower-case letters, digits, _ and -")
    # A browser would send the cookie along with another site's form.
    if ctx.caller.principal and ctx.caller.credential != "login":
        return _accepted(_emitted(ctx, request, request.topic), topic=request.topic)
    is_wrong_key, ctx.caller = ctx.presented is not None, replace(ctx.caller, principal=None, key=None)
    listening = _listening(ctx, "topic", request.topic)
    scheme, verified = _verified(ctx, request, listening)
    reached = [each for each in listening if each.definition.when.public or each in verified]
    if not reached:
        told = "that key is not valid" if is_wrong_key else "this topic needs a key or a signature"
        raise Unverified(told)
    event, cause, key = _unwrapped(ctx, request, scheme, Trigger(kind="topic", name=request.topic))
    return _accepted(delivered(ctx, reached, event, cause, key, is_signed=bool(scheme)), topic=request.topic)


@mounted("triggers.receive", "POST /trigger/{token}", protocol="ingest", **_DOOR)
def receive_by_link(ctx: Context, request: ToLink) -> Content:
    """Fire the topic of a trigger link. One that is revoked, expired or unknown gets the same answer.

    Example: curl -d version=1.4 "$(taikit triggers create deployed | sed 's|.*/trigger|http://127.0.0.1:8000/trigger|')"
    """
    link = tokens.find(ctx.db, "trigger", request.token)
    maker = link and credentials.issuer(ctx.db, ctx.settings, link, request.token, "http")
    if not link or not maker:
        raise NotFound("that link is revoked, expired or unknown")
    ctx.caller = replace(maker, credential="link", via=link.chain, address=ctx.caller.address)
    rates.charge(ctx.db, maker)
    return _accepted(_emitted(ctx, request, link.details["topic"]))


def _emitted(ctx: Context, request: Delivery, topic: str) -> Delivered:
    """As `emit`, so that the key's role and conditions hold, and it has that one audit row."""
    emit, ctx.audited = Emit(topic=topic, event=request.event(ctx), id=request.key), True
    done: Delivered = ctx.invoke("emit", emit)["data"]
    return done


def _accepted(done: Delivered, **more: str) -> Content:
    return Content.json({"status": "accepted", **more, **msgspec.to_builtins(done)})


def _listening(ctx: Context, kind: str, name: str) -> list[StoredAutomation]:
    return stored.select(ctx.db, "listens = ? ORDER BY position", f"{kind}:{name}") if re.fullmatch(SLUG, name) else []


def _verified(
    ctx: Context, request: Delivery, among: list[StoredAutomation]
) -> tuple[Scheme | None, list[StoredAutomation]]:
    """Those whose secret it is signed with, and by which scheme."""
    found: dict[Scheme, list[StoredAutomation]] = {}
    locked = None
    for automation in (each for each in among if each.sealed):
        try:
            secret = saving.secret_of(ctx, automation)
        except Unavailable as error:
            locked = error
            continue
        for scheme in automation.definition.when.schemes:
            if signatures.verifies(scheme, secret, request.headers, request.body):
                found.setdefault(scheme, []).append(automation)
    if locked and not found:
        # It may be genuine, and a sender tries again after a 503.
        raise locked
    return next(iter(found.items()), (None, []))


def _unwrapped(
    ctx: Context, request: Delivery, scheme: Scheme | None, cause: Trigger
) -> tuple[Any, Trigger, str | None]:
    """The event, its trigger, and what tells this delivery from another."""
    event, key = request.event(ctx), request.key
    if scheme == "github":
        if (
            request.content_type.lower().startswith(FORM)
            and isinstance(event, dict)
            and isinstance(event.get("payload"), str)
        ):
            event = parse_body(event["payload"].encode(), ctx.settings.max_body_depth)
        cause.type, key = (
            request.headers.get("x-github-event", "")[:64] or None,
            request.headers.get("x-github-delivery"),
        )
    elif scheme == "stripe":
        key = event.get("id") if isinstance(event, dict) and isinstance(event.get("id"), str) else None
    return event, cause, key or (hashlib.sha256(request.body).hexdigest() if scheme else None)
