"""Sign-in providers, and a browser's attempt with one.

While an attempt lasts, the login cookie holds a random value from which its state and verifier are derived. Only that
browser can finish it, any server can take its return, and a stranger who begins one stores nothing.
"""

import re

from taikit.context import Context
from taikit.core.clock import now
from taikit.core.errors import NotFound, Unauthorized, internal_error
from taikit.core.late import hmac, secrets
from taikit.core.pkce import challenge_of
from taikit.plugins import installed
from taikit.plugins.points import Attempt, Provider

ATTEMPT_SECONDS = 600


def offered() -> dict[str, Provider]:
    found = {}
    for plugin in installed.listed():
        for name in plugin.manifest.points.get("providers", ()):
            if plugin.works() and _is_offered(provider := plugin.added("providers", name)):
                found[name] = provider
    return found


def find(name: str) -> Provider:
    if provider := offered().get(name):
        return provider
    raise NotFound("no sign-in provider of that name is offered: /login shows those that are")


def identity(provider: str, subject: str) -> str:
    """What stands for a linked key's secret. No cookie can hold it, and it is only ever looked up as an identity."""
    return f"{provider}\n{subject}"


def new_pending() -> str:
    return f"tkp_{int(now())}_{secrets.token_hex(24)}"


def attempt_of(ctx: Context, provider: str) -> Attempt:
    pending = re.fullmatch("tkp_([0-9]{1,12})_[0-9a-f]{48}", ctx.login or "")
    if not pending or abs(now() - int(pending[1])) > ATTEMPT_SECONDS:
        raise not_begun()
    state, verifier = (
        hmac.new(pending[0].encode(), f"{use} {provider}".encode(), "sha256").hexdigest()
        for use in ("state", "verifier")
    )
    return_url = f"{ctx.settings.public_url}/login/{provider}"
    return Attempt(return_url=return_url, state=state, verifier=verifier, challenge=challenge_of(verifier))


def not_begun() -> Unauthorized:
    return Unauthorized("this sign-in has expired, or was begun in another browser: begin again")


def _is_offered(provider: Provider) -> bool:
    """Whatever a plugin does, the page on which to paste a key is served."""
    try:
        return provider.offered is None or bool(provider.offered())
    except Exception:
        internal_error()
        return False
