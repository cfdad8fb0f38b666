"""A sign-in provider, and the member action that lets a Gitea user in by it."""

import os
from typing import Annotated
from urllib.parse import urlencode

from taikit.sdk import (
    About,
    Argument,
    Attempt,
    Context,
    Option,
    Record,
    Request,
    Shaped,
    Slug,
    Unauthorized,
    Upstream,
    operation,
    sign_in_provider,
)

from taikit_gitea import api


class Admit(Request, kw_only=True):
    user: Annotated[str, Shaped("[A-Za-z0-9][A-Za-z0-9_.-]{0,39}", "a user's name"), Argument("Their name on Gitea.")]
    role: Annotated[Slug, Option("What they may do here.")] = "viewer"


class Admitted(Record, kw_only=True):
    principal: str
    key: Annotated[str, About("The id of the key to revoke, when they are to sign in no more.")]


@operation(
    "gitea.admit", "POST /api/plugins/gitea/members", needs="keys:write", batched=True, member_action="gitea.admit"
)
def admit(ctx: Context, request: Admit) -> Admitted:
    """Let a Gitea user sign in, as the principal NAME@gitea.

    Example: taikit gitea admit on-call --role editor
    """
    # A name can be given up and taken by someone else, and an id cannot.
    user, _ = api.ask(ctx, "GET", f"/users/{request.user}")
    person = {"name": f"{user['login']}@gitea", "provider": "gitea", "subject": str(user["id"]), "role": request.role}
    key = ctx.call("keys.link", person)["data"]
    ctx.target = key["id"]
    return Admitted(principal=key["principal"]["name"], key=key["id"])


def authorize_url(ctx: Context, attempt: Attempt) -> str:
    query = _client(attempt) | {"response_type": "code", "scope": "read:user", "state": attempt.state}
    query |= {"code_challenge": attempt.challenge, "code_challenge_method": "S256"}
    return f"{api.site()}/login/oauth/authorize?{urlencode(query)}"


@sign_in_provider("gitea", label="Gitea", begin=authorize_url, offered=lambda: os.environ.get("GITEA_CLIENT_ID"))
def prove(ctx: Context, attempt: Attempt, query: dict[str, str]) -> str:
    grant = _client(attempt) | {"client_secret": os.environ.get("GITEA_CLIENT_SECRET", "")}
    grant |= {"grant_type": "authorization_code", "code": query.get("code", ""), "code_verifier": attempt.verifier}
    try:
        issued, _ = api.exchange(ctx, "POST", f"{api.site()}/login/oauth/access_token", grant)
    except Upstream:
        raise Unauthorized("Gitea did not confirm the sign-in: begin again") from None
    user, _ = api.exchange(ctx, "GET", f"{api.site()}/api/v1/user", token=issued["access_token"])
    return str(user["id"])


def _client(attempt: Attempt) -> dict[str, str]:
    return {"client_id": os.environ["GITEA_CLIENT_ID"], "redirect_uri": attempt.return_url}
