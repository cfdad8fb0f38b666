"""Calling the Gitea at GITEA_URL, with the token in GITEA_TOKEN."""

import json
import os
from typing import Any

from taikit.sdk import Context, Limits, NoReply, NotFound, Outbound, Unimplemented, Upstream

LIMITS = Limits(timeout=15, max_bytes=8 * 1024 * 1024)


def site() -> str:
    if not (url := os.environ.get("GITEA_URL")):
        raise Unimplemented("no Gitea is set: put its address in GITEA_URL")
    return url.rstrip("/")


def exchange(ctx: Context, method: str, url: str, body: Any = None, token: str | None = None) -> tuple[Any, int]:
    """The reply's JSON, and for a list, how many items there are in all."""
    headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
    try:
        sent = None if body is None else json.dumps(body).encode()
        reply = ctx.resources.get(Outbound).send(method, url, headers, sent, LIMITS)
        if reply.status == 404:
            raise NotFound("Gitea has no such repository or user, or the token may not see it")
        if not 200 <= reply.status < 300:
            raise Upstream(f"Gitea answered {reply.status}: check the token, and its scopes")
        return json.loads(reply.body), int(reply.headers.get("X-Total-Count", 0))
    except NoReply as error:
        raise Upstream(error.message) from None
    except ValueError:
        raise Upstream("that address did not answer as Gitea does") from None


def ask(ctx: Context, method: str, path: str, body: Any = None) -> tuple[Any, int]:
    return exchange(ctx, method, f"{site()}/api/v1{path}", body, os.environ.get("GITEA_TOKEN"))
