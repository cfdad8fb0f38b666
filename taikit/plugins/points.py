"""Declaring what a plugin adds beside operations and jobs: doctor checks, kinds of channel and sign-in providers."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct

from taikit.core.declarations import Declarations
from taikit.core.operation import Handler

Point = Literal["checks", "channels", "providers"]


class Attempt(Struct, frozen=True, kw_only=True):
    """One browser's attempt to sign in. A provider is given the same at both steps, and so has nothing to store."""

    return_url: str
    state: str
    """It has to come back in the query of `return_url`, where taikit checks it."""
    verifier: str
    """A secret of this attempt, fit for PKCE."""
    challenge: str
    """The verifier's S256 challenge. It may be shown, and so serves as a nonce too."""


class Provider(Struct, frozen=True, kw_only=True):
    label: str
    begin: Callable[[Any, Attempt], str]
    prove: Callable[[Any, Attempt, dict[str, str]], str]
    offered: Callable[[], object] | None


checks: Declarations[Callable[[Any], Any]] = Declarations()
channels: Declarations[Callable[[Any, str, Any], None]] = Declarations()
providers: Declarations[Provider] = Declarations()

POINTS: dict[Point, Declarations[Any]] = {"checks": checks, "channels": channels, "providers": providers}


def doctor_check(name: str) -> Callable[[Handler], Handler]:
    """Declare `check(ctx)`, which yields `ok(...)` or `problem(...)` for each finding, and changes nothing."""
    return _declaring(checks, name, lambda handler: handler)


def channel(name: str) -> Callable[[Handler], Handler]:
    """Declare `send(ctx, address, notification)`. It raises Upstream to be tried again later."""
    return _declaring(channels, name, lambda handler: handler)


def sign_in_provider(
    name: str, *, label: str, begin: Callable[[Any, Attempt], str], offered: Callable[[], object] | None = None
) -> Callable[[Handler], Handler]:
    """Declare `prove(ctx, attempt, query) -> subject`, which says who came back, or raises Unauthorized.

    label    The button says "Sign in with" this.
    begin    `begin(ctx, attempt)` gives the address to send the browser to.
    offered  There is no button unless this holds.
    """
    return _declaring(providers, name, lambda prove: Provider(label=label, begin=begin, prove=prove, offered=offered))


def _declaring(point: Declarations[Any], name: str, made: Callable[[Any], Any]) -> Callable[[Handler], Handler]:
    def declare(handler: Handler) -> Handler:
        point.add(name, handler, made(handler))
        return handler

    return declare
